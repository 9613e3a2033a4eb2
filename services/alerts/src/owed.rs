//! Which stored alerts an earlier owner may have left undelivered, and when to ask query for them.
//!
//! A checkpoint lists them by id. If it is lost, or messages after it are, then all alerts since are in doubt. Those are
//! sent again, since a second message is better than none.

use foldhash::HashMap;
use spoor_bus::AlertsCheckpoint;
use spoor_zones::{AlertId, LATE_MS};

use crate::{delivery::GIVE_UP_AFTER, privacy::Fired};

const GIVE_UP_MS: i64 = GIVE_UP_AFTER.as_millis() as i64;

/// Alerts are stored by the time of their events, and a spool may hold those back for a week.
const LATEST_SPOOL_MS: i64 = 8 * 86_400_000;

/// A checkpoint lists this many, which fit a message twice. The others are left in doubt.
const MAX_LISTED: usize = 8192;

/// The pause after an answer that is not whole doubles from the first to the second.
const PAUSES_MS: (i64, i64) = (500, 300_000);

/// An alert that no webhook has taken yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Undelivered {
    pub time_ms: i64,
    pub accepted_ms: i64,
}

#[derive(Debug)]
pub struct Owed {
    /// With their times.
    listed: HashMap<AlertId, i64>,
    doubtful_since_ms: Option<i64>,
    /// Present until query has given them all.
    search: Option<Search>,
}

#[derive(Debug, Clone, Copy)]
struct Search {
    began_ms: i64,
    next_ms: i64,
}

impl Owed {
    pub fn new(checkpoint: Option<&AlertsCheckpoint>, now_ms: i64) -> Self {
        let listed = checkpoint.into_iter().flat_map(|it| &it.undelivered);
        let listed = listed.filter_map(|(id, time_ms)| Some((AlertId::try_from(id.clone()).ok()?, *time_ms))).collect();
        let mut owed =
            Self { listed, doubtful_since_ms: None, search: Some(Search { began_ms: now_ms, next_ms: now_ms }) };
        if let Some(since_ms) = checkpoint.map_or(Some(0), |it| it.doubtful_since_ms) {
            owed.doubt(since_ms, now_ms);
        }
        owed
    }

    /// What fired since then may never have reached `delivery`.
    pub fn doubt(&mut self, since_ms: i64, now_ms: i64) {
        let known = self.doubtful_since_ms.filter(|_| self.search.is_some());
        self.doubtful_since_ms = Some(known.map_or(since_ms, |known| known.min(since_ms)).max(now_ms - GIVE_UP_MS));
        self.search = Some(Search { began_ms: now_ms, next_ms: now_ms });
    }

    /// Whether a stored alert is one of them.
    pub fn claim(&mut self, Fired { alert, accepted_ms }: &Fired) -> bool {
        let is_doubtful = self.doubtful_since_ms.is_some_and(|since_ms| accepted_ms + 2 * LATE_MS >= since_ms);
        self.listed.remove(&alert.id).is_some() || is_doubtful
    }

    pub fn is_due(&self, now_ms: i64) -> bool {
        self.search.is_some_and(|search| now_ms >= search.next_ms)
    }

    /// None of them is older.
    pub fn earliest_ms(&self) -> Option<i64> {
        self.listed.values().copied().chain(self.doubtful_since_ms.map(|since_ms| since_ms - LATEST_SPOOL_MS)).min()
    }

    /// Query has given its last page, or has failed. Even if nothing is owed, what it left out may hold cooldowns.
    pub fn searched(&mut self, is_whole: bool, now_ms: i64) {
        self.search = self.search.filter(|search| !is_whole && now_ms - search.began_ms < GIVE_UP_MS);
        if let Some(search) = &mut self.search {
            search.next_ms = now_ms + (now_ms - search.began_ms).clamp(PAUSES_MS.0, PAUSES_MS.1);
        }
    }

    /// Puts those that have yet to be found into a checkpoint, with those that are `waiting` for their webhooks.
    pub fn hand_on(&self, waiting: &[(AlertId, Undelivered)], checkpoint: &mut AlertsCheckpoint) {
        let is_open = self.search.is_some();
        let unfound = self.listed.iter().filter(|_| is_open).map(|(id, time_ms)| (*id, *time_ms));
        let mut all = Vec::from_iter(unfound.chain(waiting.iter().map(|(id, it)| (*id, it.time_ms))));
        all.sort_by_key(|(id, time_ms)| (*time_ms, *id));
        let unlisted_since_ms = all.get(MAX_LISTED).map(|(_, time_ms)| *time_ms);
        checkpoint.undelivered = all.iter().take(MAX_LISTED).map(|(id, time_ms)| (id.to_string(), *time_ms)).collect();
        checkpoint.doubtful_since_ms =
            self.doubtful_since_ms.filter(|_| is_open).into_iter().chain(unlisted_since_ms).min();
    }
}
