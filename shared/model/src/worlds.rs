//! Which world an instance ran when. What it said while it was playing counts for more than what a log tells later.

use serde::{Deserialize, Serialize};

use crate::{Window, WorldId};

/// Past this, a list forgets its oldest.
const MAX_ENTRIES: usize = 2048;
/// A world is taken to run for this long after a heartbeat.
const GRACE_MS: i64 = 60_000;

/// The worlds that an instance's heartbeats have named.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Entry>", into = "Vec<Entry>")]
pub struct WorldLog {
    /// The first and the last live heartbeat of each run of a world, oldest first.
    played: Vec<(WorldId, i64)>,
    /// The stretches of heartbeats that came after the fact, by their starts.
    told: Vec<(WorldId, Window)>,
}

/// They are stored as one list, which in version 0.1 had only the first kind.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Entry {
    Played(WorldId, i64),
    Told(WorldId, Window),
}

impl From<Vec<Entry>> for WorldLog {
    fn from(entries: Vec<Entry>) -> Self {
        let mut log = Self::default();
        for entry in entries {
            match entry {
                Entry::Played(world, time_ms) => log.played.push((world, time_ms)),
                Entry::Told(world, stretch) => log.told.push((world, stretch)),
            }
        }
        log
    }
}

impl From<WorldLog> for Vec<Entry> {
    fn from(log: WorldLog) -> Self {
        let played = log.played.into_iter().map(|(world, time_ms)| Entry::Played(world, time_ms));
        played.chain(log.told.into_iter().map(|(world, stretch)| Entry::Told(world, stretch))).collect()
    }
}

impl WorldLog {
    /// Notes a live heartbeat. One from before the latest is only told.
    pub fn played(&mut self, world: &WorldId, time_ms: i64) {
        match &mut self.played[..] {
            [.., (last, last_ms)] if last == world && time_ms == *last_ms => {}
            [.., (_, last_ms)] if time_ms < *last_ms => self.told(world, Window::at(time_ms)),
            [.., (first, _), (last, last_ms)] if first == world && last == world => *last_ms = time_ms,
            _ => self.played.push((world.clone(), time_ms)),
        }
        self.played.drain(..self.played.len().saturating_sub(MAX_ENTRIES));
    }

    /// Notes heartbeats of a backfill.
    pub fn told(&mut self, world: &WorldId, mut stretch: Window) {
        let near = Window { from_ms: stretch.from_ms - GRACE_MS, to_ms: stretch.to_ms + GRACE_MS };
        let place = |told: &[(_, Window)], ms| told.partition_point(|(_, known)| known.from_ms <= ms);
        // Only with its neighbours, so that a world which came back at once is not lost between two stretches.
        let mut at = place(&self.told, stretch.from_ms);
        let joins = |(known, window): &(WorldId, Window)| known == world && window.overlaps(near);
        while self.told.get(at).is_some_and(joins) {
            stretch = stretch.union(self.told.remove(at).1);
        }
        if at > 0 && joins(&self.told[at - 1]) {
            at -= 1;
            stretch = stretch.union(self.told.remove(at).1);
        }
        self.told.insert(at, (world.clone(), stretch));
        if self.told.len() > MAX_ENTRIES {
            // A stretch that begins no run is missed least.
            let repeat = self.told.windows(2).position(|pair| pair[0].0 == pair[1].0);
            self.told.remove(repeat.map_or(0, |first| first + 1));
        }
    }

    /// Adds all that a later log knows.
    pub fn absorb(&mut self, later: &Self) {
        later.played.iter().for_each(|(world, time_ms)| self.played(world, *time_ms));
        later.told.iter().for_each(|(world, stretch)| self.told(world, *stretch));
    }

    /// Forgets the heartbeats after a time.
    pub fn keep_until(&mut self, time_ms: i64) {
        let kept = self.played.partition_point(|(_, played_ms)| *played_ms <= time_ms);
        let goes_on = kept > 0 && self.played.get(kept).is_some_and(|(next, _)| *next == self.played[kept - 1].0);
        self.played.truncate(kept + usize::from(goes_on));
        self.told.retain(|(_, stretch)| stretch.from_ms <= time_ms);
        let played = self.played.iter_mut().map(|(_, played_ms)| played_ms);
        played.chain(self.told.iter_mut().map(|(_, stretch)| &mut stretch.to_ms)).for_each(|ms| *ms = time_ms.min(*ms));
    }

