//! `spoor near`: who was at a place.

use anyhow::{Result, bail, ensure};
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;
use spoor_api::{
    coverage::Coverage,
    history::{ErasedPlace, Instance, Instances},
    questions::{Gap, GapReason, Near, Visit},
};
use spoor_client::{
    history::History,
    output::{self, count},
    selection::{Period, Selection},
    server::Server,
    units,
};
use spoor_model::{InstanceId, Kind, Surface, Window, spelling};

use super::{
    link::{Linked, View, camera_visit},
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
    let window = period.checked_window()?;

    let (history, surface) = (History::new(&server)?, surface.unwrap_or(args.surface));
    let erasures = [("erased", true.to_string()), ("surface", surface.to_string())];
    let Instances { erased, .. } = history.whole("/v1/instances", &erasures).await?;
    let searched =
        &searched(names::instances(&history).await?, &erased, args.instance.as_deref(), window, &period)?[..];
    let places = places(searched, &erased, &surface, window)?;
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
        let linked = |row: Visit| {
            let camera = (row.kind == Kind::Camera).then(|| camera_visit(&row, (x, y), radius));
            Linked { link: link(instance_id, surface, Some(row.enter_ms)) + &camera.unwrap_or_default(), row }
        };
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
            named if named.len() == 1 || args.instance.is_some() => wording::servers(named),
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

/// The servers that `wanted` may mean, or else all. One that is no longer listed, because it was erased, counts if it is
/// named or the window reaches into what was erased.
fn searched(
    mut all: Vec<Instance>,
    erased: &[ErasedPlace],
    wanted: Option<&str>,
    window: Window,
    period: &Period,
) -> Result<Vec<Instance>> {
    let listed = all.len();
    for place @ ErasedPlace { instance_id, .. } in erased {
        // The routes would take its id for the server that has it as a name.
        let is_taken = |it: &Instance| {
            let is_its_id = |name: &str| spelling::same(name.trim(), instance_id.as_str().trim());
            it.instance_id == *instance_id || it.name.as_ref().is_some_and(|name| is_its_id(name.as_str()))
        };
        let matters = period.world.is_none() && is_reached(place, window);
        if (wanted.is_some() || matters || listed == 0) && !all.iter().any(is_taken) {
            all.push(Instance {
                instance_id: instance_id.clone(),
                name: None,
                last_heard_ms: 0,
                clock_skew_ms: None,
                clock_corrected: None,
                worlds: Vec::new(),
                surfaces: Vec::new(),
                charted: Vec::new(),
            });
        }
    }
    let Some(wanted) = wanted else {
        ensure!(period.world.is_none() || all.len() < 2, "each instance has worlds of its own, so add --instance");
        return Ok(all);
    };
    if period.world.is_some() {
        return Ok(vec![names::instance(&all, wanted, Spelling::AnyCase)?.clone()]);
    }
    match names::searched(&all, wanted) {
        Err(unknown) if all.len() > listed => {
            bail!("{unknown}\nAn erased server has only its id left: {}", wording::servers(&all[listed..]))
        }
        found => Ok(found?.into_iter().cloned().collect()),
    }
}

/// What a tag's surface is on each server. Those on which nobody has been recorded there come last: they have no visits,
/// but may have gaps. The surface must be known on at least one, or may have been until an erasure.
fn places(
    instances: &[Instance],
    erased: &[ErasedPlace],
    wanted: &Surface,
    window: Window,
) -> Result<Vec<(InstanceId, Surface)>> {
    let (mut known, mut others, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for instance in instances {
        let id = &instance.instance_id;
        let mut surfaces = names::tagged_surfaces(instance, wanted.as_str()).unwrap_or_else(|error| {
            errors.push(error);
            Vec::new()
        });
        surfaces
            .extend(erased.iter().filter(|place| place.instance_id == *id).filter_map(|place| place.surface.as_ref()));
        if surfaces.is_empty() {
            others.push((id.clone(), wanted.clone()));
        }
        let surfaces = surfaces.into_iter().unique_by(|it| spelling::folded(it.as_str()));
        known.extend(surfaces.map(|it| (id.clone(), it.clone())));
    }
    ensure!(!instances.is_empty(), "no instance has reported yet");
    if known.is_empty() {
        let unknown = errors.iter().join("\n");
        let is_erased = |it: &Instance| {
            let mut here = erased.iter().filter(|place| place.instance_id == it.instance_id);
            here.any(|place| it.surfaces.is_empty() || is_reached(place, window))
        };
        ensure!(instances.iter().any(is_erased), "{unknown}");
        output::note(format_args!("warning: the surface may have been erased. In what is left:\n{unknown}"));
    }
    Ok([known, others].concat())
}

fn is_reached(place: &ErasedPlace, window: Window) -> bool {
    window.overlaps(Window { from_ms: place.from_ms, to_ms: place.to_ms })
}

/// A visit on a server that has had several worlds says which one it was in.
fn visits_table(instances: &[Instance], visits: &[On<'_, Linked<Visit>>]) -> String {
    let was_reset = |id: &InstanceId| instances.iter().any(|it| it.instance_id == *id && it.worlds.len() > 1);
    let rows = visits.iter().map(|On { instance_id, found: Linked { row, link } }| {
        [
            row.player_id.to_string(),
            names::short_label(instances, instance_id),
            row.world_id.as_ref().map(ToString::to_string).unwrap_or_default(),
            if row.kind == Kind::Camera { "remote view" } else { "in person" }.to_owned(),
            wording::time(row.enter_ms),
            wording::duration(row.exit_ms - row.enter_ms),
            format!("{:.1}", row.distance),
            link.clone(),
        ]
    });
    let headings = ["PLAYER", "INSTANCE", "WORLD", "HOW", "ARRIVED", "STAYED", "CLOSEST", "WATCH"];
    let numbers = ["STAYED", "CLOSEST"];
    if visits.iter().any(|visit| was_reset(visit.instance_id)) {
        return table(headings, &numbers, rows);
    }
    table(without_world(headings), &numbers, rows.map(without_world))
}

fn without_world<T>([player, instance, _, how, arrived, stayed, closest, watch]: [T; 8]) -> [T; 7] {
    [player, instance, how, arrived, stayed, closest, watch]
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
