//! What is known of how long players have played, so that a veteran who works in a zone is looked up only once.

use foldhash::HashMap;
use spoor_model::PlayerId;

/// Past this many, it begins again.
const MAX_PLAYERS: usize = 16_384;

/// Alerts do not wait for a query that has just failed to answer.
const PAUSE_MS: i64 = 10_000;

#[derive(Debug, Default)]
pub struct PlayTimes {
    /// Each has played at least this long.
    known: HashMap<PlayerId, i64>,
    failed_ms: Option<i64>,
}

impl PlayTimes {
    pub fn at_least(&self, player: &PlayerId) -> Option<i64> {
        self.known.get(player).copied()
    }

    pub fn may_ask(&self, now_ms: i64) -> bool {
        self.failed_ms.is_none_or(|failed_ms| !(0..PAUSE_MS).contains(&(now_ms - failed_ms)))
    }

    pub fn learn(&mut self, answers: impl Iterator<Item = (PlayerId, i64)>) {
        self.known.extend(answers);
    }

    /// Not between a question and its decision, which relies on what was known of those who were not asked about.
    pub fn make_room(&mut self) {
        if self.known.len() > MAX_PLAYERS {
            self.known.clear();
        }
    }

    pub fn failed(&mut self, now_ms: i64) {
        self.failed_ms = Some(now_ms);
    }
}
