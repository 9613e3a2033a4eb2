//! Puts requests' batches on the bus. Those that meet on their way to a partition share one message, and so one synced
//! write: because the write before is still under way, or because a busy cluster's requests wait for each other.
//!
//! Joint requests aim at a beat that all hosts share, so that a partition is written once for each round of the games.

use std::{
    iter,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use spoor_bus::{Bus, BusError, Parts};
use spoor_model::{InstanceId, Partition};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};

use crate::{
    beat::Beat,
    budget::Share,
    crowding::{Company, Crowding, Wait},
};

/// A plain request with a larger batch is a *bulk* one. This is about 200 players' positions.
const SMALL_BYTES: usize = 8 << 10;
/// A larger batch is worth a write of its own, and never waits for company.
const LARGE_BYTES: usize = 64 << 10;

pub(crate) struct Publisher {
    bus: Bus,
    window: Duration,
    started: Instant,
    crowding: Mutex<Crowding>,
    /// By partition. Each has a task of its own, since the producer who came first may hang up on the others.
    queues: Vec<mpsc::UnboundedSender<Waiting>>,
}

struct Waiting {
    parts: Parts,
    due: Instant,
    /// It goes sooner if its [`Company`] is complete.
    is_bulk: bool,
    outcome: oneshot::Sender<Result<(), BusError>>,
    /// It stays charged to the memory budget even if its producer hangs up.
    _share: Arc<Share>,
}

impl Publisher {
    /// With a `window` of zero, every batch is a message of its own.
    pub fn new(bus: Bus, window: Duration) -> Self {
        let crowding = Mutex::new(Crowding::new(bus.partition_count()));
        let queues = Vec::from_iter(bus.partitions().map(|partition| {
            let (queue, arrivals) = mpsc::unbounded_channel();
            tokio::spawn(serve(bus.clone(), partition, arrivals));
            queue
        }));
        Self { bus, window, started: Instant::now(), crowding, queues }
    }

    /// Returns once all of a request is durable. `instance` is one that it speaks for. Unless it is large, it waits until
    /// `due`, or without that for as long as pays.
    pub async fn publish(
        &self,
        instance: &InstanceId,
        parts: Vec<(Partition, Parts)>,
        due: Option<Instant>,
        share: &Arc<Share>,
    ) -> Result<(), BusError> {
        let bytes = parts.iter().map(|(_, parts)| parts.shareable_bytes().unwrap_or(usize::MAX)).max().unwrap_or(0);
        let (due, is_bulk) = match due {
            _ if bytes > LARGE_BYTES || self.window.is_zero() => (Instant::now(), false),
            Some(due) => (due, false),
            None if bytes <= SMALL_BYTES => (self.due(instance), false),
            None => (Instant::now() + self.window / 2, true),
        };
        let publishing = parts.into_iter().map(async |(partition, parts)| {
            if self.window.is_zero() || parts.shareable_bytes().is_none() {
                return self.bus.publish(partition, parts).await;
            }
            let (outcome, receiver) = oneshot::channel();
            _ = self.queues[partition.index()].send(Waiting {
                parts,
                due,
                is_bulk,
                outcome,
                _share: Arc::clone(share),
            });
            receiver.await.unwrap_or_else(|_| Err(BusError::Unavailable("ingest is stopping".into())))
        });
        try_join_all(publishing).await.map(drop)
    }

    /// When to write a joint request that arrives now, and the milliseconds after which another should have arrived.
    pub fn on_beat(&self) -> (Instant, u64) {
        let beat = Beat::at(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), self.window);
        (Instant::now() + beat.wait, beat.next.as_millis() as u64)
    }

    /// Now, or the end of the current window or its half. All partitions have the same, so NATS and its readers wake once.
    fn due(&self, instance: &InstanceId) -> Instant {
        let mut crowding = self.crowding.lock();
        let (now, window) = (Instant::now(), self.window.as_nanos());
        let elapsed = (now - self.started).as_nanos();
        let step = match crowding.wait(instance, (elapsed / window) as u64) {
            Wait::Not => return now,
            Wait::Window => window,
            Wait::Half => window.div_ceil(2),
        };
        now + Duration::from_nanos((step - elapsed % step) as u64)
    }
}

/// Writes a partition's batches in the order of their arrival, whenever any of them is due.
async fn serve(bus: Bus, partition: Partition, mut arrivals: mpsc::UnboundedReceiver<Waiting>) {
    let (mut queue, mut company) = (Vec::new(), Company::default());
    let bulk = |queue: &[Waiting]| queue.iter().filter(|waiting| waiting.is_bulk).count();
    while !queue.is_empty() || arrivals.recv_many(&mut queue, usize::MAX).await > 0 {
        if let Some(due) = queue.iter().map(|waiting| waiting.due).min().filter(|due| *due > Instant::now())
            && !company.is_complete(bulk(&queue))
            && let Ok(1..) = timeout_at(due, arrivals.recv_many(&mut queue, usize::MAX)).await
        {
            // A newcomer may be due sooner.
            continue;
        }
        queue.extend(iter::from_fn(|| arrivals.try_recv().ok()));
        let (bundle, mut answered) = Parts::bundle(queue.iter().map(|waiting| &waiting.parts));
        let outcome = bus.publish(partition, bundle).await;
        queue.extend(iter::from_fn(|| arrivals.try_recv().ok()));
        company.met(bulk(&queue));
        if outcome.is_err() {
            // The others would only wait as long again for the same answer.
            answered = queue.len();
        }
        queue.drain(..answered).for_each(|waiting| _ = waiting.outcome.send(outcome.clone()));
    }
}
