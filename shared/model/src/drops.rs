//! When a sender dropped events, as told by the running count in its heartbeats.

use serde::{Deserialize, Serialize};

use crate::{Window, reporting::GAP_MS};

/// Past this limit, the two closest runs become one in which events may have been dropped at any time.
const MAX_RUNS: usize = 256;

/// The counts that one sender has reported, in order. They can be merged in any order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drops(Vec<Run>);

/// Heartbeats that follow each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    heard: Window,
    /// The count in the last of them.
    count: u64,
    /// Whether they all have that count.
    is_steady: bool,
    /// The time of the oldest event that was waiting, and could still be dropped, at the last of them. Unless it is
    /// steady, at any of them.
    waiting_ms: i64,
}

impl Drops {
    /// Notes a heartbeat's count, and the age of the oldest event that was waiting then.
    pub fn counted(&mut self, time_ms: i64, count: u64, spool_age_ms: u64) {
        let waiting_ms = time_ms.saturating_sub_unsigned(spool_age_ms).max(0);
        self.add(Run { heard: Window::at(time_ms), count, is_steady: true, waiting_ms });
    }

    /// Adds all that `other` knows.
    pub fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|run| self.add(*run));
    }

    /// Forgets the heartbeats after a time.
    pub fn keep_until(&mut self, time_ms: i64) {
        self.0.retain(|run| run.heard.from_ms <= time_ms);
        for run in &mut self.0 {
            (run.heard.to_ms, run.waiting_ms) = (run.heard.to_ms.min(time_ms), run.waiting_ms.min(time_ms));
        }
    }

    /// Whether no heartbeat has been noted.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The times from which events may be missing. A count that falls has started again from 0.
    pub fn windows(&self) -> impl Iterator<Item = Window> {
        let before = [None].into_iter().chain(self.0.iter().map(Some));
        before.zip(&self.0).filter_map(|(before, run)| {
            let since = Window::at(before.map_or(run.heard.from_ms - GAP_MS, |before| before.waiting_ms));
            if !run.is_steady {
                return Some(since.union(run.heard).union(Window::at(run.waiting_ms)));
            }
            let has_risen = run.count > 0 && before.is_none_or(|before| before.count != run.count);
            has_risen.then(|| since.union(Window::at(run.heard.from_ms)))
        })
    }

    fn add(&mut self, run: Run) {
        let runs = &mut self.0;
        runs.insert(runs.partition_point(|known| known.heard.from_ms <= run.heard.from_ms), run);
        runs.dedup_by(|later, earlier| {
            let is_same = earlier.is_steady && later.is_steady && earlier.count == later.count;
            if is_same {
                let latest = if later.heard.to_ms < earlier.heard.to_ms { *earlier } else { *later };
                *earlier = Run { heard: earlier.heard.union(later.heard), ..latest };
            }
            is_same
        });
        if runs.len() > MAX_RUNS
            && let Some(place) = (1..runs.len()).min_by_key(|&i| runs[i].heard.to_ms - runs[i - 1].heard.from_ms)
        {
            let (later, earlier) = (runs.remove(place), &mut runs[place - 1]);
            let (heard, waiting_ms) = (earlier.heard.union(later.heard), earlier.waiting_ms.min(later.waiting_ms));
            *earlier = Run { heard, count: later.count, is_steady: false, waiting_ms };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each heartbeat comes in a commit of its own.
    fn windows(beats: impl IntoIterator<Item = (i64, u64, u64)>) -> Vec<(i64, i64)> {
        let mut all = Drops::default();
        for (time_ms, count, spool_age_ms) in beats {
            let mut one = Drops::default();
            one.counted(time_ms, count, spool_age_ms);
            all.absorb(&one);
        }
        assert!(all.0.len() <= MAX_RUNS);
        all.windows().map(|window| (window.from_ms, window.to_ms)).collect()
    }

    #[test]
    fn only_a_rise_is_a_loss_and_it_reaches_back_to_what_was_waiting() {
        let beats = [(0, 0, 0), (10, 0, 0), (20, 5, 0), (30, 5, 0), (40, 0, 0), (50, 0, 7), (60, 9, 0), (70, 2, 0)];
        assert_eq!(windows(beats), [(10, 20), (43, 60), (60, 70)]);
        assert_eq!(windows(beats.into_iter().rev()), windows(beats));
    }

    #[test]
    fn no_loss_is_forgotten() {
        let found = windows((0..1000).map(|n| (n * 10, n as u64 / 2, 0)));
        for to_ms in (1..500).map(|n| n * 20) {
            assert!(found.iter().any(|window| window.0 <= to_ms - 10 && to_ms <= window.1), "{to_ms}");
        }
    }
}
