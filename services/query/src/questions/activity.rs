//! Counts who was on in each stretch of time, in memory that grows with the players and not with the history.

use foldhash::HashMap;
use spoor_api::history::ActivityBucket;
use spoor_datasets::actions::Action;
use spoor_model::{PlayerId, Window};

use super::{actions::Tally, scan::Overflow};
use crate::reading::Place;

pub const MAX_BUCKETS: i64 = 5000;

/// Without a step, the first of these that gives no more than this many buckets is used.
const USUAL_BUCKETS: i64 = 360;
const USUAL_STEPS_S: [i64; 15] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 43_200];
const DAY_MS: i64 = 86_400_000;

pub struct Histogram {
    window: Window,
    step_ms: i64,
    pub buckets: Vec<ActivityBucket>,
    /// A bit for each bucket in which the player has been counted.
    counted: HashMap<PlayerId, Vec<u64>>,
}

impl Histogram {
    /// A round step that suits a window.
    pub fn usual_step_ms(window: Window) -> i64 {
        let least = (window.to_ms - window.from_ms) / USUAL_BUCKETS;
        let mut steps = USUAL_STEPS_S.iter().map(|seconds| seconds * 1000);
        steps.find(|step| *step >= least).unwrap_or((least / DAY_MS + 1) * DAY_MS)
    }

    /// Empty buckets at the multiples of `step_ms` that cover `window`, or `None` if that is too many.
    pub fn new(window: Window, step_ms: i64) -> Option<Self> {
        let numbers = window.from_ms / step_ms..=window.to_ms / step_ms;
        let bucket = |number: i64| ActivityBucket {
            from_ms: number * step_ms,
            to_ms: (number + 1) * step_ms,
            players: 0,
            player_ms: 0,
            removed: None,
        };
        (numbers.end() - numbers.start() < MAX_BUCKETS).then(|| Self {
            window,
            step_ms,
            buckets: numbers.map(bucket).collect(),
            counted: HashMap::default(),
        })
    }

    /// Notes that a player was on. What lies outside the window is left out.
    pub fn add(&mut self, player: &PlayerId, on: Window) {
        let (from_ms, to_ms) = (on.from_ms.max(self.window.from_ms), on.to_ms.min(self.window.to_ms));
        if from_ms > to_ms {
            return;
        }
        let words = self.buckets.len().div_ceil(64);
        let counted = self.counted.entry(player.clone()).or_insert_with(|| vec![0; words]);
        let place = |time_ms: i64| (time_ms / self.step_ms - self.window.from_ms / self.step_ms) as usize;
        for place in place(from_ms)..=place(to_ms) {
            let (bucket, word, bit) = (&mut self.buckets[place], &mut counted[place / 64], 1 << (place % 64));
            bucket.players += u32::from(*word & bit == 0);
            bucket.player_ms += to_ms.min(bucket.to_ms) - from_ms.max(bucket.from_ms);
            *word |= bit;
        }
    }
}

/// Counts the things of the actions that it is given as each bucket's `removed`.
pub struct Removed(pub Histogram);

impl Removed {
    pub fn new(mut histogram: Histogram) -> Self {
        histogram.buckets.iter_mut().for_each(|bucket| bucket.removed = Some(0));
        Self(histogram)
    }
}

impl Tally for Removed {
    fn add(&mut self, _: Place<'_>, time_ms: i64, action: &Action<'_>) -> Result<(), Overflow> {
        let Histogram { window, step_ms, buckets, .. } = &mut self.0;
        if window.overlaps(Window::at(time_ms)) {
            let bucket = &mut buckets[(time_ms / *step_ms - window.from_ms / *step_ms) as usize];
            *bucket.removed.get_or_insert(0) += u64::from(action.count);
        }
        Ok(())
    }
}

/// Widens a time to take in the actions that it is given.
pub struct Span(pub Option<Window>);

impl Tally for Span {
    fn add(&mut self, _: Place<'_>, time_ms: i64, _: &Action<'_>) -> Result<(), Overflow> {
        self.0 = Some(self.0.unwrap_or(Window::NEVER).union(Window::at(time_ms)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(from_ms: i64, to_ms: i64) -> Window {
        Window { from_ms, to_ms }
    }

    #[test]
    fn a_player_counts_once_in_a_bucket_and_their_time_adds_up() {
        let mut histogram = Histogram::new(window(1500, 4999), 1000).unwrap();
        for (player, on) in
            [("ada", window(0, 2100)), ("ada", window(2100, 2400)), ("bo", window(2999, 2999)), ("cy", window(0, 1499))]
        {
            histogram.add(&player.parse().unwrap(), on);
        }
        let buckets: Vec<_> = histogram.buckets.iter().map(|b| (b.from_ms, b.players, b.player_ms)).collect();
        assert_eq!(buckets, [(1000, 1, 500), (2000, 2, 400), (3000, 0, 0), (4000, 0, 0)]);
    }

    #[test]
    fn the_usual_step_is_round_and_never_gives_too_many_buckets() {
        assert_eq!(Histogram::usual_step_ms(window(0, 3_600_000)), 10_000);
        for to_ms in [0, 999, 30 * DAY_MS, spoor_model::MAX_TIME_MS] {
            assert!(Histogram::new(window(0, to_ms), Histogram::usual_step_ms(window(0, to_ms))).is_some());
        }
        assert!(Histogram::new(window(0, 5000), 1).is_none());
    }
}
