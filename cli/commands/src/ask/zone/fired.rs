//! `spoor zone alerts`: what zones have fired.

use anyhow::Result;
use clap::builder::BoolishValueParser;
use serde_json::json;
use spoor_api::{
    alerts::{Alert, Alerts, PATH},
    history::Instance,
};
use spoor_client::{history::History, output, selection::Selection};
use spoor_zones::ZoneName;

use crate::{
    ask::{link, names, place::tenths, table::table, wording},
    token::Operator,
};

#[derive(clap::Args)]
pub struct Args {
    /// Only those of the zone with this name
    zone: Option<ZoneName>,
    #[command(flatten)]
    selection: Selection,
    /// Only so many, the latest
    #[arg(long, value_name = "N", default_value = "100", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    limit: u32,
    /// Print JSON in place of a table
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    operator: Operator,
}

/// The table ends with the newest alert, where a terminal shows it, and the JSON begins with it.
pub async fn run(Args { zone, mut selection, limit, json, operator }: Args) -> Result<()> {
    selection.period.checked_window()?;
    let server = operator.server()?;
    let history = History::for_question(&server).await?;
    names::resolve_for_actions(&history, &mut selection).await?;
    let mut query = selection.query(&[("order", &"newest"), ("limit", &limit)]);
    query.extend(zone.map(|zone| ("zone", zone.to_string())));
    let Alerts { mut alerts, coverage, next } = history.page(PATH, &query).await?;
    // The server may not know the path that a proxy has put it at.
    let page = link::page(&server);
    alerts.iter_mut().for_each(|alert| alert.link = Some(alert.link_from(&page)));

    if json {
        wording::json_with(&json!({"alerts": alerts, "more": next.is_some()}), &coverage)?;
    } else if alerts.is_empty() {
        let (reservation, period) = (wording::reservation(&coverage), wording::period(&selection.period));
        output::result(format_args!("{reservation}No alert matches{period}."));
    } else {
        let (instances, headings) =
            (names::instances(&history).await?, ["TIME", "ZONE", "PLAYER", "WHAT", "SERVER", "SURFACE", "AT", "LINK"]);
        output::result(table(headings, &[], alerts.into_iter().rev().map(|alert| row(&instances, alert))));
    }
    if next.is_some() {
        output::note("There are earlier alerts. Raise --limit, or narrow the list with --to, --player or a zone.");
    }
    wording::warn_if_partial(&coverage);
    Ok(())
}

fn row(instances: &[Instance], alert: Alert) -> [String; 8] {
    let count = alert.count.map(|count| format!(" of {count}")).unwrap_or_default();
    let late = alert.late_ms.map(|ms| format!(" ({} late)", wording::duration(ms))).unwrap_or_default();
    [
        wording::time(alert.time_ms),
        alert.zone.to_string(),
        alert.player_id.to_string(),
        format!("{}{count}{late}", alert.trigger.as_str()),
        names::short_label(instances, &alert.instance_id),
        alert.surface.to_string(),
        format!("{},{}", tenths(alert.x), tenths(alert.y)),
        alert.link.unwrap_or_default(),
    ]
}
