//! Spreads the positions of a track that share a whole second or minute over it. At one time they would be jumps.

use std::{collections::BTreeMap, mem};

use spoor_model::EventType;
use spoor_paths::Rules;

use super::candidate::{Candidate, Track};

/// What a file's times may have been cut to, the coarsest first.
const UNITS_MS: [i64; 3] = [60_000, 1000, 1];
/// No clock tells more positions than this apart within a minute.
const MAX_GROUP: usize = 60_000;

/// Positions of one track and one time.
#[derive(Default)]
struct Group {
    time_ms: i64,
    rows: Vec<Candidate>,
}

#[derive(Default)]
struct Spread {
    /// The first of the units that all its times so far are multiples of.
    unit: usize,
    /// The time and the size of the group that was last given up, and the time that its last position got.
    before: Option<(i64, usize)>,
    latest_ms: Option<i64>,
    /// A complete group waits for the next, whose size tells the rate of sampling.
    complete: Group,
    open: Group,
}

/// Holds back up to two seconds or minutes of each track, until [`flush`](Self::flush).
#[derive(Default)]
pub struct Spreader {
    spreads: BTreeMap<Track, Spread>,
}

impl Spreader {
    pub fn add(&mut self, mut entry: Candidate, out: &mut Vec<Candidate>) {
        let Ok(facts) = &entry.facts else { return out.push(entry) };
        if let (Some(track), Some(time_ms), true) = (entry.track(), facts.time_ms, facts.is_position()) {
            return self.spreads.entry(track).or_default().add(time_ms, entry, out);
        }
        // What ends or continues a track has to stay behind it.
        let concerned: Vec<_> = match (facts.event_type, entry.track()) {
            (Some(EventType::InstanceStop), _) => {
                let spreads = self.spreads.iter_mut().filter(|(track, _)| track.instance == facts.instance);
                spreads.map(|(_, spread)| spread).collect()
            }
            (Some(EventType::SessionEnd | EventType::Position), Some(track)) => {
                let both = track.clone()..=Track { camera: true, ..track };
                self.spreads.range_mut(both).map(|(_, spread)| spread).collect()
            }
            _ => Vec::new(),
        };
        for spread in concerned {
            spread.flush(out);
            if let Some(latest_ms) = entry.time_ms().and_then(|time_ms| spread.taken_of(time_ms)) {
                entry.move_to(latest_ms);
            }
        }
        out.push(entry);
    }

    pub fn flush(&mut self, out: &mut Vec<Candidate>) {
        self.spreads.values_mut().for_each(|spread| spread.flush(out));
    }
}

impl Spread {
    fn add(&mut self, time_ms: i64, entry: Candidate, out: &mut Vec<Candidate>) {
        while time_ms % UNITS_MS[self.unit] != 0 {
            self.unit += 1;
        }
        // An export's times are exact, however round they are.
        if UNITS_MS[self.unit] == 1 || entry.facts.as_ref().is_ok_and(|facts| facts.leg.is_some()) {
            self.flush(out);
            return out.push(entry);
        }
        if time_ms != self.open.time_ms || self.open.rows.len() >= MAX_GROUP {
            self.advance(out);
            self.open.time_ms = time_ms;
        }
        self.open.rows.push(entry);
    }

    fn flush(&mut self, out: &mut Vec<Candidate>) {
        self.advance(out);
        self.advance(out);
    }

    /// How far positions have been spread already in the unit that begins at `time_ms`.
    fn taken_of(&self, time_ms: i64) -> Option<i64> {
        self.latest_ms.filter(|latest_ms| (time_ms..time_ms + UNITS_MS[self.unit]).contains(latest_ms))
    }

    /// Gives up the complete group. The first and the last of a stretch may cover only a part of their unit, so they
    /// keep the pace of their neighbour.
    fn advance(&mut self, out: &mut Vec<Candidate>) {
        let Group { time_ms, rows } = mem::replace(&mut self.complete, mem::take(&mut self.open));
        if rows.is_empty() {
            return;
        }
        let (unit_ms, count) = (UNITS_MS[self.unit], rows.len());
        let before = self.before.replace((time_ms, count)).filter(|(before_ms, _)| *before_ms == time_ms - unit_ms);
        let after = (self.complete.time_ms == time_ms + unit_ms).then_some(self.complete.rows.len());
        let (slots, skipped) = match (before, after) {
            (Some(_), Some(_)) => (count, 0),
            (Some((_, before)), None) => (count.max(before), 0),
            (None, Some(after)) => (count.max(after), after.saturating_sub(count)),
            (None, None) => (count.max((unit_ms / Rules::default().gap_ms) as usize), 0),
        };
        let last_ms = time_ms + unit_ms - 1;
        let from_ms = self.taken_of(time_ms).map_or(time_ms, |taken_ms| last_ms.min(taken_ms + 1));
        for (slot, mut entry) in (skipped as i64..).zip(rows) {
            let spread_ms = from_ms + (last_ms + 1 - from_ms) * slot / slots as i64;
            entry.move_to(spread_ms);
            self.latest_ms = Some(spread_ms);
            out.push(entry);
        }
    }
}
