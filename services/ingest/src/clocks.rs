//! Every sender's clock: puts a request's events on Spoor's time, and keeps the replicas' corrections the same.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use futures_util::StreamExt;
use parking_lot::Mutex;
use spoor_bus::{Bus, BusError, Key};
use spoor_events::{Checked, What};
use spoor_model::{InstanceId, Skew, Window, stable_hash};
use tokio::{
    sync::{Notify, OnceCell},
    time::sleep,
};

use crate::{
    clock::{Clock, Evidence},
    request::Head,
};

/// Past this, the clocks that need no correction are measured afresh.
const MAX_CLOCKS: usize = 16_384;
/// A change is heard of at once. This only makes up for a message that a cluster has lost, or a write that failed.
const POLL: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(crate) struct Clocks {
    /// By a hash of the instance's id.
    clocks: Mutex<HashMap<u64, Clock>>,
    changed: Notify,
    loaded: OnceCell<()>,
}

fn hash(name: &str) -> u64 {
    stable_hash(&[name.as_bytes()])
}

impl Clocks {
    /// Corrects the times that a live request's sender gave. Returns what is known of each instance's clock.
    pub fn correct(&self, head: &Head, instances: &[InstanceId], events: &mut [Checked<'_>]) -> Vec<Option<Skew>> {
        // A request that is about to be refused must not set another server's clock.
        let is_refused = head.allowed.as_ref().is_some_and(|allowed| instances.iter().any(|id| !allowed.contains(id)));
        if head.header.backfill.is_some() || is_refused {
            return vec![None; instances.len()];
        }
        let keys = Vec::from_iter(instances.iter().map(|instance| hash(instance.as_str())));
        let followed: Vec<_> = {
            let clocks = self.clocks.lock();
            keys.iter().map(|key| clocks.get(key).and_then(Clock::follows)).collect()
        };
        let evidence = gather(head, &followed, events);

        let mut clocks = self.clocks.lock();
        let judge = |(key, evidence)| {
            if clocks.len() >= MAX_CLOCKS {
                clocks.retain(|_, clock| clock.correction.ahead_ms != 0);
                if clocks.len() >= MAX_CLOCKS / 2 {
                    clocks.clear();
                }
            }
            let clock = clocks.entry(key).or_default();
            let (before, ruling) = (clock.correction, clock.judge(evidence));
            if clock.correction != before {
                self.changed.notify_one();
            }
            ruling
        };
        let rulings: Vec<_> = keys.into_iter().zip(&evidence).map(judge).collect();
        drop(clocks);
        for event in events.iter_mut().filter(|event| event.dated) {
            event.time_ms = rulings[event.instance].date(event.time_ms);
        }
        rulings.iter().map(|ruling| ruling.skew).collect()
    }

    /// Waits until the corrections from before this replica's start are known.
    pub async fn load(&self, bus: &Bus) -> Result<(), BusError> {
        self.loaded.get_or_try_init(|| self.share(bus)).await.copied()
    }

    /// Never returns.
    pub async fn keep_sharing(self: Arc<Self>, bus: Bus) {
        let mut changes = bus.key_cues([Key::Corrections], POLL).await;
        loop {
            let shared = self.share(&bus).await;
            match &shared {
                Ok(()) => _ = self.loaded.set(()),
                Err(error) => tracing::debug!(%error, "cannot share the corrections of clocks yet"),
            }
            tokio::select! {
                () = self.changed.notified() => {}
                _ = changes.next() => {}
                () = sleep(POLL), if shared.is_err() => {}
            }
        }
    }

    async fn share(&self, bus: &Bus) -> Result<(), BusError> {
        let decided = |(key, clock): (&u64, &Clock)| Some((*key, clock.correction)).filter(|it| it.1.decided_ms > 0);
        let own = self.clocks.lock().iter().filter_map(decided).collect();
        let all = bus.share_corrections(own).await?;
        let mut clocks = self.clocks.lock();
        for (key, correction) in all {
            let known = &mut clocks.entry(key).or_default().correction;
            *known = correction.max(*known);
        }
        Ok(())
    }
}

/// What the request shows of each instance, whose clock follows the player in `followed`.
fn gather(head: &Head, followed: &[Option<u64>], events: &[Checked<'_>]) -> Vec<Evidence> {
    let producer = head.header.retry.as_ref().map(|retry| hash(retry.producer.as_str()));
    let (arrival_ms, stated_ms) = (head.header.accepted_ms, head.clock_ahead_ms);
    let mut all = vec![Evidence { arrival_ms, stated_ms, producer, ..Evidence::default() }; followed.len()];
    for event in events.iter().filter(|event| event.dated) {
        let evidence = &mut all[event.instance];
        match &event.what {
            What::Position { .. } if evidence.has_followed => {}
            What::Position { player, .. } => {
                let player = hash(player);
                evidence.player.get_or_insert(player);
                evidence.has_followed = followed[event.instance].is_none_or(|followed| followed == player);
            }
            What::Heartbeat(heartbeat) => evidence.spool_age_ms = heartbeat.spool_age_ms,
            _ => continue,
        }
        let moment = Window::at(event.time_ms);
        evidence.span = Some(evidence.span.map_or(moment, |span| span.union(moment)));
    }
    all
}
