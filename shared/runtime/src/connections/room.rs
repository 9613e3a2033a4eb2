//! How many connections a process holds, and which of them makes way for a newcomer.

use std::{collections::HashMap, net::IpAddr, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};

use super::{
    anonymous::{Anonymous, Rationing},
    meters::Meters,
    watch::{Timeouts, Wait, Watch},
};

/// Bounds the memory of buffers where files are plenty. WebSockets do not count, since their routes limit them.
const MAX_HTTP_CONNECTIONS: usize = 8192;
/// How often a newcomer looks for a connection that can make way.
const LOOK_AGAIN: Duration = Duration::from_millis(20);
/// A newcomer that has waited this long is up against clients that are all busy. They then take turns with it.
const TURN: Duration = Duration::from_secs(2);

pub struct Connections {
    pub(super) timeouts: Timeouts,
    pub(super) meters: Meters,
    pub(super) anonymous: Anonymous,
    /// One for each WebSocket. They never make way, so they must leave room for requests.
    pub(super) seats: Arc<Semaphore>,
    /// One for each connection of any kind.
    places: Arc<Semaphore>,
    /// Those that speak HTTP, by their address in memory.
    watches: Mutex<HashMap<usize, Arc<Watch>>>,
    left: Notify,
    /// When a newcomer last had waited for a whole [`TURN`].
    starved: Mutex<Option<Instant>>,
}

/// A socket's part of the limit on open files.
pub(super) struct Slot {
    connections: Arc<Connections>,
    _permit: OwnedSemaphorePermit,
}

/// Keeps a connection among those that may have to make way.
pub(super) struct Listing {
    pub connections: Arc<Connections>,
    pub watch: Arc<Watch>,
}

/// The most connections, and the most WebSockets among them. The other files are for the store and NATS.
fn capacity(open_files: u64) -> (usize, usize) {
    let files = open_files.min(1 << 24) as usize;
    let connections = files.saturating_sub((64 + files / 8).min(1024)).max(files / 4).max(1);
    (connections, connections - (connections / 4).min(1024))
}

impl Connections {
    /// For a process with this limit on open files.
    pub fn new(open_files: u64, timeouts: Timeouts, rationing: &Rationing) -> Arc<Self> {
        let (connections, sockets) = capacity(open_files);
        Arc::new(Self {
            timeouts,
            meters: Meters::new(connections),
            anonymous: Anonymous::new(rationing, sockets, connections - sockets),
            seats: Arc::new(Semaphore::new(sockets)),
            places: Arc::new(Semaphore::new(connections)),
            watches: Mutex::default(),
            left: Notify::new(),
            starved: Mutex::default(),
        })
    }

    /// Waits for room, and makes it by closing the connection that is furthest past its grace.
    pub(super) async fn admit(self: &Arc<Self>, peer: IpAddr) -> (Slot, Listing) {
        let came = Instant::now();
        loop {
            let left = self.left.notified();
            if let Some(admitted) = self.try_admit(peer) {
                return admitted;
            }
            self.evict();
            if came.elapsed() >= TURN {
                *self.starved.lock() = Some(Instant::now());
            }
            let _ = timeout(LOOK_AGAIN, left).await;
        }
    }

    /// Whether a connection should end with its present answer, which fails no request.
    pub(super) fn is_taking_turns(&self) -> bool {
        self.starved.lock().is_some_and(|at| at.elapsed() < TURN)
    }

    fn try_admit(self: &Arc<Self>, peer: IpAddr) -> Option<(Slot, Listing)> {
        let mut watches = Some(self.watches.lock()).filter(|watches| watches.len() < MAX_HTTP_CONNECTIONS)?;
        let permit = Arc::clone(&self.places).try_acquire_owned().ok()?;
        let watch = Arc::new(Watch::new(peer));
        watches.insert(Arc::as_ptr(&watch).addr(), Arc::clone(&watch));
        self.meters.open.increment(1);
        let place = Slot { connections: Arc::clone(self), _permit: permit };
        Some((place, Listing { connections: Arc::clone(self), watch }))
    }

    fn evict(&self) {
        let watches = self.watches.lock();
        let waiting = watches.values().filter_map(|watch| Some((watch.due(Wait::grace)?.1, watch)));
        if let Some((due, watch)) = waiting.min_by_key(|(due, _)| *due)
            && due <= Instant::now()
        {
            watch.wanted.notify_one();
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.connections.meters.open.decrement(1);
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        self.connections.watches.lock().remove(&Arc::as_ptr(&self.watch).addr());
        self.connections.left.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_left_for_the_store_and_connections_for_requests() {
        assert_eq!([64, 256, 1024, 65_536].map(capacity), [(16, 12), (160, 120), (832, 624), (64_512, 63_488)]);
    }
}
