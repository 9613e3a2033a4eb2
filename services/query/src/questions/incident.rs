//! Puts an incident's answer together from the visits, the actions, and when each player was first seen.

use std::collections::BTreeMap;

use spoor_api::{actions::Incident, coverage::Coverage};
use spoor_bus::Detail;
use spoor_datasets::actions::DATASET;
use spoor_model::{InstanceId, PlayerId, Window};
use spoor_paths::{Circle, Filter};
use spoor_privacy::NameHash;
use spoor_runtime::Problem;

use super::{
    actions::ActionFilter,
    near::Visits,
    passers::Passers,
    scan::{self, Overflow, Question},
    suspects::{Rank, Ranking, Suspects},
    targets::{BYTES_PER_COUNT, Targets},
};
use crate::{
    limits::{Reservation, Turn, compute},
    reading::Reader,
};

/// The most counts of targets that one page's players may have.
const MAX_TARGET_COUNTS: usize = 100_000;

/// A row with all of its targets, and its text.
const BYTES_PER_ROW: usize = 6000;

/// How many players are looked up together in a long history.
const PLAYERS_AT_ONCE: usize = 16;

/// Who came to the circle.
#[derive(Default)]
pub struct Visited {
    /// `None` without a circle.
    pub suspects: Option<Suspects>,
    pub holes: BTreeMap<InstanceId, Vec<Window>>,
    pub coverage: Coverage,
}

pub async fn visits(reader: &Reader, asked: Filter, circle: Circle, mut turn: Turn<'_>) -> Result<Visited, Problem> {
    let wider = Filter { surface: None, window: Visits::bearing_on(asked.window), ..asked.clone() };
    let view = reader.view(wider, Detail::Track).await?;
    let window = asked.window.intersection(view.window()).unwrap_or(Window::NEVER);
    let passers = Passers::new(asked.surface, circle, window, view.all_world_runs());
    let (passers, view, _reservation) = scan::run(view, &mut turn, passers).await?;
    let finished = compute(move || passers.finish()).await?;
    let (suspects, holes) = finished.map_err(|Overflow(why)| turn.refuse(why, Passers::ADVICE))?;
    Ok(Visited { suspects: Some(suspects), holes, coverage: view.coverage() })
}

/// One page, still without its gaps, and the memory for it.
pub async fn rank(
    reader: &Reader,
    (filter, actions): (Filter, ActionFilter),
    visitors: Option<Suspects>,
    (first, limit): (Option<Rank>, usize),
    mut turn: Turn<'_>,
) -> Result<(Incident, Reservation), Problem> {
    let view = actions.view(reader, filter).await?;
    let suspects = visitors.unwrap_or_else(|| Suspects::new(view.records.view().all_world_runs()));
    let suspects = view.add_up(&mut turn, suspects).await?;
    let Ranking { mut rows, targets, next } = compute(move || suspects.page(first.as_ref(), limit)).await?;

    let mut firsts = BTreeMap::from_iter(rows.iter().map(|row| (row.player_id.clone(), row.first_ms)));
    let mut coverage = find_first_times(reader, &mut firsts, &mut turn).await?;

    let counting_bytes = if targets.is_some() { 0 } else { MAX_TARGET_COUNTS * BYTES_PER_COUNT };
    let reservation = turn.reserve(rows.len() * BYTES_PER_ROW + counting_bytes).await;
    let mut targets = match targets {
        Some(targets) => targets,
        None => view.add_up(&mut turn, Targets::of(firsts.keys().cloned(), MAX_TARGET_COUNTS)).await?,
    };
    let players = compute(move || {
        for row in &mut rows {
            (row.first_seen_ms, row.targets) = (firsts[&row.player_id], targets.take(&row.player_id));
        }
        rows
    });
    let players = players.await?;
    coverage.absorb(view.records.coverage());
    Ok((Incident { players, gaps: Vec::new(), coverage, next: next.map(|next| next.to_string()) }, reservation))
}

/// Moves each time back to that player's first position or action anywhere.
async fn find_first_times(
    reader: &Reader,
    firsts: &mut BTreeMap<PlayerId, i64>,
    turn: &mut Turn<'_>,
) -> Result<Coverage, Problem> {
    if !reader.has_long_past().await {
        return move_back(reader, firsts, turn).await;
    }
    let mut coverage = Coverage::default();
    for some in Vec::from_iter(firsts.clone()).chunks(PLAYERS_AT_ONCE) {
        let reader = reader.about(some.iter().map(|(player, _)| NameHash::of(player.as_str())));
        let mut some = BTreeMap::from_iter(some.iter().cloned());
        coverage.absorb(move_back(&reader, &mut some, turn).await?);
        firsts.append(&mut some);
    }
    Ok(coverage)
}

async fn move_back(
    reader: &Reader,
    firsts: &mut BTreeMap<PlayerId, i64>,
    turn: &mut Turn<'_>,
) -> Result<Coverage, Problem> {
    // Only what came before the latest of them can matter, and the compactors need send only one player's.
    let earlier = |firsts: &BTreeMap<PlayerId, i64>| {
        let window = Window { to_ms: *firsts.values().max()?, ..Window::ALL };
        Some(Filter { window, player: firsts.keys().next().filter(|_| firsts.len() == 1).cloned(), ..Filter::ALL })
    };
    let Some(filter) = earlier(firsts) else { return Ok(Coverage::default()) };
    let paths = reader.view(filter.clone(), Detail::Outline).await?;
    paths.move_back_to_first_play(firsts).await?;

    let actions = reader.records(DATASET, earlier(firsts).unwrap_or(filter)).await?;
    for (player, acted_ms) in actions.first_times(turn, &Vec::from_iter(firsts.keys().cloned())).await? {
        firsts.entry(player).and_modify(|first_ms| *first_ms = acted_ms.min(*first_ms));
    }
    let mut coverage = paths.coverage();
    coverage.absorb(actions.coverage());
    Ok(coverage)
}
