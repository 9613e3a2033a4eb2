//! Asks the services, NATS and the store how they are, all at once and each with a limit on time.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use axum::http::StatusCode;
use futures_util::{FutureExt, StreamExt, future::try_join_all};
use parking_lot::Mutex;
use spoor_api::{coverage::Coverage, status::ServiceKind};
use spoor_bus::{
    Bus, BusError, Detail, Topic,
    fleet::{News, Notice, Pulse, Refusal, Replica, Report, Roster, WebhookTrouble},
};
use spoor_deployment::Deployment;
use spoor_model::{InstanceId, InstanceName, Partition, Window};
use spoor_paths::Filter;
use spoor_runtime::{Problem, Runtime, now_ms};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::replicas::{Known, Replicas};
use crate::{reading::Reader, zones::ZoneBook};

/// How long a roll call lasts while someone is missing, and how long it lasts at least, for those who are not yet known.
const ROLL_PATIENCE: Duration = Duration::from_secs(2);
const ROLL_AT_LEAST: Duration = Duration::from_millis(100);
/// A little more than it takes to give up on NATS or a compactor.
const PATIENCE: Duration = Duration::from_secs(4);
/// A roster's write is announced before it is stored.
const WRITE_TIME: Duration = Duration::from_secs(1);
/// History stands in for a roster that NATS has lost, with the instances that it has heard within this time.
const LATELY_MS: i64 = 7 * 86_400_000;
const DISMISS_ATTEMPTS: usize = 4;

pub struct Fleet {
    bus: Bus,
    deployment: Deployment,
    reader: Reader,
    zones: Arc<ZoneBook>,
    runtime: Runtime,
    /// What was last known, for when it cannot be read.
    memory: Mutex<Memory>,
    /// The latest survey, and when it began. One runs at a time, and all who waited for it share the next.
    latest: tokio::sync::Mutex<Option<(Instant, Arc<Survey>)>>,
}

#[derive(Default)]
struct Memory {
    replicas: Replicas,
    rosters: BTreeMap<Partition, Roster>,
    /// What history has of each instance: its name, and when it was last heard.
    stored: BTreeMap<InstanceId, (Option<InstanceName>, i64)>,
}

/// What was found at one moment.
pub struct Survey {
    pub(super) time_ms: i64,
    /// `None` if the roll could not be called.
    pub(super) replicas: Option<Vec<Known>>,
    /// What this process's `/readyz` says.
    pub(super) own_failures: Vec<String>,
    pub(super) nats_error: Option<String>,
    pub(super) store_error: Option<String>,
    pub(super) coverage: Coverage,
    /// How full each stream of events is, from 0 to 1.
    pub(super) fills: Vec<(Partition, f64)>,
    pub(super) roster: Roster,
    pub(super) is_crowded: bool,
    pub(super) players: BTreeMap<InstanceId, u64>,
    pub(super) unnamed: Option<Refusal>,
    pub(super) has_zones: bool,
    pub(super) webhooks: Vec<WebhookTrouble>,
    pub(super) missed: u64,
    pub(super) zones_lag_ms: i64,
}

impl Survey {
    pub(super) fn answers(&self, service: ServiceKind) -> bool {
        self.replicas.iter().flatten().any(|known| known.replica.service == service && known.lost_ms.is_none())
    }

    /// Whether an instance that is not heard has itself to blame.
    pub(super) fn can_hear(&self) -> bool {
        self.answers(ServiceKind::Ingest) && self.nats_error.is_none()
    }
}

async fn in_time<T, E: ToString>(work: impl Future<Output = Result<T, E>>) -> Result<T, String> {
    timeout(PATIENCE, work).await.map_err(|_| "it does not answer")?.map_err(|error| error.to_string())
}

impl Fleet {
    /// Follows the replicas and the rosters in the background. `reader` must see every instance.
    pub fn start(
        bus: Bus,
        deployment: Deployment,
        reader: Reader,
        zones: Arc<ZoneBook>,
        runtime: &Runtime,
    ) -> Arc<Self> {
        let (memory, latest) = Default::default();
        let fleet = Arc::new(Self { bus, deployment, reader, zones, runtime: runtime.clone(), memory, latest });
        let (followed, stopping) = (fleet.clone(), runtime.shutdown().clone());
        runtime.spawn("fleet", async move {
            let following = async { tokio::join!(followed.follow_replicas(), followed.follow_rosters()) };
            stopping.run_until_cancelled(following).await;
        });
        fleet
    }

