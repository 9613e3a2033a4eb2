//! Makes sessions of the chosen stretches, by the rules that samples in order would have met.

use foldhash::{HashMap, HashSet};
use spoor_model::{Point, Surface};

use super::{AGREEMENT, ROUNDING_MS, Rival, STEP_MS, choose::Stretch};
use crate::{End, EndReason, Grid, Piece, Rules, SessionId, SessionInfo};

/// A session so far.
struct Joined {
    /// The rival of its first stretch.
    first: usize,
    /// The rival and the leg of its last.
    latest: (usize, usize),
    legs: Vec<Vec<Point>>,
}

struct Joiner<'a> {
    rivals: &'a [Rival],
    rules: &'a Rules,
    /// The ends that the game has reported, and the rivals that have them, in order.
    reported: Vec<(End, usize)>,
    /// The reasons that a rival's next sample gave for its end, by that end's time.
    seen: HashMap<i64, EndReason>,
    /// Where two rivals begin at once, the session takes the id of the one with precedence.
    ids: HashMap<i64, SessionId>,
    used: HashSet<SessionId>,
    finished: Vec<(Surface, Piece)>,
}

/// `rivals` are in the order of precedence, and `stretches` in that of time.
pub(super) fn sessions(
    rivals: &[Rival],
    reported: &[Option<End>],
    stretches: Vec<Stretch>,
    rules: &Rules,
) -> Vec<(Surface, Piece)> {
    let ids = rivals.iter().rev().map(|rival| (rival.first().time_ms, rival.outline.session.id)).collect();
    let mut reported: Vec<_> = reported.iter().zip(0..).filter_map(|(end, rival)| Some(((*end)?, rival))).collect();
    reported.sort_by_key(|(end, _)| end.time_ms);
    let seen = |rival: &Rival| match rival.outline.end?.reason {
        EndReason::Timeout if rival.outline.sent_ms.is_none() => None,
        reason @ (EndReason::SurfaceChange | EndReason::Timeout) => Some((rival.last().time_ms, reason)),
        _ => None,
    };
    let seen = rivals.iter().filter_map(seen).collect();
    let mut joiner = Joiner { rivals, rules, reported, seen, ids, used: HashSet::default(), finished: Vec::new() };
    // More than one only where rivals do not compete.
    let mut open = Vec::<Joined>::new();
    for stretch in stretches {
        let mut continued = None;
        for joined in std::mem::take(&mut open) {
            let rival = &rivals[joined.latest.0];
            if joined.latest.0 != stretch.rival && !rival.competes_with(&rivals[stretch.rival]) {
                if rival.last().time_ms + rules.timeout_ms < stretch.points[0].time_ms {
                    joiner.finish(joined, None);
                } else {
                    open.push(joined);
                }
            } else if let Some(reason) = joiner.ends_before(&joined, &stretch) {
                joiner.finish(joined, Some(reason));
            } else if let Some(other) = continued.replace(joined) {
                joiner.finish(other, None);
            }
        }
        let new = || Joined { first: stretch.rival, latest: (stretch.rival, stretch.leg), legs: Vec::new() };
        open.push(continued.unwrap_or_else(new).with(stretch, rules));
    }
    open.into_iter().for_each(|joined| joiner.finish(joined, None));
    joiner.finished
}

impl Joined {
    fn last(&self) -> Point {
        *self.legs.iter().flatten().next_back().expect("a session has a point")
    }

    fn with(mut self, Stretch { rival, leg, mut points }: Stretch, rules: &Rules) -> Self {
        let mut is_unbroken = false;
        if let Some(last) = self.legs.last().and_then(|leg| leg.last()) {
            let (distance, gap_ms) = (last.distance(&points[0]), points[0].time_ms - last.time_ms);
            let reach = rules.jump_speed * gap_ms.max(points[0].tick.millis_since(last.tick)) as f64 / 1000.0;
            let is_reached = distance <= AGREEMENT || gap_ms <= rules.gap_ms && distance <= reach;
            is_unbroken = if self.latest.0 == rival { self.latest.1 == leg } else { is_reached };
        }
        let mut last = self.legs.last().and_then(|leg| leg.last()).copied().unwrap_or(points[0]);
        for point in &mut points {
            (point.tick, point.time_ms) = (point.tick.max(last.tick), point.time_ms.max(last.time_ms));
            last = *point;
        }
        match self.legs.last_mut().filter(|_| is_unbroken) {
            Some(last) => last.append(&mut points),
            None => self.legs.push(points),
        }
        Self { latest: (rival, leg), ..self }
    }
}

