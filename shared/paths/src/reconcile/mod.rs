//! Makes one story of the sessions that different deliveries have left of one player on one instance.
//!
//! A log is sent over the live play that it covers, a file is corrected and sent again, a batch comes twice or late.
//! Each leaves sessions of its own in the store. [`rivalries`] finds those that overlap or continue each other, from
//! indexes alone, and [`reconcile`] turns them into the sessions that one delivery in order would have given:
//!
//! 1. `align` puts their clocks in step.
//! 2. `choose` gives each moment to one of them: live play first, and then the backfill that was sent last.
//! 3. `join` makes sessions of what was chosen.

mod align;
mod choose;
mod join;
#[cfg(test)]
mod tests;

use std::{cmp::Reverse, ops::Range};

use spoor_model::{Point, Surface, Window};

use crate::{End, EndReason, Piece, Rules, SessionInfo};

/// Clusterio's files hold whole seconds, so their times may be off by this much.
const ROUNDING_MS: i64 = 1000;

/// Samples that follow each other are no further apart than this, unless the player stands still.
const STEP_MS: i64 = 2000;

/// Two paths that are no further apart than this many tiles tell the same story.
const AGREEMENT: f64 = 0.5;

/// A whole session, without its path.
#[derive(Debug, Clone, PartialEq)]
pub struct Outline {
    /// Who and when.
    pub session: SessionInfo,
    /// Where.
    pub surface: Surface,
    /// The time of its last point.
    pub last_ms: i64,
    /// `None` while it is open.
    pub end: Option<End>,
    /// When its backfill was last sent, or `None` for live play.
    pub sent_ms: Option<i64>,
    /// Whether its backfill keeps every sample as it is.
    pub verbatim: bool,
}

/// A whole session.
#[derive(Debug, Clone, PartialEq)]
pub struct Rival {
    /// All but its path.
    pub outline: Outline,
    /// Its path.
    pub legs: Vec<Vec<Point>>,
}

impl Outline {
    /// From its start to its last point.
    pub fn window(&self) -> Window {
        Window { from_ms: self.session.start_ms, to_ms: self.last_ms }
    }

    fn has_source_of(&self, other: &Self) -> bool {
        self.session.backfill == other.session.backfill
    }

    /// An imported file must come out again as it went in, and those of other surfaces are the same recording.
    fn is_imported_with(&self, other: &Self) -> bool {
        self.verbatim && other.verbatim && (self.has_source_of(other) || self.surface != other.surface)
    }

    /// Whether `next`, which does not begin before this one, overlaps it or may be the rest of it.
    fn meets(&self, next: &Self, rules: &Rules) -> bool {
        let (gap_ms, is_same_surface) = (next.session.start_ms - self.last_ms, self.surface == next.surface);
        let overlaps = gap_ms < if is_same_surface { 0 } else { -ROUNDING_MS };
        let reason = self.end.map(|end| end.reason);
        overlaps
            || is_same_surface && (next.session.start_ms == self.session.start_ms || next.last_ms <= self.last_ms)
            || gap_ms <= self.patience_ms(reason, next, rules)
                && (is_same_surface || reason != Some(EndReason::SurfaceChange))
    }

    /// How long after it has stopped for this reason `next` may still continue it. Below 0 if never.
    fn patience_ms(&self, reason: Option<EndReason>, next: &Self, rules: &Rules) -> i64 {
        match reason {
            None => rules.timeout_ms,
            // A sample that comes late, or a sender that is held up, ends a session for any of these.
            Some(EndReason::Timeout | EndReason::Rewind | EndReason::ClockStep | EndReason::SurfaceChange) => {
                rules.gap_ms.min(rules.timeout_ms)
            }
            // A file's sessions are ended where the file ends, whether or not the player left.
            Some(EndReason::Left) if self.sent_ms.is_some() && !self.has_source_of(next) => rules.gap_ms,
            // The end may have come without the last samples, and nobody is back this soon.
            Some(EndReason::Left) if !self.has_source_of(next) => STEP_MS,
            Some(EndReason::Left | EndReason::InstanceStop | EndReason::Erased) => i64::MIN,
        }
    }
}

impl Rival {
    fn first(&self) -> Point {
        self.legs[0][0]
    }

    fn last(&self) -> Point {
        *self.legs.iter().flatten().next_back().expect("a session has a point")
    }

