//! What a zone would have caught, if it had been saved at the start of a window. History goes to the judge that
//! `spoor alerts` uses.

use std::{cmp::Reverse, sync::Arc};

use spoor_api::coverage::Coverage;
use spoor_bus::Detail;
use spoor_datasets::{DatasetRecord, actions::DATASET};
use spoor_model::{Point, Surface, Window};
use spoor_paths::{Filter, Piece, Rules};
use spoor_runtime::Problem;
use spoor_zones::{Alert, Arrival, Judge, Trigger, WARM_UP_MS, Zone};

use super::{
    played,
    scan::{self, Overflow, Question},
};
use crate::{
    limits::{Turn, compute},
    reading::{BlockId, Listed, Place, Reader},
};

/// The most points near the zone's edges that are held in memory.
const MAX_POINTS: usize = 500_000;
/// What a piece counts for besides its points.
const POINTS_PER_PIECE: usize = 4;
/// Before `playedUnder` has narrowed them.
const MAX_ALERTS: usize = 100_000;

/// The pieces near a zone. They come in no order, and are judged once all are here.
struct Nearby {
    zone: Arc<Zone>,
    blocks: Vec<BlockId>,
    pieces: Vec<(Surface, Piece)>,
    points: usize,
}

struct Trial {
    judge: Judge,
    alerts: Vec<Alert>,
}

/// The alerts, newest first.
pub async fn alerts(
    reader: &Reader,
    turn: &mut Turn<'_>,
    mut zone: Zone,
    window: Window,
) -> Result<(Vec<Alert>, Coverage), Problem> {
    zone.since_ms = window.from_ms;
    let zone = Arc::new(zone);
    let (instance, surface) = (Some(zone.instance.clone()), Some(zone.surface.clone()));
    let filter = Filter { instance, surface, window, ..Filter::ALL };
    let (mut trial, mut coverage) = (Trial::new(&zone), Coverage::default());

    if zone.on().iter().any(|trigger| *trigger != Trigger::Removal) {
        let window = Window { from_ms: window.from_ms.saturating_sub(WARM_UP_MS), ..window };
        let view = reader.view(Filter { window, ..filter.clone() }, Detail::Track).await?;
        let nearby = Nearby { zone: zone.clone(), blocks: Vec::new(), pieces: Vec::new(), points: 0 };
        let (nearby, view, _reservation) = scan::run(view, turn, nearby).await?;
        trial = compute(move || nearby.judged_in(trial)).await?;
        coverage.absorb(view.coverage());
    }
    if zone.on().contains(&Trigger::Removal) && !trial.is_full() {
        let actions = reader.records(DATASET, filter).await?.within(Some(zone.area.edges()));
        trial = actions.fold(Some(&mut *turn), trial, Trial::add_action).await?;
        coverage.absorb(actions.coverage());
    }
    if trial.is_full() {
        return Err(turn.refuse(format_args!("it finds over {MAX_ALERTS} alerts"), Nearby::ADVICE));
    }

    let mut alerts = trial.alerts;
    alerts.retain(|alert| alert.time_ms <= window.to_ms);
    if zone.played_under_ms().is_some() {
        let asked = alerts.iter().map(|alert| (alert.player.clone(), alert.time_ms)).collect();
        let (played, covered) = played::until(reader, turn, asked).await?;
        let mut played = played.into_iter();
        alerts.retain(|_| !zone.spares(played.next()));
        coverage.absorb(covered);
    }
    alerts.sort_unstable_by_key(|alert| Reverse((alert.time_ms, alert.id)));
    Ok((alerts, coverage))
}

impl Trial {
    fn new(zone: &Arc<Zone>) -> Self {
        let mut judge = Judge::new(Rules::default());
        judge.set_zones([zone.clone()]);
        Self { judge, alerts: Vec::new() }
    }

    fn is_full(&self) -> bool {
        self.alerts.len() > MAX_ALERTS
    }

    fn add_action(&mut self, place: Place<'_>, record: &DatasetRecord) {
        if !self.is_full() {
            let arrival = Arrival { accepted_ms: record.time_ms, is_replay: false };
            self.judge.record(place.instance, place.surface, record, arrival, &mut self.alerts);
        }
    }
}

impl Nearby {
    fn judged_in(mut self, mut trial: Trial) -> Trial {
        self.pieces.sort_unstable_by_key(|(_, piece)| (piece.session.start_ms, piece.session.id, piece.offset));
        for (surface, piece) in &self.pieces {
            if !trial.is_full() {
                trial.judge.piece(&self.zone.instance, surface, piece, &mut trial.alerts);
            }
        }
        trial
    }
}

impl Question for Nearby {
    const ADVICE: &str = "narrow `from` and `to`, or the zone";

    fn note(&mut self, listed: &Listed<'_>) {
        let session = &listed.entry.session;
        if self.zone.area.is_near(listed.corners()) && self.zone.watches(Trigger::of(session.kind), &session.player) {
            self.blocks.push(listed.block);
        }
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        std::mem::take(&mut self.blocks)
    }

    /// A piece and an alert for each point at worst.
    fn memory_bytes(&self, points: usize) -> usize {
        (points * (1 + POINTS_PER_PIECE)).min(MAX_POINTS) * size_of::<Point>()
            + points.min(MAX_ALERTS) * size_of::<Alert>()
    }

    fn add(&mut self, place: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        let Piece { session, offset, end, grid, legs } = piece;
        let widen = |[min, max]: [[f64; 2]; 2], it: &Point| {
            [[min[0].min(it.x), min[1].min(it.y)], [max[0].max(it.x), max[1].max(it.y)]]
        };
        let corners = piece.points().fold([[f64::MAX; 2], [f64::MIN; 2]], widen);
        if self.zone.area.is_near(corners) && self.zone.watches(Trigger::of(session.kind), &session.player) {
            let legs = legs.iter().map(|leg| self.zone.area.thin(leg)).collect();
            let thinned = Piece { session: session.clone(), offset: *offset, end: *end, grid: *grid, legs };
            self.points += thinned.point_count() + POINTS_PER_PIECE;
            self.pieces.push((place.surface.clone(), thinned));
        }
        if self.points > MAX_POINTS {
            return Err(Overflow(format!("it finds over {MAX_POINTS} points of paths at the zone's edges")));
        }
        Ok(())
    }
}
