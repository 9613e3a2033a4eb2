//! `spoor near`: who was at a place.

use anyhow::{Result, bail, ensure};
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;
use spoor_api::{
    coverage::Coverage,
    history::Instance,
    questions::{Gap, GapReason, Near, Visit},
};
use spoor_client::{
    history::History,
    output::{self, count},
    selection::{Period, Selection},
    server::Server,
    units,
};
use spoor_model::{InstanceId, Kind, Surface};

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
    /// Only the game server with this id or display name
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

/// A visit or a gap, and the game server that it is on.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct On<'a, T> {
    instance_id: &'a InstanceId,
    #[serde(flatten)]
    found: T,
}

/// Prints the visits, and the times for which nobody can tell.
pub async fn run(args: Args) -> Result<()> {
    let Args { place: Place { x, y, surface, tags }, radius, mut period, server, .. } = args;
    if period.from.is_none() && period.world.is_none() {
        period.from = Some((period.to.unwrap_or_else(spoor_runtime::now_ms) - HOUR_MS).max(0));
    }
    period.checked_window()?;

    let history = History::new(&server)?;
    let instances = names::instances(&history).await?;
    let searched = match &args.instance {
        Some(wanted) => std::slice::from_ref(names::instance(&instances, wanted, Spelling::AnyCase)?),
        None => &instances,
    };
    ensure!(period.world.is_none() || searched.len() < 2, "each instance has worlds of its own, so add --instance");
    let places = places(searched, &surface.unwrap_or(args.surface))?;
    let tag = safe(&place::tag(x, y, &places[0].1));
    if tags > 1 {
        output::note(format_args!("The report has {tags} tags. This answer is about the first, {tag}."));
    }

    let link = |instance, surface, time_ms| {
        View { instance, surface, middle: Some((x, y)), time_ms, follow: None }.link(&server)
    };
    let (mut visits, mut gaps, mut coverage) = (Vec::new(), Vec::new(), Coverage::default());
    for (instance_id, surface) in &places {
        let (instance, period) = (Some(instance_id.clone()), period.clone());
        let selection = Selection { instance, surface: Some(surface.clone()), player: None, period };
        let near: Near =
            history.whole("/v1/near", &selection.query(&[("x", &x), ("y", &y), ("radius", &radius)])).await?;
        let linked = |row: Visit| Linked { link: link(instance_id, surface, Some(row.enter_ms)), row };
        visits.extend(near.visits.into_iter().map(|row| On { instance_id, found: linked(row) }));
        gaps.extend(near.gaps.into_iter().map(|found| On { instance_id, found }));
        coverage.absorb(near.coverage);
    }
    visits.sort_by_key(|visit| visit.found.row.enter_ms);
    // Every page repeats them, and one that lasts until now grows meanwhile.
    gaps.sort_by_key(|gap| (gap.instance_id, gap.found.from_ms, std::cmp::Reverse(gap.found.to_ms)));
    gaps.dedup_by_key(|gap| (gap.instance_id, gap.found.from_ms));

    let link = link(&places[0].0, &places[0].1, period.from);
    if args.json {
        wording::json_with(&json!({"visits": visits, "gaps": gaps, "link": link}), &coverage)?;
    } else {
        let servers = match searched {
            [only] => names::label(only),
            all => format!("any of {} servers", all.len()),
        };
        let question = format!("within {radius} tiles of {tag} on {servers}{}", wording::period(&period));
        if visits.is_empty() {
            output::result(format_args!("{}Nobody was recorded {question}.\n{link}", wording::reservation(&coverage)));
        } else {
            let number = count(visits.len() as u64, "visit");
            output::result(format_args!("{number} {question}:\n\n{}", visits_table(searched, &visits)));
        }
        searched.iter().for_each(|instance| print_gaps(instance, &gaps));
    }
    wording::warn_if_partial(&coverage);
    wording::warn_of_clocks(searched);
    Ok(())
}

/// What a tag's surface is on each server. Those on which nobody has been recorded there come last: they have no visits,
/// but may have gaps. The surface must be known on at least one.
fn places(instances: &[Instance], wanted: &Surface) -> Result<Vec<(InstanceId, Surface)>> {
    let (mut known, mut others, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for instance in instances {
        match names::tagged_surfaces(instance, wanted.as_str()) {
            Ok(surfaces) => known.extend(surfaces.into_iter().map(|it| (instance.instance_id.clone(), it.clone()))),
            Err(error) => {
                others.push((instance.instance_id.clone(), wanted.clone()));
                errors.push(error);
            }
        }
    }
    ensure!(!instances.is_empty(), "no instance has reported yet");
    if known.is_empty() {
        bail!("{}", errors.iter().join("\n"));
    }
    Ok([known, others].concat())
}

fn visits_table(instances: &[Instance], visits: &[On<'_, Linked<Visit>>]) -> String {
    let rows = visits.iter().map(|On { instance_id, found: Linked { row, link } }| {
        [
            row.player_id.to_string(),
            names::short_label(instances, instance_id),
            if row.kind == Kind::Camera { "remote view" } else { "in person" }.to_owned(),
            wording::time(row.enter_ms),
            wording::duration(row.exit_ms - row.enter_ms),
            format!("{:.1}", row.distance),
            link.clone(),
        ]
    });
    table(["PLAYER", "INSTANCE", "HOW", "ARRIVED", "STAYED", "CLOSEST", "WATCH"], &["STAYED", "CLOSEST"], rows)
}

/// They are part of the result: a list that is passed on without them would clear people wrongly.
fn print_gaps(instance: &Instance, gaps: &[On<'_, Gap>]) {
    let gaps = gaps.iter().filter(|gap| *gap.instance_id == instance.instance_id).map(|gap| &gap.found).collect_vec();
    if !gaps.is_empty() {
        let label = names::label(instance);
        output::result(format_args!(
            "\nVisits may be missing, because {label} was not reporting or its record has gaps:"
        ));
    }
    for Gap { from_ms, to_ms, reasons } in gaps {
        let why = reasons.iter().map(|reason| match reason {
            GapReason::Silent => "not reporting",
            GapReason::Hole => "a hole in a player's path",
            GapReason::Dropped => "the server dropped events",
            GapReason::Erased => "erased",
            GapReason::Expired => "older than history is kept",
        });
        let (from, to, length) = (wording::time(*from_ms), wording::time(*to_ms), wording::duration(to_ms - from_ms));
        output::result(format_args!("  {from} to {to} ({length}): {}", why.format(", ")));
    }
}
