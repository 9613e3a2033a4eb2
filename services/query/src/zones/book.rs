//! The zones as one replica knows them: reading them, and changing them.
//!
//! A change is an entry in the store's log, and is answered only once the *head* in NATS has moved too. So a replica whose
//! state is at the head has every change that was answered, and need not ask the store.

use std::time::Duration;

use metrics::{describe_gauge, gauge};
use spoor_bus::{Bus, BusError, Revised, ZonesHead};
use spoor_deployment::{Deployment, Error};
use spoor_model::stable_hash;
use spoor_privacy::Directives;
use spoor_runtime::Problem;
use spoor_store::{Appended, Log, State, StoreError, ZoneChange, ZoneLog, names};
use tokio::{
    sync::{Mutex, Notify},
    time::Instant,
};

use crate::reading::deployment_problem;

/// How long a change goes on trying while other replicas get theirs in first.
const RACING_FOR: Duration = Duration::from_secs(10);

const POST_ATTEMPTS: usize = 8;

const COUNT: &str = "spoor_query_zones";

type Head = Revised<ZonesHead>;

pub struct ZoneBook {
    pub(super) deployment: Deployment,
    pub(super) bus: Bus,
    pub(super) log: Log<ZoneLog>,
    /// The most zones that a change may leave.
    pub max_zones: usize,
    /// Locked while the store is read or written. `None` until it has been read.
    pub(super) held: Mutex<Option<Held>>,
    summary: parking_lot::Mutex<Option<Summary>>,
    /// A change has failed, and may have left the store ahead of NATS.
    pub(super) troubled: Notify,
}

pub(super) struct Held {
    /// See [`Deployment::life`].
    life: String,
    pub log: ZoneLog,
    /// An entry may have been stored although its write failed.
    is_doubted: bool,
}

/// What is told of the zones from memory, without waiting for a change.
#[derive(Clone)]
pub(super) struct Summary {
    pub life: String,
    /// The number and the `writer` of their latest entry.
    pub latest: [u64; 2],
    pub scrubbed: u64,
    count: usize,
}

impl ZoneBook {
    pub fn new(deployment: Deployment, bus: Bus, max_zones: usize) -> Self {
        describe_gauge!(COUNT, "Zones in the store.");
        gauge!(COUNT).set(0.0);
        let (log, (held, summary, troubled)) = (Log::zones(deployment.store()), Default::default());
        Self { deployment, bus, log, max_zones, held, summary, troubled }
    }

    /// How many there were when they were last read.
    pub fn count(&self) -> Option<usize> {
        self.summary().map(|summary| summary.count)
    }

    /// Numbers that differ after each change that this replica has heard of.
    pub fn revision(&self) -> [u64; 2] {
        self.summary().map_or([0; 2], |summary| summary.latest)
    }

    pub(super) fn summary(&self) -> Option<Summary> {
        self.summary.lock().clone()
    }

    /// Looks at the zones, with every change that was answered before this call.
    pub async fn read<T>(&self, look: impl FnOnce(&ZoneLog, &Directives) -> T) -> Result<T, Problem> {
        let mut slot = self.held.lock().await;
        let (held, _) = self.catch_up(&mut slot, 0).await.map_err(deployment_problem)?;
        Ok(look(&held.log, &*self.deployment.directives().current().map_err(deployment_problem)?))
    }

    /// Makes durable what `decide` gives for the latest state, and has the alerts service told. It may be asked again.
    pub async fn change(
        &self,
        decide: impl FnMut(&ZoneLog, &Directives) -> Result<Option<ZoneChange>, Problem>,
    ) -> Result<(), Problem> {
        let mut slot = self.held.lock().await;
        let changed = self.write(&mut slot, decide).await;
        if changed.as_ref().is_err_and(|problem| problem.status.is_server_error()) {
            self.troubled.notify_one();
        }
        changed
    }