    /// Forgets the runs that were over by a time, but for the last of them. That stands for all earlier time, so old data
    /// which comes later is not taken for a present world's. Returns whether it forgot anything.
    pub fn forget_before(&mut self, time_ms: i64) -> bool {
        let (timeline, entries) = (self.timeline(), self.played.len() + self.told.len());
        let begun = timeline.partition_point(|(_, from_ms)| *from_ms <= time_ms);
        if begun > 2 {
            let from_ms = timeline[begun - 2].1;
            self.played.retain(|(_, played_ms)| *played_ms >= from_ms);
            self.told.retain(|(_, stretch)| stretch.to_ms >= from_ms);
        }
        self.played.len() + self.told.len() < entries
    }

    /// Each run of a world and when it began, oldest first. What is told never interrupts a run.
    pub fn timeline(&self) -> Vec<(WorldId, i64)> {
        let runs = self.played.chunk_by(|a, b| a.0 == b.0);
        let runs = Vec::from_iter(runs.map(|run| (&run[0].0, run[0].1, run[run.len() - 1].1)));
        let mut starts = Vec::from_iter(runs.iter().map(|(world, from_ms, _)| (*world, *from_ms)));
        let mut reached_ms = i64::MIN;
        for (world, stretch) in self.told.iter().map(|(world, stretch)| (world, *stretch)) {
            let mut from_ms = stretch.from_ms.max(reached_ms.saturating_add(1));
            let mut free_ms = from_ms;
            let before = runs.partition_point(|(_, run_ms, _)| *run_ms <= from_ms).saturating_sub(1);
            for (_, run_from_ms, run_to_ms) in &runs[before..] {
                if *run_from_ms > free_ms {
                    break;
                }
                (from_ms, free_ms) = (from_ms.max(run_to_ms + 1), free_ms.max(run_to_ms + GRACE_MS));
            }
            if free_ms <= stretch.to_ms {
                starts.push((world, from_ms));
                reached_ms = stretch.to_ms;
            }
        }
        starts.sort_by_key(|(_, from_ms)| *from_ms);
        starts.dedup_by_key(|(world, _)| *world);
        starts.into_iter().map(|(world, from_ms)| (world.clone(), from_ms)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Heartbeats as world and minute, in the order of arrival. A capital is live. However they are divided among
    /// logs, they must give the same timeline.
    fn timeline(beats: &[(char, i64)]) -> String {
        let log = |beats: &[(char, i64)]| {
            let mut log = WorldLog::default();
            for (name, minute) in beats {
                let (world, time_ms) = (name.to_ascii_lowercase().to_string().parse().unwrap(), minute * 60_000);
                if name.is_uppercase() { log.played(&world, time_ms) } else { log.told(&world, Window::at(time_ms)) }
            }
            log
        };
        let whole = log(beats).timeline();
        for cut in 0..beats.len() {
            let mut divided = log(&beats[..cut]);
            divided.absorb(&log(&beats[cut..]));
            assert_eq!(divided.timeline(), whole, "{beats:?} at {cut}");
        }
        Vec::from_iter(whole.iter().map(|(world, from_ms)| format!("{world}{}", from_ms / 60_000))).join(" ")
    }

    #[test]
    fn an_old_log_does_not_split_the_current_world() {
        assert_eq!(timeline(&[('B', 10), ('B', 30), ('a', 20)]), "b10");
        assert_eq!(timeline(&[('B', 10), ('B', 30), ('a', 30)]), "b10");
        assert_eq!(timeline(&[('B', 10), ('a', 20), ('B', 30)]), "b10");
        assert_eq!(timeline(&[('B', 10), ('B', 30), ('A', 20), ('B', 31)]), "b10");
        assert_eq!(timeline(&[('B', 10), ('a', 9), ('a', 10), ('a', 11), ('B', 11)]), "a9 b10");
    }

    #[test]
    fn a_log_tells_of_the_times_that_live_play_does_not() {
        assert_eq!(timeline(&[('B', 10), ('D', 30), ('a', 5), ('c', 20), ('e', 40)]), "a5 b10 c20 d30 e40");
        assert_eq!(timeline(&[('A', 10), ('b', 10), ('b', 11), ('b', 12)]), "a10 b10");
    }

    #[test]
    fn a_world_can_come_back() {
        assert_eq!(timeline(&[('A', 1), ('A', 2), ('B', 3), ('A', 4)]), "a1 b3 a4");
        assert_eq!(timeline(&[('a', 1), ('a', 9), ('b', 5)]), "a1 b5 a9");
    }
}