    fn window(&self) -> Window {
        Window { from_ms: self.first().time_ms, to_ms: self.last().time_ms }
    }

    /// Without a game time, a sample's tick counts from 1970, which no game has run for.
    fn has_ticks(&self) -> bool {
        self.first().tick.millis_since(spoor_model::Tick::default()) < self.first().time_ms / 2
    }

    /// Whether a moment that both have is one moment. When a wall clock is set back, the game goes on, and what happens
    /// in the repeated time is new.
    fn competes_with(&self, other: &Self) -> bool {
        let is_after_a_step = self.outline.has_source_of(&other.outline)
            && (self.has_ticks() && other.has_ticks())
            && [(self, other), (other, self)].iter().any(|(before, after)| {
                before.last().tick < after.first().tick && after.first().time_ms < before.last().time_ms
            });
        !is_after_a_step && !self.outline.is_imported_with(&other.outline)
    }

    /// The least wins. Of two from one source, the one that starts later is a late part of the other.
    fn precedence(&self) -> impl Ord + use<> {
        (self.outline.sent_ms.map(Reverse), Reverse(self.first().time_ms), self.outline.session.id)
    }
}

/// The runs of `sessions` that have to be reconciled. They are those of one player and kind on one instance, in the
/// order of their starts.
pub fn rivalries(sessions: &[Outline], rules: &Rules) -> Vec<Range<usize>> {
    let (mut runs, mut furthest) = (Vec::<Range<usize>>::new(), 0);
    for (place, session) in sessions.iter().enumerate() {
        let meets = |earlier: usize| sessions[earlier].meets(session, rules);
        match runs.last_mut() {
            Some(run) if meets(furthest) || meets(place - 1) => run.end += 1,
            _ => runs.push(place..place + 1),
        }
        if sessions[furthest].last_ms <= session.last_ms {
            furthest = place;
        }
    }
    runs.retain(|run| run.len() > 1 && !is_one_import(&sessions[run.clone()]));
    runs
}

fn is_one_import(sessions: &[Outline]) -> bool {
    let mut firsts = foldhash::HashMap::default();
    sessions.iter().all(|session| firsts.entry(&session.surface).or_insert(session).is_imported_with(session))
}

/// The sessions that one of the [`rivalries`] amounts to, each in one piece.
pub fn reconcile(mut rivals: Vec<Rival>, rules: &Rules) -> Vec<(Surface, Piece)> {
    rivals.retain(|rival| !rival.legs.is_empty());
    rivals.sort_by_key(Rival::precedence);
    align::clocks(&mut rivals, rules);
    let reported = reported_ends(&rivals);
    let stretches = choose::stretches(&mut rivals, &reported, rules);
    join::sessions(&rivals, &reported, stretches, rules)
}

/// For each rival, its end if the game reported that. A file's last session is ended by the end of the file.
fn reported_ends(rivals: &[Rival]) -> Vec<Option<End>> {
    let mut files_end_ms = foldhash::HashMap::default();
    for rival in rivals {
        let end_ms = files_end_ms.entry(rival.outline.session.backfill).or_insert(i64::MIN);
        *end_ms = rival.last().time_ms.max(*end_ms);
    }
    let reported = |rival: &Rival| {
        let end = End { time_ms: rival.last().time_ms, reason: rival.outline.end?.reason };
        let file = rival.outline.session.backfill;
        match end.reason {
            EndReason::Left if file.is_some() && files_end_ms[&file] == end.time_ms => None,
            EndReason::Left | EndReason::InstanceStop | EndReason::Erased => Some(end),
            _ => None,
        }
    };
    rivals.iter().map(reported).collect()
}

/// Each pair of rivals whose times overlap, the one with precedence first.
fn overlapping(rivals: &[Rival]) -> Vec<(usize, usize)> {
    let mut windows: Vec<_> = rivals.iter().map(Rival::window).zip(0..).collect();
    windows.sort_by_key(|(window, _)| window.from_ms);
    let mut pairs = Vec::new();
    for (place, (window, one)) in windows.iter().enumerate() {
        let later = windows[place + 1..].iter().take_while(|(later, _)| later.from_ms <= window.to_ms);
        pairs.extend(later.map(|(_, other)| (*one.min(other), *one.max(other))));
    }
    pairs.sort_unstable();
    pairs
}
