//! What waits for one webhook, and when it may next be asked.

use std::{collections::VecDeque, time::Duration};

use ring::digest::{SHA256, digest};
use spoor_runtime::pause_after;
use spoor_zones::{Alert, Format, Webhook};
use url::Url;

use super::answer::Outcome;

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// After a message to Discord, further alerts gather for a pause that doubles while they keep coming.
const FIRST_PAUSE_MS: i64 = 1000;
const LONGEST_PAUSE_MS: i64 = 20_000;
/// This long after a pause has ended, the next is the first again.
const QUIET_MS: i64 = 10_000;
/// One failure is worth telling of once an alert has waited this long.
const OVERDUE_MS: i64 = 60_000;

/// Stands for a webhook where its URL may not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WebhookId(pub u64);

impl WebhookId {
    pub fn of(webhook: &Webhook) -> Self {
        let digest = digest(&SHA256, format!("{} {}", webhook.format().as_str(), webhook.url()).as_bytes());
        Self(digest.as_ref()[..8].iter().fold(0, |id, byte| id << 8 | u64::from(*byte)))
    }
}

#[derive(Debug)]
pub struct Waiting {
    pub alert: Alert,
    pub since_ms: i64,
}

/// It has no `Debug`, since its origin is a part of the URL.
pub struct Lane {
    pub webhook: Webhook,
    pub origin: String,
    pub queue: VecDeque<Waiting>,
    /// Those of the request that is on its way. There is one at a time.
    pub sent: Vec<Waiting>,
    /// How many requests in a row have failed, and how the latest did.
    failed: Option<(usize, Outcome)>,
    /// The ends of our own backoff, of the wait that the webhook has asked for, and of the pause.
    retry_ms: i64,
    limited_ms: i64,
    paused_ms: i64,
    pause_ms: i64,
}

impl Lane {
    pub fn new(webhook: Webhook) -> Self {
        let origin = Url::parse(webhook.url()).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let (queue, sent) = Default::default();
        Self { webhook, origin, queue, sent, failed: None, retry_ms: 0, limited_ms: 0, paused_ms: 0, pause_ms: 0 }
    }

    /// When its next request may go, if it has one.
    pub fn due_ms(&self) -> Option<i64> {
        let is_ready = self.sent.is_empty() && !self.queue.is_empty();
        is_ready.then(|| self.retry_ms.max(self.limited_ms).max(self.paused_ms))
    }

    /// A message goes now. If it `is_full`, the rest has nothing to gain by waiting.
    pub fn pause(&mut self, is_full: bool, now_ms: i64) {
        if self.webhook.format() == Format::Discord && !is_full && self.failed.is_none() {
            let doubled_ms = if now_ms < self.paused_ms + QUIET_MS { self.pause_ms * 2 } else { 0 };
            self.pause_ms = doubled_ms.clamp(FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
            self.paused_ms = now_ms + self.pause_ms;
        }
    }

    pub fn answered(&mut self, outcome: Outcome, now_ms: i64) {
        if let Outcome::Answered(answer) = outcome {
            self.limited_ms = self.limited_ms.max(now_ms + answer.wait_ms);
        }
        let failures = self.failed.map_or(0, |(failures, _)| failures) + 1;
        self.failed = (!outcome.is_delivered()).then_some((failures, outcome));
        // The first three pauses are too short for a server that is not ours.
        let backoff = self.failed.map(|_| pause_after(failures + 3, LONGEST_BACKOFF)).unwrap_or_default();
        self.retry_ms = now_ms + backoff.as_millis() as i64;
    }

    /// Ends its backoff. A wait that the webhook has asked for still holds.
    pub fn forgive(&mut self) {
        (self.failed, self.retry_ms) = (None, 0);
    }

    pub fn has_failed(&self) -> bool {
        self.failed.is_some()
    }

    /// Why its alerts do not get through, unless that may be a slip of the moment.
    pub fn trouble(&self, now_ms: i64) -> Option<Outcome> {
        let (failures, outcome) = self.failed?;
        let next = self.sent.first().or(self.queue.front())?;
        (failures > 1 || now_ms - next.since_ms > OVERDUE_MS).then_some(outcome)
    }

    /// Whether a new one would do the same.
    pub fn is_spent(&self, now_ms: i64) -> bool {
        let remembered_ms = self.retry_ms.max(self.limited_ms).max(self.paused_ms) + QUIET_MS;
        self.queue.is_empty() && self.sent.is_empty() && now_ms >= remembered_ms
    }
}
