//! Tells a file that has to be sorted from one whose clock merely jitters or is set back, or whose game is reloaded.

use std::collections::HashMap;

use spoor_model::{EventType, Tick};

use super::candidate::{Candidate, Facts, Track, distance};

/// A session's end may be this far out of step with its positions.
const JITTER_MS: i64 = 2000;

/// What rows are sorted by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Wall,
    Game,
}

impl Clock {
    /// An event's time on it.
    pub fn read(self, facts: &Facts) -> Option<i64> {
        match self {
            Self::Wall => facts.time_ms,
            Self::Game => facts.tick.map(|tick| tick.millis_since(Tick::default())),
        }
    }
}

#[derive(Default)]
struct Trend {
    time_ms: Option<i64>,
    tick: Option<Tick>,
    place: [f64; 2],
    /// The time and the distance of the last step, if it went forward.
    stride: Option<(i64, f64)>,
    ended_ms: Option<i64>,
    tick_steps: u64,
    tick_falls: u64,
}

/// What the rows so far show of their order.
#[derive(Default)]
pub struct Disorder {
    /// The sessions of an export are each in order by themselves.
    tracks: HashMap<(Track, Option<String>), Trend>,
    is_unsorted: bool,
    /// Whether some position has a wall time.
    pub is_dated: bool,
    /// Whether two positions of a track share one.
    pub has_ties: bool,
}

impl Disorder {
    pub fn add(&mut self, entry: &Candidate) {
        let (Ok(facts), Some(track)) = (&entry.facts, entry.track()) else { return };
        let trend = self.tracks.entry((track, facts.leg.as_ref().map(|leg| leg.session_id.clone()))).or_default();
        let is_before = |other: Option<i64>| facts.time_ms.zip(other).is_some_and(|(it, other)| it < other - JITTER_MS);
        if facts.event_type == Some(EventType::SessionEnd) {
            self.is_unsorted |= is_before(trend.time_ms);
            trend.ended_ms = facts.time_ms;
        }
        let Some(place) = facts.place else { return };
        self.is_unsorted |= is_before(trend.ended_ms.take());
        self.is_dated |= facts.time_ms.is_some();

        let ticks = trend.tick.zip(facts.tick);
        trend.tick_steps += u64::from(ticks.is_some_and(|(last, tick)| tick != last));
        trend.tick_falls += u64::from(ticks.is_some_and(|(last, tick)| tick < last));
        if let Some((last_ms, time_ms)) = trend.time_ms.zip(facts.time_ms) {
            let (step_ms, way) = (time_ms - last_ms, distance(trend.place, place));
            // When only the clock goes back, the game goes on, and so does the path.
            let goes_on = match ticks {
                Some((last, tick)) => tick >= last,
                None => trend.stride.is_some_and(|(ms, tiles)| -step_ms > JITTER_MS.max(4 * ms) && way <= 2.0 * tiles),
            };
            self.is_unsorted |= step_ms < 0 && !goes_on;
            self.has_ties |= step_ms == 0;
            if step_ms != 0 {
                trend.stride = (step_ms > 0).then_some((step_ms, way));
            }
        }
        (trend.time_ms, trend.tick, trend.place) = (facts.time_ms.or(trend.time_ms), facts.tick, place);
    }

    /// What the file has to be sorted by, if it has to be. Ticks that seldom fall are reloads.
    pub fn sort_by(&self) -> Option<Clock> {
        let often_falls = |it: &Trend| it.tick_falls >= 2 && 4 * it.tick_falls >= it.tick_steps;
        let by_ticks = !self.is_dated && self.tracks.values().any(often_falls);
        self.is_unsorted.then_some(Clock::Wall).or(by_ticks.then_some(Clock::Game))
    }
}
