//! What the tasks of the service share, and the one task that gives the core the time.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use tokio::{
    sync::{Semaphore, watch},
    time::{MissedTickBehavior, interval},
};
use tokio_util::sync::CancellationToken;

use crate::{Config, hub::Hub, meters::Meters};

/// How much later than its time a held change may go out.
const RELEASE_INTERVAL: Duration = Duration::from_millis(20);

pub struct Service {
    pub config: Config,
    pub meters: Meters,
    pub shutdown: CancellationToken,
    /// A viewer holds one permit from its handshake to its close frame.
    pub seats: Arc<Semaphore>,
    /// The partitions that have yet to catch up for the first time, and one more until the privacy orders are known.
    pub starting: watch::Sender<u32>,
    hub: Mutex<Hub>,
}

impl Service {
    pub fn new(config: Config, partitions: u16, shutdown: CancellationToken) -> Self {
        Self {
            config,
            meters: Meters::register(),
            shutdown,
            seats: Arc::new(Semaphore::new(config.max_viewers as usize)),
            starting: watch::Sender::new(u32::from(partitions) + 1),
            hub: Mutex::new(Hub::new(config)),
        }
    }

    /// It is locked once a batch and once a frame, and never while waiting.
    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().expect("a panic left the live state half changed")
    }

    /// Releases held changes until the shutdown, and then waits for the viewers' close frames to go out.
    pub async fn run(self: Arc<Self>) {
        let mut ticks = interval(RELEASE_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while self.shutdown.run_until_cancelled(ticks.tick()).await.is_some() {
            self.hub().change(|world, journal| {
                world.release_held(Instant::now(), journal);
                self.meters.players.set(world.players() as f64);
            });
        }
        let _all_gone = self.seats.acquire_many(self.config.max_viewers).await;
    }
}
