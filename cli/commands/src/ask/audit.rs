//! `spoor audit`: who looked up or changed what.

use anyhow::Result;
use clap::builder::BoolishValueParser;
use reqwest::{Method, StatusCode};
use serde_json::json;
use spoor_api::{
    access::{self, Permissions},
    audit::{AuditEntry, AuditPage, PATH},
};
use spoor_client::{
    history::History,
    output::{self, count},
    selection::{Period, Selection},
    units,
};
use spoor_model::PlayerId;

use super::{table::table, wording};
use crate::token::Operator;

const LONGEST_PAGE: usize = 10_000;

/// The parameters that may hold Unix milliseconds.
const TIMES: [&str; 6] = ["from", "to", "time", "fromMs", "toMs", "expiresMs"];

#[derive(clap::Args)]
pub struct Args {
    /// Only what was done with tokens of this name, or with the token of this id
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// Only what was about this player
    #[arg(long, value_name = "NAME")]
    player: Option<PlayerId>,
    /// Only from this time: -2h, 18:00, yesterday, '29.12.2026 18:00', RFC 3339, <t:…> or Unix milliseconds
    #[arg(long, value_name = "TIME", value_parser = units::start, allow_hyphen_values = true)]
    from: Option<i64>,
    /// Only up to and including this time, or all of this day
    #[arg(long, value_name = "TIME", value_parser = units::end, allow_hyphen_values = true)]
    to: Option<i64>,
    /// Only so many, the latest
    #[arg(long, value_name = "N", default_value = "1000", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print JSON in place of a table
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    operator: Operator,
}

/// The table ends with the newest entry, where a terminal shows it. The JSON begins with it, as the route's does.
pub async fn run(args: Args) -> Result<()> {
    let period = Period { from: args.from, to: args.to, world: None };
    period.checked_window()?;
    let history = History::new(&args.operator.server()?)?;
    let mut filters = Selection { player: args.player, period, ..Selection::default() }.query(&[]);
    filters.extend(args.name.map(|name| ("name", name)));

    let (mut all, limit) = (AuditPage::default(), args.limit as usize);
    loop {
        let mut query = filters.clone();
        query.push(("limit", (limit - all.entries.len()).min(LONGEST_PAGE).to_string()));
        query.extend(all.next.take().map(|cursor| ("cursor", cursor)));
        let page: AuditPage = history.call(Method::GET, PATH, &query, None).await?;
        all.entries.extend(page.entries);
        all.coverage.absorb(page.coverage);
        all.next = page.next;
        if all.next.is_none() || all.entries.len() >= limit {
            break;
        }
    }

    if args.json {
        wording::json_with(&json!({"entries": all.entries, "more": all.next.is_some()}), &all.coverage)?;
    } else if all.entries.is_empty() {
        output::result(format_args!("{}No entry of the audit log matches.", wording::reservation(&all.coverage)));
    } else {
        let headings = ["TIME", "WHO", "TOKEN", "OUTCOME", "REQUEST", "PARAMETERS"];
        output::result(table(headings, &[], all.entries.iter().rev().map(row)));
    }
    if all.next.is_some() {
        output::note("There are earlier entries. Raise --limit, or narrow the list with --to, --name or --player.");
    }
    // An empty list must not pass for proof that nobody has looked.
    if history.page::<Permissions>(access::PATH, &[]).await.is_ok_and(|permissions| !permissions.sign_in) {
        output::note("This server has no SPOOR_AUTH_SECRET, so it records changes and no lookups.");
    }
    wording::warn_if_partial(&all.coverage);
    Ok(())
}

fn row(entry: &AuditEntry) -> [String; 6] {
    let nameless = if entry.token_id.is_some() { "(no name)" } else { "(no token)" };
    let reason = StatusCode::from_u16(entry.status).ok().and_then(|status| status.canonical_reason());
    let mut words = Vec::from_iter(entry.parameters.iter().map(|(name, value)| parameter(name, value.as_deref())));
    if let Some((repeats, last_ms)) = entry.count.zip(entry.last_ms) {
        words.push(format!("({} until {})", count(repeats, "repeat"), wording::time(last_ms)));
    }
    [
        wording::time(entry.time_ms),
        entry.name.as_deref().unwrap_or(nameless).to_owned(),
        entry.token_id.clone().unwrap_or_default(),
        format!("{} {}", entry.status, reason.unwrap_or_default()),
        format!("{} {}", entry.method, entry.route.replace("/v1/instances/{instance}/surfaces/{surface}/", "…/")),
        words.join(" "),
    ]
}

fn parameter(name: &str, value: Option<&str>) -> String {
    let Some(value) = value else { return format!("{name}=(not kept)") };
    match value.parse::<i64>() {
        Ok(time_ms @ 1..) if TIMES.contains(&name) => format!("{name}=\"{}\"", wording::time(time_ms)),
        // Quoted, so that a value cannot pose as further parameters.
        _ if value.contains([' ', '"', '(']) => format!("{name}=\"{}\"", value.replace('"', "\"\"")),
        _ => format!("{name}={value}"),
    }
}
