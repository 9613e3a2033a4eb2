//! Shares the webhooks that are given up through NATS, so that they stay so through restarts and handovers, and a trial
//! by one replica revives them for all. The list holds only digests.

use std::{collections::BTreeMap, time::Duration};

use futures_util::StreamExt;
use parking_lot::Mutex;
use spoor_bus::{Bus, BusError, Key};
use tokio::{sync::Notify, time::sleep};

use super::lane::WebhookId;

/// Past this, those that were given up first are forgotten, and get one more request.
const MAX_LISTED: usize = 10_000;
/// For a cluster of NATS, which can lose the news of a change.
const POLL: Duration = Duration::from_secs(60);
const AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct GivenUp {
    /// What NATS has not been told yet: whether each is given up.
    changes: Mutex<BTreeMap<WebhookId, bool>>,
    changed: Notify,
}

impl GivenUp {
    pub fn set(&self, id: WebhookId, is_given_up: bool) {
        self.changes.lock().insert(id, is_given_up);
        self.changed.notify_one();
    }

    /// Whether it is given up, if the list does not say so yet.
    pub fn unlisted(&self, id: WebhookId) -> Option<bool> {
        self.changes.lock().get(&id).copied()
    }

    /// Gives the list to `adopt` whenever it may have changed. It never returns.
    pub async fn follow(&self, bus: &Bus, adopt: impl Fn(&[u64])) {
        let (mut cues, mut list) = (bus.key_cues([Key::GivenUpWebhooks], POLL).await, Vec::new());
        loop {
            if self.exchange(bus, &mut list).await.is_err() {
                sleep(AFTER_FAILURE).await;
                continue;
            }
            adopt(&list);
            tokio::select! {
                _ = cues.next() => {}
                () = self.changed.notified() => {}
            }
        }
    }

    /// If NATS has lost the list, it gets the one that was `known`.
    async fn exchange(&self, bus: &Bus, known: &mut Vec<u64>) -> Result<(), BusError> {
        let (board, changes) = (bus.board(), self.changes.lock().clone());
        let read = board.read::<Vec<u64>>(Key::GivenUpWebhooks).await?;
        let mut list = read.value.clone().unwrap_or_else(|| known.clone());
        list.retain(|id| !changes.contains_key(&WebhookId(*id)));
        list.extend(changes.iter().filter(|(_, is_given_up)| **is_given_up).map(|(id, _)| id.0));
        list.drain(..list.len().saturating_sub(MAX_LISTED));
        if list != read.value.unwrap_or_default() {
            board.write(Key::GivenUpWebhooks, read.revision, &list).await?;
        }
        self.changes.lock().retain(|id, is_given_up| changes.get(id) != Some(is_given_up));
        *known = list;
        Ok(())
    }
}
