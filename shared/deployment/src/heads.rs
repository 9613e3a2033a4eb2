//! How far each log had come when its stream was last purged. A store that has not come that far lacks events of which
//! it had the only copy, and going on with it would make the loss final.

use serde::{Deserialize, Serialize};
use spoor_bus::{Key, ZonesHead};
use spoor_model::Partition;
use spoor_store::{Log, LogId, Manifest, Milestone, State, Store, StoreError, names};
use tokio::time::{Instant, sleep};

use crate::{Code, Deployment, EAGER_POLL, Error, POLL, life};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Head {
    /// The id that NATS had then. Accepting another store changes that, and so voids every head.
    nats: u64,
    /// See [`Manifest::restored_ms`]. A later restore voids it too.
    restored_ms: i64,
    #[serde(flatten)]
    milestone: Milestone,
}

fn key(log: LogId) -> Key {
    match log {
        LogId::Commits(partition) => Key::Commits(partition),
        LogId::Atlases(partition) => Key::Atlases(partition),
        LogId::Directives | LogId::Zones => unreachable!("no stream is purged by those"),
    }
}

impl Deployment {
    /// The latest state of a log that this service is going to add to. If the log has shrunk, the store is refused.
    pub async fn load<S: State>(&self, log: &Log<S>) -> Result<S, Error> {
        let (manifest, code) = self.identities().await?;
        let head = self.head(log.id, &manifest, code).await?;
        let state = log.load().await?;
        match head {
            Some(head) if head.restored_ms > manifest.restored_ms || !state.link().has_passed(head.milestone) => {
                Err(self.shrunk(log.id, head.milestone, code)).inspect_err(|error| self.refuse(error))
            }
            _ => Ok(state),
        }
    }

    /// Must succeed before a stream is purged of what the entry at `milestone` has stored, which was in the store by
    /// `made`. It makes sure that the store still has that entry, and has NATS remember that it must.
    pub async fn before_purge<S: State>(&self, log: &Log<S>, milestone: Milestone, made: Instant) -> Result<(), Error> {
        let (manifest, code @ Code(nats)) = self.identities().await?;
        let restored_ms = manifest.restored_ms;
        // A NATS that has lost its binding would not know this store by a stream that has been purged since.
        self.check_bound(code).await?;
        // An older copy may lack nothing of this log. If it were purged by, neither store would have everything.
        // One look serves every entry that was made before it.
        if self.heads_checked.borrow().is_none_or(|checked| checked <= made) {
            let began = Instant::now();
            let checked = self.check_logs(&self.store(), &manifest, code).await;
            if let Err(error @ Error::Shrunk { .. }) = &checked {
                self.refuse(error);
            }
            checked?;
            self.heads_checked.send_replace(Some(began));
        }
        let posted = self.board.read::<Head>(key(log.id)).await?;
        if !log.has_passed(milestone).await? {
            return Err(self.shrunk(log.id, milestone, code));
        }
        let is_known = |head: Head| {
            head.nats == nats && (head.restored_ms, head.milestone.number) >= (restored_ms, milestone.number)
        };
        if !posted.value.is_some_and(is_known) {
            self.board.write(key(log.id), posted.revision, &Head { nats, restored_ms, milestone }).await?;
        }
        Ok(())
    }

    /// [`Self::life`], once the store and NATS have confirmed it. It waits a moment for this service to catch up with them.
    pub async fn proven_life(&self) -> Result<String, Error> {
        self.directives.until_begun().await?;
        let began = Instant::now();
        loop {
            let proof = async {
                let (manifest, code) = self.identities().await?;
                self.check_bound(code).await.map(|()| life(code.0, manifest.restored_ms))
            };
            match proof.await {
                Err(Error::Store(StoreError::Refused(_))) if began.elapsed() < POLL && self.check().is_ok() => {}
                proven => return proven,
            }
            sleep(EAGER_POLL / 4).await;
        }
    }

    /// Refuses the store if its log of zones has not come as far as NATS says.
    pub async fn check_zones(&self) -> Result<(), Error> {
        let (manifest, code) = self.identities().await?;
        let checked = self.check_zones_in(&self.store(), &manifest, code).await;
        if let Err(error @ Error::Shrunk { .. }) = &checked {
            self.refuse(error);
        }
        checked
    }

    async fn check_zones_in(&self, store: &Store, manifest: &Manifest, code: Code) -> Result<(), Error> {
        let head = self.board.read::<ZonesHead>(Key::Zones).await?.value;
        let number = head.filter(|head| head.life == life(code.0, manifest.restored_ms)).map_or(0, |head| head.number);
        let is_there = number == 0
            || store.exists(&names::entry(LogId::Zones, number)).await?
            || Log::zones(store.clone()).head().await? >= number;
        if is_there { Ok(()) } else { Err(self.shrunk(LogId::Zones, Milestone { number, branch: 0 }, code)) }
    }

    async fn check_bound(&self, Code(nats): Code) -> Result<(), Error> {
        if self.binding().await?.value.is_none_or(|binding| binding.nats != nats) {
            self.gate.doubt();
            return Err(StoreError::Refused("NATS has been given another store".into()).into());
        }
        Ok(())
    }

    /// Fails if any log has shrunk. Damage to one is not the whole store's fault, and stops only what needs that log.
    pub(crate) async fn check_logs(&self, store: &Store, manifest: &Manifest, code: Code) -> Result<(), Error> {
        // One at a time, so that only one catalog is in memory.
        for partition in Partition::all(manifest.partitions) {
            self.check_log(&Log::new(store.clone(), partition), manifest, code).await?;
            self.check_log(&Log::atlases(store.clone(), partition), manifest, code).await?;
        }
        self.check_zones_in(store, manifest, code).await
    }

    async fn check_log<S: State>(&self, log: &Log<S>, manifest: &Manifest, code: Code) -> Result<(), Error> {
        let Some(head) = self.head(log.id, manifest, code).await? else { return Ok(()) };
        match log.has_passed(head.milestone).await {
            Ok(true) if head.restored_ms == manifest.restored_ms => Ok(()),
            Ok(_) => Err(self.shrunk(log.id, head.milestone, code)),
            Err(StoreError::Unreadable { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn shrunk(&self, log: LogId, milestone: Milestone, code: Code) -> Error {
        Error::Shrunk { store: self.place.to_string(), log, number: milestone.number, code }
    }

    /// The head, unless it is void. Read it before the log, which can only have grown since.
    async fn head(&self, log: LogId, manifest: &Manifest, code: Code) -> Result<Option<Head>, Error> {
        let head = self.board.read::<Head>(key(log)).await?.value;
        Ok(head.filter(|head| head.nats == code.0 && head.restored_ms >= manifest.restored_ms))
    }

    async fn identities(&self) -> Result<(Manifest, Code), Error> {
        self.check()?;
        let binding = self.seen.lock().binding.clone();
        let manifest = self.place.manifest().await?;
        let restored_ms = *self.restored_ms.borrow();
        let found = manifest.zip(binding).filter(|(manifest, binding)| {
            (&manifest.deployment, manifest.restored_ms) == (&binding.deployment, restored_ms)
        });
        found.map(|(manifest, binding)| (manifest, Code(binding.nats))).ok_or_else(|| {
            self.gate.doubt();
            StoreError::Refused(format!("the store {} has been emptied, exchanged or restored", self.place)).into()
        })
    }
}
