//! One deployment is one store and one NATS. Each records the other's identity, and NATS records how far the store's
//! logs have come. A service that meets another store, an empty one, a backup or a log that has shrunk writes nothing,
//! purges nothing and serves no history, and events wait in the streams.
//!
//! [`Deployment::join`] decides that at the start, and [`Deployment::keep`] goes on deciding it. Services get their
//! store only from here, behind a gate that follows the decision.

mod carry;
mod copies;
mod directives;
mod examine;
mod fork;
mod handover;
mod heads;
mod probe;
mod refusal;
mod rest;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use spoor_bus::{Board, Key, Revised};
use spoor_store::{Gate, Manifest, Permit, Store};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use self::rest::Phase;
pub use self::{
    directives::DirectiveBook,
    fork::NatsFolder,
    refusal::{Code, Error},
};

/// How often the two identities are looked at, unless the service [rests](rest).
const POLL: Duration = Duration::from_secs(3);
/// The same, while the store is refused or not begun, and someone is waiting for that to end.
const EAGER_POLL: Duration = Duration::from_millis(500);
/// Writers notice a log that has shrunk when they use it. This is the safety net for a query that runs on its own.
const THOROUGH_EVERY: Duration = Duration::from_secs(600);

/// What a service does with the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It stores events and purges them, so it alone may begin a store or take one over.
    Writer,
    /// It answers questions and gives directives.
    Reader,
}

#[derive(Debug, Clone, Copy)]
pub struct Terms {
    pub role: Role,
    /// The count that it is set to.
    pub partitions: u16,
    /// The code of a refusal that an operator has overruled.
    pub accept: Option<Code>,
}

/// What NATS records.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Binding {
    /// Its own id, which the store records. It changes when another store is accepted, and when it [forks](fork).
    nats: u64,
    /// See [`Manifest::deployment`].
    deployment: String,
    /// The latest that it has given the store, oldest first. See [`fork`].
    #[serde(default)]
    stamps: Vec<u64>,
    /// See [`NatsFolder::id`].
    folder: Option<u64>,
    /// It has found that it is a copy, and some of its streams may still have the original's epochs.
    #[serde(default)]
    is_forking: bool,
    /// How often a compactor at [rest] has looked at the store, and found it as it was.
    #[serde(default)]
    looks: u64,
}

impl Binding {
    fn new(nats: u64, deployment: &str) -> Self {
        Self { nats, deployment: deployment.into(), stamps: Vec::new(), folder: None, is_forking: false, looks: 0 }
    }
}

fn life(nats: u64, restored_ms: i64) -> String {
    format!("{nats:x}-{restored_ms}")
}

/// Both identities, as they were when they last fitted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Seen {
    binding: Option<Binding>,
    manifest: Option<Manifest>,
    /// When this service last stamped the store.
    stamped: Option<Instant>,
}

/// A service's membership of its deployment. Clones share it.
#[derive(Clone)]
pub struct Deployment {
    terms: Terms,
    folder: Option<NatsFolder>,
    board: Arc<dyn Board>,
    /// Whatever is at the store's place.
    place: Store,
    gate: Gate,
    seen: Arc<Mutex<Seen>>,
    /// See [`Manifest::restored_ms`].
    restored_ms: watch::Sender<i64>,
    /// When every log was last held against its head, before a purge.
    heads_checked: watch::Sender<Option<Instant>>,
    directives: Arc<DirectiveBook>,
    phase: watch::Sender<Phase>,
    /// It has left a sign of rest in the store.
    has_signed: Arc<AtomicBool>,
    /// The turn in which it has asked another holder for the store, and when.
    asked: Arc<Mutex<Option<(u64, Instant)>>>,
}

impl Deployment {
    /// A membership that refuses everything until [`Self::join`] has succeeded.
    pub fn new(place: Store, board: Arc<dyn Board>, terms: Terms) -> Self {
        let gate = Gate::new(Permit::Refused("the store has not been checked yet".into()));
        let directives = Arc::new(DirectiveBook::new(place.behind(&gate), gate.clone(), board.clone()));
        let (seen, restored_ms, heads_checked, has_signed, asked) = Default::default();
        let phase = watch::Sender::new(Phase::Awake(Instant::now()));
        Self {
            terms,
            folder: None,
            board,
            place,
            gate,
            seen,
            restored_ms,
            heads_checked,
            directives,
            phase,
            has_signed,
            asked,
        }
    }

    /// The same, for a process that runs its NATS itself.
    pub fn with_nats_in(self, folder: Option<NatsFolder>) -> Self {
        Self { folder, ..self }
    }

    /// Checks that the store and NATS belong together, and binds them if neither has another. After an error that
    /// [is an outage](Error::is_outage), and after [`Error::Waiting`], call it again.
    pub async fn join(&self) -> Result<(), Error> {
        let (seen, permit) = self.examine().await?;
        let restored_ms = seen.manifest.as_ref().map_or(0, |manifest| manifest.restored_ms);
        let nats = seen.binding.as_ref().map(|binding| binding.nats);
        let before = std::mem::replace(&mut *self.seen.lock(), seen).binding;
        let is_renamed = before.is_some_and(|before| Some(before.nats) != nats);
        self.restored_ms.send_if_modified(|known| std::mem::replace(known, restored_ms) != restored_ms || is_renamed);
        self.gate.set(permit);
        self.stir();
        Ok(())
    }

    /// Runs until it is dropped: closes the gate when the two no longer belong together, opens it when they do again,
    /// defends the store against another deployment, and keeps the directives in step.
    pub async fn keep(&self) {
        let tidy = async {
            if self.terms.role == Role::Writer
                && let Err(error) = self.store().delete_plain_directives().await
            {
                tracing::warn!(%error, "leaving the directives of version 1 for the next start to delete");
            }
        };
        tokio::join!(self.watch(), self.answer_probes(), self.keep_directives(), tidy);
    }

