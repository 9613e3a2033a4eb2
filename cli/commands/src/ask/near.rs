//! `spoor near`: who was at a place.

use anyhow::{Result, bail};
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde_json::json;
use spoor_api::{
    coverage::Coverage,
    history::Instance,
    questions::{Gap, Near, Visit},
};
use spoor_client::{
    history::History,
    output::{self, count},
    selection::{Period, Selection},
    server::Server,
    units,
};
use spoor_model::{Kind, Surface};

use super::{
    link::{Linked, View},
    names::{self, Spelling},
    place::{self, Place},
    table::{safe, table},
    wording,
};

const HOUR_MS: i64 = 3_600_000;

#[derive(Debug, clap::Args)]
#[command(after_help = "--to defaults to now, and --from to an hour before --to, or to the start of --world.")]
pub struct Args {
    /// X,Y or a tag from the game's chat, in quotes: '[gps=812,-344,vulcanus]'
    #[arg(allow_hyphen_values = true)]
    place: Place,
    /// The game server's id or display name. Optional if there is only one
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    instance: Option<String>,
    /// The surface, if the place names none
    #[arg(long, value_name = "NAME", default_value = "nauvis")]
    surface: Surface,
    /// How close counts as near
    #[arg(long, value_name = "TILES", default_value = "32", value_parser = units::positive, allow_negative_numbers = true)]
    radius: f64,
    #[command(flatten)]
    period: Period,
    /// Print JSON in place of a table
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    server: Server,
}

/// Prints the visits, and the times for which nobody can tell.
pub async fn run(args: Args) -> Result<()> {
    let Args { place: Place { x, y, surface }, radius, mut period, server, .. } = args;
    if period.from.is_none() && period.world.is_none() {
        period.from = Some((period.to.unwrap_or_else(spoor_runtime::now_ms) - HOUR_MS).max(0));
    }
    period.checked_window()?;

    let history = History::new(&server)?;
    let instances = names::instances(&history).await?;
    let instance = choose(&instances, args.instance.as_deref())?;
    let surfaces = names::tagged_surfaces(instance, surface.unwrap_or(args.surface).as_str())?;
    let id = &instance.instance_id;
    let mut selection = Selection { instance: Some(id.clone()), surface: None, player: None, period };
    let (mut visits, mut gaps, mut coverage) = (Vec::new(), Vec::new(), Coverage::default());
    let link =
        |surface, time_ms| View { instance: id, surface, middle: Some((x, y)), time_ms, follow: None }.link(&server);
    for &surface in &surfaces {
        selection.surface = Some(surface.clone());
        let near: Near =
            history.whole("/v1/near", &selection.query(&[("x", &x), ("y", &y), ("radius", &radius)])).await?;
        visits.extend(near.visits.into_iter().map(|row| Linked { link: link(surface, Some(row.enter_ms)), row }));
        gaps.extend(near.gaps);
        coverage.absorb(near.coverage);
    }
    visits.sort_by_key(|visit| visit.row.enter_ms);
    // Every page may repeat them.
    gaps.sort_by_key(|gap| gap.from_ms);
    gaps.dedup_by_key(|gap| gap.from_ms);

    let surface = surfaces[0];
    let link = link(surface, selection.period.from);
    if args.json {
        wording::json_with(&json!({"visits": visits, "gaps": gaps, "link": link}), &coverage)?;
    } else {
        let question = format!(
            "within {radius} tiles of {} on {}{}",
            safe(&place::tag(x, y, surface)),
            names::label(instance),
            wording::period(&selection.period),
        );
        if visits.is_empty() {
            output::result(format_args!("{}Nobody was recorded {question}.\n{link}", wording::reservation(&coverage)));
        } else {
            let number = count(visits.len() as u64, "visit");
            output::result(format_args!("{number} {question}:\n\n{}", visits_table(&visits)));
        }
        print_gaps(instance, &gaps);
    }
    wording::warn_if_partial(&coverage);
    Ok(())
}

fn choose<'a>(instances: &'a [Instance], wanted: Option<&str>) -> Result<&'a Instance> {
    match (wanted, instances) {
        (Some(wanted), _) => names::instance(instances, wanted, Spelling::AnyCase),
        (None, [only]) => Ok(only),
        (None, []) => bail!("no instance has reported yet"),
        (None, _) => {
            let labels = instances.iter().map(names::label).join(", ");
            bail!("a place names no instance, so choose one with --instance: {labels}")
        }
    }
}

fn visits_table(visits: &[Linked<Visit>]) -> String {
    let rows = visits.iter().map(|Linked { row, link }| {
        [
            row.player_id.to_string(),
            if row.kind == Kind::Camera { "remote view" } else { "in person" }.to_owned(),
            wording::time(row.enter_ms),
            wording::duration(row.exit_ms - row.enter_ms),
            format!("{:.1}", row.distance),
            link.clone(),
        ]
    });
    table(["PLAYER", "HOW", "ARRIVED", "STAYED", "CLOSEST", "WATCH"], &["STAYED", "CLOSEST"], rows)
}

/// They are part of the result: a list that is passed on without them would clear people wrongly.
fn print_gaps(instance: &Instance, gaps: &[Gap]) {
    if !gaps.is_empty() {
        output::result(format_args!("\nVisits may be missing, because {} was not reporting:", names::label(instance)));
    }
    for gap in gaps {
        let (from, to) = (wording::time(gap.from_ms), wording::time(gap.to_ms));
        output::result(format_args!("  {from} to {to} ({})", wording::duration(gap.to_ms - gap.from_ms)));
    }
}
