//! Tells a running game in a pipe from an old log: a game keeps its reader waiting, and a log outruns the clock.

/// How many times its normal speed a game is taken to run at most.
const FASTEST: i64 = 4;
/// The wait that shows that a pipe has run dry.
const DRY_MS: i64 = 200;
/// How much of the wait for the first rows counts. The rest may have been a slow start.
const FIRST_WAIT_MS: i64 = 500;

/// Give it each arrival of rows.
#[derive(Debug, Default)]
pub struct Backlog {
    has_ended: bool,
    /// How much more game time could have passed than has.
    spare_ms: i64,
    /// The latest game time so far, and when it arrived.
    last: Option<(i64, i64)>,
}

impl Backlog {
    /// Whether rows may be old that reach `game_ms` from the stream's start, and came after a wait of `waited_ms`.
    pub fn holds(&mut self, game_ms: i64, waited_ms: i64, now_ms: i64) -> bool {
        let (last_ms, passed_ms) = match self.last {
            None => (0, waited_ms.min(FIRST_WAIT_MS)),
            // A game goes on while the server is away.
            Some((last_ms, arrived_ms)) if self.has_ended => (last_ms, waited_ms.max(now_ms - arrived_ms)),
            Some((last_ms, _)) => (last_ms, waited_ms),
        };
        self.last = Some((game_ms.max(last_ms), now_ms));
        self.spare_ms += passed_ms * FASTEST - (game_ms - last_ms).max(0);
        self.has_ended = self.spare_ms >= if self.has_ended { 0 } else { DRY_MS * FASTEST };
        self.spare_ms = self.spare_ms.max(0);
        !self.has_ended
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn held<const N: usize>(arrivals: [(i64, i64, i64); N]) -> [bool; N] {
        let mut backlog = Backlog::default();
        arrivals.map(|(game_ms, waited_ms, now_ms)| backlog.holds(game_ms, waited_ms, now_ms))
    }

    #[test]
    fn a_log_is_old_however_late_it_comes_and_however_slow_the_server_is() {
        assert_eq!(held([(0, 2, 2)]), [true]);
        assert_eq!(held([(20_000, 60_000, 60_000), (40_000, 300, 60_300), (41_000, 0, 90_000)]), [true; 3]);
    }

    #[test]
    fn a_running_game_is_new_after_its_backlog_and_through_an_outage() {
        assert_eq!(held([(90_000, 0, 0), (95_000, 5000, 5000), (95_250, 240, 5250)]), [true, false, false]);
        assert_eq!(held([(0, 9000, 9000), (250, 0, 69_000), (60_000, 0, 69_010)]), [false; 3]);
    }
}