    /// One that began after this call.
    pub async fn survey(&self) -> Arc<Survey> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        if let Some((_, survey)) = latest.as_ref().filter(|(began, _)| *began > asked) {
            return survey.clone();
        }
        let began = Instant::now();
        let survey = Arc::new(self.look().boxed().await);
        *latest = Some((began, survey.clone()));
        survey
    }

    /// Leaves an instance out until it is heard again.
    pub async fn dismiss(&self, instance: &InstanceId) -> Result<(), Problem> {
        let survey = self.survey().await;
        let mut pulse = Pulse::default();
        // By the times that ingest gave, so that this machine's clock does not matter.
        pulse.dismissed_ms = survey.roster.0.get(instance).and_then(|it| it.latest_ms().max(it.dismissed_ms));
        if pulse.dismissed_ms.is_none() && survey.nats_error.is_none() {
            let detail = format!("the status lists no instance with the id or name \"{instance}\"");
            return Err(Problem::new(StatusCode::NOT_FOUND, detail));
        }
        let (partition, mut error) = (self.bus.partition_of(instance.as_str()), survey.nats_error.clone());
        for _ in 0..if error.is_none() { DISMISS_ATTEMPTS } else { 0 } {
            match self.add_to_roster(partition, instance, &pulse).await {
                Ok(()) => return Ok(()),
                Err(failure) => error = Some(failure.to_string()),
            }
        }
        Err(Problem::unavailable(format_args!("cannot dismiss {instance} now: {}", error.unwrap_or_default())))
    }

    async fn add_to_roster(&self, partition: Partition, instance: &InstanceId, pulse: &Pulse) -> Result<(), BusError> {
        let read = self.bus.roster(partition).await?;
        let mut roster = read.value.unwrap_or_default();
        roster.0.entry(instance.clone()).or_default().absorb(pulse);
        roster.trim();
        self.bus.put_roster(partition, read.revision, &roster).await
    }

    fn has_zones(&self) -> bool {
        self.zones.count().is_some_and(|count| count > 0)
    }

    async fn look(&self) -> Survey {
        let store = self.deployment.store();
        let (roll, rosters, fills, manifest, coverage) = tokio::join!(
            in_time(self.call_roll()),
            in_time(try_join_all(self.bus.partitions().map(|partition| self.read_roster(partition)))),
            in_time(try_join_all(self.bus.partitions().map(|partition| self.fill(partition)))),
            in_time(store.manifest()),
            in_time(self.read_history()),
        );
        let nats_error = roll.as_ref().err().or(rosters.as_ref().err()).or(fills.as_ref().err()).cloned();
        // History also fails for want of NATS, and the store is then not to blame.
        let store_error = manifest.err().or(self.deployment.check().err().map(|error| error.to_string()));
        let store_error = store_error.or(coverage.as_ref().err().filter(|_| nats_error.is_none()).cloned());
        let memory = self.memory.lock();
        let mut survey = Survey {
            time_ms: now_ms(),
            replicas: roll.is_ok().then(|| memory.replicas.list()),
            own_failures: self.runtime.health().failures(),
            nats_error,
            store_error,
            coverage: coverage.unwrap_or_default(),
            fills: fills.unwrap_or_default(),
            roster: Roster::default(),
            is_crowded: false,
            players: BTreeMap::new(),
            unnamed: None,
            has_zones: self.has_zones(),
            webhooks: Vec::new(),
            missed: 0,
            zones_lag_ms: 0,
        };
        let rosters = memory.rosters.values().map(|roster| News { roster: roster.clone(), ..News::default() });
        for news in rosters.chain(roll.unwrap_or_default()) {
            survey.is_crowded |= news.roster.0.values().filter(|pulse| pulse.is_active()).count() >= Roster::MAX;
            survey.roster.absorb(&news.roster);
            survey.unnamed = survey.unnamed.take().max(news.unnamed);
            survey.webhooks.extend(news.webhooks);
            survey.missed += news.missed;
            survey.zones_lag_ms = survey.zones_lag_ms.max(news.zones_lag_ms);
            for (instance, count) in news.players {
                survey.players.entry(instance).and_modify(|known| *known = count.max(*known)).or_insert(count);
            }
        }
        let most = Roster::MAX * usize::from(self.bus.partition_count());
        for (instance, (name, heard_ms)) in &memory.stored {
            let pulses = &mut survey.roster.0;
            if survey.time_ms - heard_ms < LATELY_MS && pulses.len() < most && !pulses.contains_key(instance) {
                pulses.insert(instance.clone(), Pulse::heard_at(*heard_ms));
            }
            if let Some(pulse) = pulses.get_mut(instance).filter(|pulse| pulse.name.is_none()) {
                pulse.name = name.clone().map(|name| (*heard_ms, name));
            }
        }
        self.deployment.directives().current().iter().for_each(|directives| survey.roster.erase(&directives.erasures));
        survey
    }

    async fn call_roll(&self) -> Result<Vec<News>, BusError> {
        let (began, mut reports) = (Instant::now(), self.bus.call_roll().await?);
        let (mut answers, mut news) = (Vec::<Replica>::new(), Vec::new());
        loop {
            let are_all = self.memory.lock().replicas.are_all(&answers, self.has_zones());
            match timeout_at(began + if are_all { ROLL_AT_LEAST } else { ROLL_PATIENCE }, reports.next()).await {
                Ok(Some(Report::Replica(replica))) => answers.push(replica),
                Ok(Some(Report::News(more))) => news.push(more),
                Ok(None) | Err(_) => break,
            }
        }
        // This replica answers too, through NATS.
        if answers.is_empty() {
            return Err(BusError::Unavailable("it does not answer".into()));
        }
        self.memory.lock().replicas.answered(answers, now_ms());
        Ok(news)
    }

    async fn read_roster(&self, partition: Partition) -> Result<(), BusError> {
        let roster = self.bus.roster(partition).await?.value.unwrap_or_default();
        self.memory.lock().rosters.insert(partition, roster);
        Ok(())
    }

    async fn fill(&self, partition: Partition) -> Result<(Partition, f64), BusError> {
        let state = self.bus.stream_state(Topic::Events(partition)).await?;
        Ok((partition, state.bytes as f64 / state.max_bytes.max(1) as f64))
    }

    async fn read_history(&self) -> Result<Coverage, Problem> {
        let view = self.reader.view(Filter { window: Window::NEVER, ..Filter::ALL }, Detail::Outline).await?;
        let stored = view.instances().into_iter().map(|(id, facts)| (id, (facts.name, facts.reporting.last_heard_ms)));
        self.memory.lock().stored = stored.collect();
        Ok(view.coverage())
    }

    /// Calls the roll whenever a replica starts, so that its death is noticed even if nobody has asked meanwhile.
    async fn follow_replicas(&self) {
        let mut notices = match self.bus.notices().await {
            Ok(notices) => notices,
            Err(error) => return self.runtime.fail(error),
        };
        let started = Notify::new();
        let listening = async {
            while let Some(notice) = notices.next().await {
                match notice {
                    Notice::Started => started.notify_one(),
                    Notice::Stopped(id) => self.memory.lock().replicas.stopped(id, now_ms()),
                }
            }
        };
        let calling = async {
            loop {
                // A call that overlapped another could take a newcomer for lost.
                let turn = self.latest.lock().await;
                let _ = self.call_roll().await;
                drop(turn);
                started.notified().await;
            }
        };
        tokio::join!(listening, calling);
    }

    /// Keeps a copy of the rosters, for when NATS is away.
    async fn follow_rosters(&self) {
        let mut changes = self.bus.roster_changes().await;
        let mut outdated = BTreeSet::from_iter(self.bus.partitions());
        loop {
            while let Some(partition) = outdated.pop_first() {
                let _ = self.read_roster(partition).await;
            }
            outdated.extend(changes.next().await);
            sleep(WRITE_TIME).await;
            while let Some(Some(partition)) = changes.next().now_or_never() {
                outdated.insert(partition);
            }
        }
    }
}