    pub(super) async fn write(
        &self,
        slot: &mut Option<Held>,
        mut decide: impl FnMut(&ZoneLog, &Directives) -> Result<Option<ZoneChange>, Problem>,
    ) -> Result<(), Problem> {
        if slot.as_ref().is_none_or(|held| held.log.number() == 0) {
            self.deployment.proven_life().await.map_err(deployment_problem)?;
        }
        let (began, mut at_least) = (Instant::now(), 0);
        while began.elapsed() < RACING_FOR {
            let (held, head) = self.catch_up(slot, at_least).await.map_err(deployment_problem)?;
            let head = head.map_err(|error| Problem::unavailable(format_args!("nothing was changed: {error}")))?;
            let directives = self.deployment.directives().current().map_err(deployment_problem)?;
            at_least = held.log.number() + 1;
            let decided = decide(&held.log, &directives);
            let is_settled = match &decided {
                Ok(Some(change)) => self.append(held, change.clone(), &directives).await,
                // A replica may have died between storing an entry and telling of it.
                _ => self.deployment.store().exists(&names::entry(self.log.id, at_least)).await.map(|is| !is),
            };
            if is_settled.map_err(|error| deployment_problem(error.into()))? {
                let what = "the zones are stored, but not yet watched everywhere; ask again";
                let posted = self.post(held, head).await;
                posted.map_err(|error| Problem::unavailable(format_args!("{what}: {error}")))?;
                if matches!(decided, Ok(Some(_)))
                    && held.log.wants_snapshot()
                    && let Err(error) = self.log.snapshot(&held.log).await
                {
                    tracing::warn!(%error, "cannot save a snapshot of the zones");
                }
                return decided.map(drop);
            }
        }
        Err(Problem::unavailable("nothing was changed: other changes to the zones kept coming first"))
    }

    /// False if another replica was first.
    async fn append(
        &self,
        held: &mut Held,
        mut change: ZoneChange,
        directives: &Directives,
    ) -> Result<bool, StoreError> {
        if held.log.number() == 0 {
            change.scrubbed = Some(directives.count);
        }
        // All replicas share a branch, or a backup's would soon be forgotten. A log is taken back only in a new life.
        let entry = held.log.next(change, stable_hash(&[held.life.as_bytes()]) >> 11);
        held.is_doubted = true;
        let has_won = self.log.append(&entry).await? == Appended::Won;
        held.is_doubted = false;
        if has_won {
            held.log.apply(&entry);
            self.sum_up(held);
        }
        Ok(has_won)
    }

    /// Brings the state up to the head, and to an entry that is known to exist. While NATS is away, the store decides.
    pub(super) async fn catch_up<'a>(
        &self,
        slot: &'a mut Option<Held>,
        at_least: u64,
    ) -> Result<(&'a mut Held, Result<Head, BusError>), Error> {
        self.deployment.check()?;
        let (life, head) = (self.deployment.life(), self.bus.zones_head().await);
        let posted = match head.as_ref().map(|head| &head.value) {
            Ok(Some(head)) => Some(head.number).filter(|_| head.life == life),
            Ok(None) => Some(0),
            Err(_) => None,
        };
        let wanted = posted.map(|posted| posted.max(at_least));
        // A read that fails leaves nothing, and the next begins afresh.
        let log = match slot.take().filter(|held| held.life == life) {
            None => self.log.load().await?,
            Some(Held { log, is_doubted: false, .. }) if wanted == Some(log.number()) => log,
            Some(Held { log, is_doubted, .. }) => match wanted.filter(|wanted| *wanted > log.number() && !is_doubted) {
                None => self.log.refresh(log).await?,
                Some(wanted) => match self.log.advance_to(log, wanted).await? {
                    Some(log) => log,
                    None => self.log.load().await?,
                },
            },
        };
        if posted > Some(log.number()) {
            self.deployment.check_zones().await?;
            return Err(changing());
        }
        let held = slot.insert(Held { life, log, is_doubted: false });
        self.sum_up(held);
        Ok((held, head))
    }

    /// Moves the head up to the state, given how it was last `read`.
    pub(super) async fn post(&self, Held { life, log, .. }: &Held, mut read: Head) -> Result<(), Error> {
        let mut attempt = 1;
        loop {
            match &read.value {
                None if log.number() == 0 => return Ok(()),
                Some(head) if head.life == *life && head.number >= log.number() => return Ok(()),
                Some(head) if head.life == *life => {}
                // A replica that rests may have yet to notice a restore, and must not bring back the zones from before it.
                _ if self.deployment.proven_life().await? != *life => return Err(changing()),
                _ => {}
            }
            let digests = log.digests(self.bus.partition_count());
            match self.bus.post_zones(&read, life.clone(), log.number(), digests).await {
                Err(_) if attempt < POST_ATTEMPTS => read = self.bus.zones_head().await?,
                posted => return Ok(posted?),
            }
            attempt += 1;
        }
    }

    fn sum_up(&self, Held { life, log, .. }: &Held) {
        let (latest, count) = ([log.number(), log.link().writer], log.zones().len());
        gauge!(COUNT).set(count as f64);
        *self.summary.lock() = Some(Summary { life: life.clone(), latest, scrubbed: log.scrubbed(), count });
    }
}

fn changing() -> Error {
    StoreError::Refused("the store is being restored or exchanged".into()).into()
}
