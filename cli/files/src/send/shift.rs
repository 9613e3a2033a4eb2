//! How far the times of a file's rows on one instance are moved, to meet the same play on the server.

use super::trail::{BLUR_MS, Pin, SLACK_MS};

/// The server corrects a live sender's clock by up to this.
pub const MAX_SKEW_MS: i64 = 65 * 60_000;
const HALF_HOUR_MS: i64 = 30 * 60_000;

/// It changes evenly from pin to pin, since a game may be paused or slow, and its ticks do not tell.
#[derive(Debug, Clone, Default)]
pub struct Shift {
    pins: Vec<Pin>,
}

impl Shift {
    /// For times that are guessed. Of matches that contradict each other, the one nearest to the guess holds.
    pub fn of_guess(mut matches: Vec<[Pin; 2]>) -> Self {
        matches.sort_by_key(|[first, _]| first.lag_ms.abs());
        let mut shift = Self::default();
        for pins in matches {
            let mut trial = shift.clone();
            if pins.into_iter().all(|pin| trial.pin(pin)) {
                shift = trial;
            }
        }
        shift
    }

    /// For a file's own times, which only a wrong clock moves. Whole half hours are a zone that is being put right.
    pub fn of_clock(matches: &[[Pin; 2]]) -> Self {
        let nearest = matches.iter().flatten().min_by_key(|pin| pin.lag_ms.abs());
        let is_skew = |pin: &&Pin| {
            let lag_ms = pin.lag_ms.abs();
            (SLACK_MS..=MAX_SKEW_MS).contains(&lag_ms) && (lag_ms + 2 * BLUR_MS) % HALF_HOUR_MS > 4 * BLUR_MS
        };
        Self { pins: Vec::from_iter(nearest.filter(is_skew).copied()) }
    }

    /// Fails if time would have to run backwards.
    fn pin(&mut self, Pin { time_ms, lag_ms }: Pin) -> bool {
        let next = self.pins.partition_point(|pin| pin.time_ms < time_ms);
        let expected_ms = self.moved(time_ms) - time_ms;
        let is_expected = (lag_ms - expected_ms).abs() <= BLUR_MS;
        let target = |pin: &Pin| pin.time_ms + pin.lag_ms;
        let fits = self.pins[..next].last().is_none_or(|pin| target(pin) < time_ms + lag_ms)
            && self.pins.get(next).is_none_or(|pin| pin.time_ms > time_ms && target(pin) > time_ms + lag_ms);
        if is_expected || fits {
            self.pins.insert(next, Pin { time_ms, lag_ms: if is_expected { expected_ms } else { lag_ms } });
        }
        is_expected || fits
    }

    /// The time at which a row is sent.
    pub fn moved(&self, time_ms: i64) -> i64 {
        let next = self.pins.partition_point(|pin| pin.time_ms < time_ms);
        time_ms
            + match (self.pins[..next].last(), self.pins.get(next)) {
                (Some(before), Some(after)) => {
                    let share = (time_ms - before.time_ms) as f64 / (after.time_ms - before.time_ms) as f64;
                    before.lag_ms + ((after.lag_ms - before.lag_ms) as f64 * share).round() as i64
                }
                (before, after) => before.or(after).map_or(0, |pin| pin.lag_ms),
            }
    }

    /// The furthest that it moves a row, if it moves any.
    pub fn most_ms(&self) -> Option<i64> {
        self.pins.iter().map(|pin| pin.lag_ms).filter(|lag_ms| *lag_ms != 0).max_by_key(|lag_ms| lag_ms.abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(from_ms: i64, to_ms: i64, lag_ms: i64) -> [Pin; 2] {
        [from_ms, to_ms].map(|time_ms| Pin { time_ms, lag_ms })
    }

    #[test]
    fn a_guess_follows_a_pause_and_not_a_second_copy() {
        let matches = vec![matched(0, 10_000, -90_000), matched(20_000, 30_000, -30_000), matched(0, 40_000, -900_000)];
        let shift = Shift::of_guess(matches);
        assert_eq!([-1000, 5000, 25_000, 50_000].map(|it| shift.moved(it)), [-91_000, -85_000, -5000, 20_000]);
        assert_eq!(Shift::of_guess(vec![matched(0, 10_000, 3), matched(0, 9000, 60_000)]).most_ms(), None);
    }

    #[test]
    fn a_files_own_times_move_only_as_far_as_a_wrong_clock_explains() {
        let moved = |lag_ms| Shift::of_clock(&[matched(0, 9000, lag_ms)]).most_ms();
        assert_eq!([90_000, -600_000].map(moved), [Some(90_000), Some(-600_000)]);
        assert_eq!([5000, 1_799_900, -3_600_000, 4_000_000].map(moved), [None; 4]);
        assert_eq!(Shift::of_clock(&[matched(0, 9000, 90_000), matched(0, 9000, 0)]).most_ms(), None);
    }
}