impl Joiner<'_> {
    /// Why `next` cannot continue a session, if it cannot.
    fn ends_before(&self, joined: &Joined, next: &Stretch) -> Option<EndReason> {
        let (before, after) = (&self.rivals[joined.latest.0].outline, &self.rivals[next.rival].outline);
        let (last, first) = (joined.last(), next.points[0]);
        let (own, gap_ms) = (self.own_reason(joined), first.time_ms - last.time_ms);
        let slack_ms = if own == Some(EndReason::Rewind) { 0 } else { 2 * ROUNDING_MS };
        // An end that another rival passes without a break was only the end of a file.
        let goes_on = self.rivals[next.rival].legs[next.leg][0].time_ms < last.time_ms;
        let ends = |(end, rival): &(End, usize)| {
            let patience_ms = self.rivals[*rival].outline.patience_ms(Some(end.reason), after, self.rules);
            end.time_ms < first.time_ms && *rival != next.rival && !goes_on && gap_ms > patience_ms.min(STEP_MS)
        };
        if let Some((end, _)) = self.reported_since(last).filter(ends) {
            Some(end.reason)
        } else if joined.latest.0 == next.rival {
            None
        } else if gap_ms > self.rules.timeout_ms {
            own.or(Some(EndReason::Timeout))
        } else if last.tick.millis_since(first.tick) > slack_ms {
            own.filter(|own| *own == EndReason::Left).or(Some(EndReason::Rewind))
        } else if before.surface != after.surface {
            Some(EndReason::SurfaceChange)
        } else {
            own.filter(|_| !goes_on && gap_ms > before.patience_ms(own, after, self.rules))
        }
    }

    /// Why its last stretch's rival ended, if that is where the stretch ends.
    fn own_reason(&self, joined: &Joined) -> Option<EndReason> {
        let rival = &self.rivals[joined.latest.0];
        rival.outline.end.filter(|_| rival.last().time_ms <= joined.last().time_ms).map(|end| end.reason)
    }

    fn reported_since(&self, point: Point) -> Option<(End, usize)> {
        self.reported.get(self.reported.partition_point(|(end, _)| end.time_ms < point.time_ms)).copied()
    }

    /// Without a `reason`, nothing follows it.
    fn finish(&mut self, joined: Joined, reason: Option<EndReason>) {
        let (first, last, latest) = (joined.legs[0][0], joined.last(), &self.rivals[joined.latest.0]);
        let reported = self.reported_since(last).filter(|(end, _)| end.time_ms == last.time_ms);
        let known = reported.map(|(end, _)| end.reason).or(self.seen.get(&last.time_ms).copied());
        let reason = reason.or(known).or(latest.outline.end.map(|end| end.reason));

        let Rival { outline, .. } = &self.rivals[joined.first];
        let is_start = self.rivals[joined.first].first().time_ms == first.time_ms;
        let made = outline.session.id.derived(first.time_ms as u64);
        let id = self.ids.get(&first.time_ms).copied().filter(|id| self.used.insert(*id)).unwrap_or(made);
        let start_ms = if is_start { outline.session.start_ms } else { first.time_ms };
        let session = SessionInfo { id, start_ms, ..outline.session.clone() };
        let end = reason.map(|reason| End { time_ms: last.time_ms, reason });
        self.finished
            .push((outline.surface.clone(), Piece { session, offset: 0, end, grid: Grid::FINEST, legs: joined.legs }));
    }
}
