//! Puts requests' batches on the bus. Those that meet on their way to a partition share one message, and so one synced
//! write: because the write before is still under way, or because a busy cluster's small requests wait for each other.

use std::{iter, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use spoor_bus::{Bus, BusError, Parts};
use spoor_model::{InstanceId, Partition};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};

use crate::{budget::Share, crowding::Crowding};

/// A larger batch is worth a write of its own, and never waits for company. This is about 200 players' positions.
const SMALL_BYTES: usize = 8 << 10;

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

    /// Returns once all of a request is durable. `instance` is one that it speaks for.
    pub async fn publish(
        &self,
        instance: &InstanceId,
        parts: Vec<(Partition, Parts)>,
        share: &Arc<Share>,
    ) -> Result<(), BusError> {
        let small = parts.iter().all(|(_, parts)| parts.shareable_bytes().is_some_and(|bytes| bytes <= SMALL_BYTES));
        let due = if small && !self.window.is_zero() { self.due(instance) } else { Instant::now() };
        let publishing = parts.into_iter().map(async |(partition, parts)| {
            if self.window.is_zero() || parts.shareable_bytes().is_none() {
                return self.bus.publish(partition, parts).await;
            }
            let (outcome, receiver) = oneshot::channel();
            _ = self.queues[partition.index()].send(Waiting { parts, due, outcome, _share: Arc::clone(share) });
            receiver.await.unwrap_or_else(|_| Err(BusError::Unavailable("ingest is stopping".into())))
        });
        try_join_all(publishing).await.map(drop)
    }

    /// Now, or the end of the current window. All partitions have the same, so NATS and its readers wake once.
    fn due(&self, instance: &InstanceId) -> Instant {
        let mut crowding = self.crowding.lock();
        let (now, window) = (Instant::now(), self.window.as_nanos());
        let elapsed = (now - self.started).as_nanos();
        let waits = crowding.should_wait(instance, (elapsed / window) as u64);
        if waits { now + Duration::from_nanos((window - elapsed % window) as u64) } else { now }
    }
}

/// Writes a partition's batches in the order of their arrival, whenever any of them is due.
async fn serve(bus: Bus, partition: Partition, mut arrivals: mpsc::UnboundedReceiver<Waiting>) {
    let mut queue = Vec::new();
    while !queue.is_empty() || arrivals.recv_many(&mut queue, usize::MAX).await > 0 {
        if let Some(due) = queue.iter().map(|waiting| waiting.due).min().filter(|due| *due > Instant::now())
            && let Ok(1..) = timeout_at(due, arrivals.recv_many(&mut queue, usize::MAX)).await
        {
            // A newcomer may be due sooner.
            continue;
        }
        queue.extend(iter::from_fn(|| arrivals.try_recv().ok()));
        let (bundle, mut answered) = Parts::bundle(queue.iter().map(|waiting| &waiting.parts));
        let outcome = bus.publish(partition, bundle).await;
        if outcome.is_err() {
            // The others would only wait as long again for the same answer.
            queue.extend(iter::from_fn(|| arrivals.try_recv().ok()));
            answered = queue.len();
        }
        queue.drain(..answered).for_each(|waiting| _ = waiting.outcome.send(outcome.clone()));
    }
}
