//! When one player has fired one trigger of a zone, and what they have removed towards the next time.

use crate::recent::HeapBytes;

/// Removals add up towards `minCount` over this long.
pub const TALLY_MS: i64 = 60_000;

const MAX_TIMES: usize = 8;
const MAX_REMOVALS: usize = 256;

#[derive(Debug, Default)]
pub struct Firings {
    /// In order. Late events need more than the latest.
    times: Vec<i64>,
    /// In order of time.
    removals: Vec<Removal>,
}

#[derive(Debug, Clone, Copy)]
pub struct Removal {
    pub time_ms: i64,
    /// What all deliveries of its action agree on.
    pub digest: u64,
    pub count: u64,
}

impl Firings {
    /// Notes a firing, unless another is within the cooldown or on the same millisecond.
    pub fn fire(&mut self, time_ms: i64, cooldown_ms: i64) -> bool {
        if self.times.iter().any(|fired_ms| (time_ms - fired_ms).abs() < cooldown_ms.max(1)) {
            return false;
        }
        let mut place = self.times.partition_point(|fired_ms| *fired_ms < time_ms);
        if self.times.len() == MAX_TIMES {
            self.times.remove(0);
            place = place.saturating_sub(1);
        }
        self.times.insert(place, time_ms);
        true
    }

    /// Notes a removal, unless it has a copy that is dated within `redating_ms` of it.
    pub fn add(&mut self, new: Removal, redating_ms: i64) -> bool {
        let apart_ms = |known: &Removal| (known.time_ms - new.time_ms).abs();
        if self.removals.iter().any(|known| known.digest == new.digest && apart_ms(known) <= redating_ms) {
            return false;
        }
        let newest_ms = self.removals.last().map_or(new.time_ms, |last| last.time_ms.max(new.time_ms));
        self.removals.retain(|known| apart_ms(known) <= TALLY_MS || newest_ms - known.time_ms <= 2 * TALLY_MS);
        if self.removals.len() == MAX_REMOVALS {
            // The closest two become one, which keeps the sum and moves a part of it by under a second.
            let gap_ms = |place: &usize| self.removals[*place + 1].time_ms - self.removals[*place].time_ms;
            let place = (0..MAX_REMOVALS - 1).min_by_key(gap_ms).unwrap_or_default();
            let merged = self.removals.remove(place);
            self.removals[place].count += merged.count;
        }
        self.removals.insert(self.removals.partition_point(|known| known.time_ms <= new.time_ms), new);
        true
    }

    /// The first time at which a minute that has the removal at `time_ms` holds `min_count` things, and how many it holds.
    /// What came before an earlier firing has been told of, and does not count again.
    pub fn reached(&self, time_ms: i64, min_count: u64) -> Option<(i64, u64)> {
        let (earlier, later) = self.times.split_at(self.times.partition_point(|fired_ms| *fired_ms < time_ms));
        let from_ms = earlier.last().map_or(i64::MIN, |fired_ms| fired_ms + 1);
        let to_ms = later.first().map_or(i64::MAX, |fired_ms| fired_ms - 1).min(time_ms + TALLY_MS);
        let untold = &self.removals[self.removals.partition_point(|it| it.time_ms < from_ms)..];
        let (mut first, mut sum) = (0, 0);
        for moment in untold.chunk_by(|a, b| a.time_ms == b.time_ms).take_while(|it| it[0].time_ms <= to_ms) {
            sum += moment.iter().map(|it| it.count).sum::<u64>();
            while untold[first].time_ms < moment[0].time_ms - TALLY_MS {
                sum -= untold[first].count;
                first += 1;
            }
            if moment[0].time_ms >= time_ms && sum >= min_count {
                return Some((moment[0].time_ms, sum));
            }
        }
        None
    }
}

impl HeapBytes for Firings {
    fn heap_bytes(&self) -> usize {
        self.times.capacity() * size_of::<i64>() + self.removals.capacity() * size_of::<Removal>()
    }
}
