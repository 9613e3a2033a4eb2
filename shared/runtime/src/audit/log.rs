//! The entries that a process has yet to hand to NATS.
//!
//! An answer waits for its entry. While NATS takes none, entries wait here and requests go on, since history stays
//! readable and a token can be revoked during an outage. Once too many wait, requests are refused instead.

use std::{
    collections::VecDeque,
    fmt::Display,
    hash::{BuildHasher, RandomState},
    sync::{Arc, OnceLock},
    time::Duration,
};

use metrics::{counter, describe_counter, describe_gauge, gauge};
use parking_lot::Mutex;
use spoor_datasets::audit::Draft;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout, timeout_at},
};

use super::{
    folding::Folds,
    request::{Visit, is_reading},
};
use crate::{Access, Problem, Secret};

/// How long repeats gather before they get their entry.
const PERIOD: Duration = Duration::from_secs(600);

/// How long an answer waits for a NATS that neither takes its entry nor fails.
const PATIENCE: Duration = Duration::from_secs(2);

/// Lookups are refused once this many entries wait, and changes at twice as many.
const MOST_WAITING: usize = 10_000;

/// What is published together.
const BATCH: usize = 256;

const WAITING: &str = "spoor_audit_waiting_entries";
const REFUSED: &str = "spoor_audit_refused_requests_total";