    /// The store, which refuses to be used while it is not this deployment's.
    pub fn store(&self) -> Store {
        self.place.behind(&self.gate)
    }

    /// Resolves once the store has been restored, repaired or accepted after this call, or NATS has forked. What was
    /// read before is then void.
    pub fn rewritten(&self) -> impl Future<Output = ()> + use<> {
        let mut restored_ms = self.restored_ms.subscribe();
        async move { drop(restored_ms.changed().await) }
    }

    /// Differs each time that [`Self::rewritten`] has resolved, and is the same for every service and across restarts.
    pub fn life(&self) -> String {
        let nats = self.seen.lock().binding.as_ref().map_or(0, |binding| binding.nats);
        life(nats, *self.restored_ms.borrow())
    }

    /// False until a compactor has bound the store to this NATS, and for a query that looks into a backup.
    pub fn is_bound(&self) -> bool {
        self.seen.lock().binding.is_some()
    }

    pub fn directives(&self) -> &DirectiveBook {
        &self.directives
    }

    /// Why the store is refused, if it is. It makes no request.
    pub fn check(&self) -> Result<(), Error> {
        Ok(self.gate.check()?)
    }

    /// A secret that every service of the deployment shares, and that survives a restore. Until a query has noticed
    /// that the store has been begun, it is just random.
    pub fn secret(&self) -> String {
        self.seen.lock().manifest.clone().unwrap_or_else(|| Manifest::new(self.terms.partitions)).deployment
    }

    async fn watch(&self) {
        let (mut examined, mut is_calm) = (Instant::now(), false);
        loop {
            let is_settled = matches!(*self.gate.watch().borrow(), Permit::Store { .. } | Permit::ReadOnly(_));
            let (rests, pause) = (is_calm && self.begin_rest().await, if is_settled { POLL } else { EAGER_POLL });
            let is_doubted = if rests { self.rest().await } else { timeout(pause, self.gate.doubted()).await.is_ok() };
            // A newcomer that has ended the rest must not wait for the thorough look.
            let is_due = is_doubted || self.check().is_err() || !rests && examined.elapsed() >= THOROUGH_EVERY;
            let glanced = if is_due { Ok(false) } else { self.glance().await };
            is_calm = matches!(glanced, Ok(true));
            if !is_calm {
                self.stir();
            }
            // During an outage the gate stays as it is. Each write still confirms the store for itself.
            if glanced.unwrap_or_else(|error| error.is_outage()) {
                continue;
            }
            let was_refused = self.check().is_err();
            match self.join().await {
                Ok(()) if was_refused => tracing::info!("the store is in order again"),
                Ok(()) => {}
                Err(error) if error.is_outage() => tracing::warn!(%error, "cannot check the store yet"),
                Err(error) => self.refuse(&error),
            }
            examined = Instant::now();
            // Doubts come as fast as requests do.
            sleep(EAGER_POLL).await;
        }
    }

    /// Whether both identities are as they were. A writer also answers a newcomer here.
    async fn glance(&self) -> Result<bool, Error> {
        let seen = self.seen.lock().clone();
        if let Some((manifest, binding)) = seen.manifest.as_ref().zip(seen.binding.as_ref())
            && self.defend(manifest, binding.nats).await?
        {
            return Ok(false);
        }
        Ok(self.place.manifest().await? == seen.manifest && self.has_same_binding().await?)
    }

    /// A count of looks that has gone up is no change, and is noted.
    async fn has_same_binding(&self) -> Result<bool, Error> {
        let read = self.binding().await?.value;
        let seen = &mut self.seen.lock().binding;
        if let Some((seen, read)) = seen.as_mut().zip(read.as_ref()).filter(|(seen, read)| seen.nats == read.nats) {
            seen.looks = seen.looks.max(read.looks);
        }
        Ok(read == *seen)
    }

    /// What NATS records. A service that was running when NATS lost its data tells it again, and one whose NATS is
    /// away goes by what it knew.
    async fn binding(&self) -> Result<Revised<Binding>, Error> {
        let remembered = self.seen.lock().binding.clone();
        let read = timeout(POLL, self.board.read(Key::Deployment)).await;
        match (read.unwrap_or_else(|_| Err(spoor_bus::BusError::Unavailable("it does not answer".into()))), remembered)
        {
            (Ok(Revised { value: None, revision }), Some(mut binding)) => {
                // This service may have yet to notice that an operator has had its store accepted.
                let nats = Code(binding.nats).next().0;
                let manifest = self.place.manifest().await.ok().flatten();
                if let Some(manifest) = manifest.as_ref().filter(|it| it.is_held_by(nats)) {
                    binding = Binding::new(nats, &manifest.deployment);
                }
                // Or that a compactor has stamped it. An empty NATS shares no message with a copy.
                if let Some(manifest) = &manifest {
                    let signed = fork::signed_looks(&self.place, manifest, binding.nats).await;
                    binding.looks = binding.looks.max(signed.unwrap_or_default());
                }
                let unknown = manifest.filter(|it| !binding.knows_stamp(it)).and_then(|it| it.holder);
                binding.stamps.extend(unknown.map(|holder| holder.stamp));
                self.board.write(Key::Deployment, revision, &binding).await?;
                Ok(self.board.read(Key::Deployment).await?)
            }
            (Err(_), value @ Some(_)) => Ok(Revised { value, revision: 0 }),
            (read, _) => Ok(read?),
        }
    }

    fn refuse(&self, error: &Error) {
        if self.gate.set(Permit::Refused(error.to_string())) {
            tracing::error!(%error, "refusing the store; events wait in NATS");
        }
    }
}
