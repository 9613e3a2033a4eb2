//! What the tasks of the service share, and the one task that gives the core the time.

use std::{
    sync::{Arc, Mutex, MutexGuard, atomic::AtomicU32},
    time::{Duration, Instant},
};

use spoor_api::{access::Scope, live::Filter};
use spoor_bus::{Bus, InstanceNames};
use spoor_model::{InstanceId, Partition};
use spoor_runtime::{Grant, Problem, Reach, anonymous_part, now_ms};
use tokio::{
    sync::{Notify, Semaphore},
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use crate::{config::Config, freshness::Freshness, hub::Hub, meters::Meters, stage::Stage};

/// How much later than its time a held change may go out.
const RELEASE_INTERVAL: Duration = Duration::from_millis(20);
/// How often viewers can be told that positions have become stale, or are current again.
const FRESHNESS_INTERVAL: Duration = Duration::from_secs(1);
/// How many names query is asked about at once for anonymous viewers, who must leave it time for the others.
const ANONYMOUS_LOOKUPS: usize = 4;

pub struct Service {
    pub config: Config,
    pub meters: Meters,
    pub shutdown: CancellationToken,
    /// A viewer holds one permit from its handshake to its close frame.
    pub viewer_permits: Arc<Semaphore>,
    /// An anonymous viewer holds one of these too. There are fewer, which leaves room for those who sign in.
    pub anonymous_permits: Arc<Semaphore>,
    /// The partitions that have yet to catch up for the first time, and one more until the privacy directives are known.
    pub starting: AtomicU32,
    pub present: Arc<Stage>,
    delayed: Option<Arc<Stage>>,
    freshness: Mutex<Freshness>,
    names: InstanceNames,
    anonymous_lookups: Semaphore,
    /// Wakes the task that releases held changes, which sleeps while there are none.
    holding: Notify,
}

impl Service {
    pub fn new(config: Config, bus: &Bus, delayed: Option<Arc<Stage>>, shutdown: CancellationToken) -> Self {
        Self {
            config,
            meters: Meters::register(),
            shutdown,
            viewer_permits: Arc::new(Semaphore::new(config.max_viewers as usize)),
            anonymous_permits: Arc::new(Semaphore::new(anonymous_part(config.max_viewers as usize))),
            starting: AtomicU32::new(u32::from(bus.partition_count()) + 1),
            present: Arc::new(Stage::new(config, Duration::ZERO)),
            delayed,
            freshness: Mutex::new(Freshness::new(bus.partition_count(), now_ms())),
            names: InstanceNames::new(bus.clone()),
            anonymous_lookups: Semaphore::new(ANONYMOUS_LOOKUPS),
            holding: Notify::new(),
        }
    }

    /// That of the present.
    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.present.hub()
    }

    /// The stage that is as far behind the present as a reach has to be.
    pub fn stage_for(&self, reach: &Reach) -> Option<&Arc<Stage>> {
        [&self.present].into_iter().chain(&self.delayed).find(|stage| stage.delay == reach.delay)
    }

    /// All that a partition accepted up to this time is in the hub.
    pub fn read_until(&self, partition: Partition, time_ms: i64) {
        self.freshness().read_until(partition, time_ms);
    }

    /// Tells viewers if what they see has become stale, or is current again.
    pub fn judge_freshness(&self) {
        self.hub().set_staleness(self.freshness().at(now_ms()));
    }

    fn freshness(&self) -> MutexGuard<'_, Freshness> {
        self.freshness.lock().expect("nothing panics while it holds this")
    }

    /// The same filter, with an instance's id in place of its display name. 403 if that is out of reach.
    pub async fn with_id(&self, mut filter: Filter, grant: &Grant) -> Result<Filter, Problem> {
        let reach = &grant.reach(Scope::Live);
        let is_online =
            |id: &InstanceId| self.stage_for(reach).is_some_and(|it| it.hub().change(|online, _| online.has(id)));
        if let Some(given) = filter.instance.as_mut().filter(|given| !(reach.has(given) && is_online(given))) {
            let _turn = if grant.is_anonymous() { self.anonymous_lookups.acquire().await.ok() } else { None };
            *given = self.names.id_within(given, reach).await?;
        }
        Ok(filter)
    }

    /// To be called after each change to who is online.
    pub fn changed(&self) {
        let (players, holding) = self.hub().change(|online, _| (online.players(), online.is_holding()));
        self.meters.players.set(players as f64);
        if holding {
            self.holding.notify_one();
        }
    }

    /// Releases held changes and judges freshness until the shutdown, and then waits for the viewers' close frames.
    pub async fn run(self: Arc<Self>) {
        let releasing = async {
            loop {
                self.holding.notified().await;
                while self.hub().change(|online, _| online.is_holding()) {
                    sleep(RELEASE_INTERVAL).await;
                    self.hub().change(|online, journal| online.release_held(Instant::now(), journal));
                }
            }
        };
        let judging = async {
            loop {
                tokio::time::sleep_until(spoor_runtime::next_beat(FRESHNESS_INTERVAL)).await;
                self.judge_freshness();
            }
        };
        self.shutdown.run_until_cancelled(futures_util::future::join(releasing, judging)).await;
        let _all_gone = self.viewer_permits.acquire_many(self.config.max_viewers).await;
    }
}