/// A process's end of the audit log. Clones share it.
#[derive(Clone, Default)]
pub struct AuditLog(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// Set when recording begins.
    secrets: OnceLock<Vec<Secret>>,
    queue: Mutex<Queue>,
    has_news: Notify,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Queue {
    folds: Folds,
    period_end: Option<Instant>,
    waiting: VecDeque<Draft>,
    /// How many entries there have been.
    count: u64,
    nonces: RandomState,
    is_failing: bool,
    is_closed: bool,
}

#[derive(Default)]
struct Progress {
    written: u64,
    is_failing: bool,
}

impl AuditLog {
    /// Starts recording. Without a secret nobody has a name and everyone sees everything, so only changes are recorded.
    pub fn begin(&self, access: &Access) {
        self.0.secrets.get_or_init(|| access.secrets.clone());
        describe_gauge!(WAITING, "Entries of the audit log that NATS has yet to take.");
        describe_counter!(REFUSED, "Requests that were refused because too many entries of the audit log wait.");
        gauge!(WAITING).set(0);
        counter!(REFUSED).increment(0);
    }

    /// Ends recording, once no request is left. What waits is still written.
    pub fn close(&self) {
        let mut queue = self.0.queue.lock();
        queue.end_period();
        queue.is_closed = true;
        self.0.has_news.notify_one();
    }

    pub(super) fn records(&self, method: &str) -> bool {
        self.0.secrets.get().is_some_and(|secrets| !(secrets.is_empty() && is_reading(method)))
    }

    fn secrets(&self) -> &[Secret] {
        self.0.secrets.get().map_or(&[], Vec::as_slice)
    }

    /// Whether entries are held up, so that the stored log lacks them.
    pub fn is_behind(&self) -> bool {
        self.0.queue.lock().is_failing
    }

    /// Call it before doing what a request asks. It refuses one that could not be recorded.
    pub(super) fn check_room(&self, method: &str) -> Result<(), Problem> {
        let room = if is_reading(method) { MOST_WAITING } else { 2 * MOST_WAITING };
        if self.0.queue.lock().waiting.len() < room || !self.records(method) {
            return Ok(());
        }
        counter!(REFUSED).increment(1);
        Err(Problem::unavailable("the audit log cannot be written, so nothing was done; check that NATS takes events"))
    }

    /// Records a request with the status of its answer. It returns when the answer may go out.
    pub(super) async fn record(&self, visit: &Visit, status: u16) {
        if !self.records(visit.method) {
            return;
        }
        let is_change = !is_reading(visit.method) && status < 400;
        let is_stranger = visit.caller.as_ref().is_none_or(|claims| claims.share.is_some());
        let is_limited = !is_change && (is_stranger || [401, 403, 429].contains(&status));
        let drafts = visit.drafts(status, self.secrets());
        let awaited = {
            let mut queue = self.0.queue.lock();
            let before = queue.count;
            for draft in drafts {
                let due = if is_change { vec![draft] } else { queue.folds.admit(draft, is_limited) };
                queue.add(due);
            }
            (queue.count > before).then_some(queue.count)
        };
        let Some(awaited) = awaited else { return };
        self.0.has_news.notify_one();
        let mut progress = self.0.progress.subscribe();
        let _ = timeout(PATIENCE, progress.wait_for(|it| it.written >= awaited || it.is_failing)).await;
    }

    /// Does and records what the middleware cannot see, such as a socket's message. `status` stands for success.
    pub async fn recording<T>(
        &self,
        visit: &Visit,
        status: u16,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        self.check_room(visit.method)?;
        let outcome = work.await;
        self.record(visit, outcome.as_ref().map_or_else(|problem| problem.status.as_u16(), |_| status)).await;
        outcome
    }

    /// The oldest entries, as soon as there are any. `None` once the log is closed and none is left. They stay until
    /// they are [written](Self::written).
    pub async fn waiting(&self) -> Option<Vec<Draft>> {
        loop {
            let period_end = {
                let (mut queue, now) = (self.0.queue.lock(), Instant::now());
                if queue.period_end.take_if(|end| *end <= now).is_some() {
                    queue.end_period();
                }
                if !queue.waiting.is_empty() {
                    return Some(queue.waiting.iter().take(BATCH).cloned().collect());
                } else if queue.is_closed {
                    return None;
                }
                *queue.period_end.get_or_insert(now + PERIOD)
            };
            let _ = timeout_at(period_end, self.0.has_news.notified()).await;
        }
    }

    /// NATS has so many of the oldest entries.
    pub fn written(&self, count: usize) {
        let mut queue = self.0.queue.lock();
        queue.waiting.drain(..count);
        gauge!(WAITING).set(queue.waiting.len() as f64);
        if std::mem::take(&mut queue.is_failing) {
            tracing::info!("the audit log is being written again");
        }
        self.0.progress.send_modify(|it| *it = Progress { written: it.written + count as u64, is_failing: false });
    }

    /// NATS has not taken them. A process that is stopping gives them up.
    pub fn failed(&self, error: impl Display) {
        let mut queue = self.0.queue.lock();
        if !std::mem::replace(&mut queue.is_failing, true) {
            tracing::warn!(%error, "cannot write the audit log; its entries wait in memory");
            queue.waiting.iter().for_each(log_held_up);
        }
        if queue.is_closed {
            let entries = std::mem::take(&mut queue.waiting).len();
            tracing::error!(%error, entries, "stopping with audit entries that only this log has");
        }
        self.0.progress.send_modify(|it| it.is_failing = true);
    }
}

impl Queue {
    fn add(&mut self, drafts: Vec<Draft>) {
        for mut draft in drafts {
            self.count += 1;
            draft.entry.nonce = self.nonces.hash_one(self.count) >> 32;
            if self.is_failing {
                log_held_up(&draft);
            }
            self.waiting.push_back(draft);
            gauge!(WAITING).set(self.waiting.len() as f64);
        }
    }

    fn end_period(&mut self) {
        let due = self.folds.end_period();
        self.add(due);
    }
}

/// The process may end before the outage does. An erasure cannot reach its log, so that gets no player's name.
fn log_held_up(draft: &Draft) {
    tracing::warn!(time_ms = draft.time_ms, entry = %serde_json::json!(draft.entry), "an audit entry is held up");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_outage_keeps_every_entry_in_order_and_refuses_lookups_before_changes() {
        let log = AuditLog::default();
        log.0.secrets.get_or_init(|| vec![Secret::new("a secret of some length").unwrap()]);
        log.failed("NATS is away");
        let mut count = 0;
        for method in ["GET", "PUT"] {
            assert!(log.check_room("PUT").is_ok());
            while log.check_room(method).is_ok() {
                log.record(&Visit { time_ms: count, method: "PUT", ..Visit::default() }, 200).await;
                count += 1;
            }
        }
        assert_eq!(count as usize, 2 * MOST_WAITING);

        log.close();
        let mut times = Vec::new();
        while let Some(drafts) = log.waiting().await {
            times.extend(drafts.iter().map(|draft| draft.time_ms));
            log.written(drafts.len());
        }
        assert!(times.into_iter().eq(0..count) && log.check_room("GET").is_ok() && !log.is_behind());
    }
}
