//! What a repair is given, what it reports, and the few ways in which it changes a store.

use bytes::Bytes;
use spoor_store::{Appended, Fault, Inventory, Log, Object, Part, State, Store, StoreError, unless_damaged};

/// A compactor that commits between the reading of a log and its new state makes the repair of that log start over.
pub const ATTEMPTS: usize = 5;

/// What a repair may use and do.
#[derive(Debug, Clone, Copy)]
pub struct Repair<'a> {
    pub store: &'a Store,
    pub backup: Option<&'a Store>,
    /// Only plan.
    pub is_dry_run: bool,
    /// The operator has chosen to go on without directives of which no copy is left.
    pub drops_lost_directives: bool,
    /// List again what a restore has hidden.
    pub unhides: bool,
    /// The count that the services are set to. It is needed only where no `spoor.json` is left.
    pub partitions: u16,
    pub now_ms: i64,
}

#[derive(Debug, Default)]
pub struct Repaired {
    /// Each object, and how it was made whole.
    pub mended: Vec<Fault>,
    /// Each object that is gone for good, and what that costs.
    pub lost: Vec<Fault>,
    /// What needs a decision or a better backup.
    pub left: Vec<Fault>,
}

impl Repair<'_> {
    /// An object's bytes, if they are sound or can be replaced by the backup's.
    pub(super) async fn mend<I: Inventory>(
        &self,
        object: &Object<I>,
        done: &mut Repaired,
    ) -> Result<Option<Bytes>, StoreError> {
        let own = unless_damaged(object.read(self.store).await)?;
        let (None, Some(backup)) = (&own, self.backup) else { return Ok(own) };
        let Some(copy) = unless_damaged(object.read(backup).await)? else { return Ok(None) };
        if !self.is_dry_run {
            self.store.replace(&object.path, copy.clone()).await?;
        }
        done.mended.push(Fault::new(&object.path, "taken from the backup"));
        Ok(Some(copy))
    }

    /// The same for a page or a run, with what is wrong if it stays unsound.
    pub(super) async fn mend_part(&self, part: &Part, done: &mut Repaired) -> Result<Result<Bytes, Fault>, StoreError> {
        let fault = match part.read(self.store).await {
            Err(error) if error.is_damage() => self.store.blame(error).await?,
            own => return own.map(Ok),
        };
        let Some(backup) = self.backup else { return Ok(Err(fault)) };
        let Some(copy) = unless_damaged(part.read(backup).await)? else { return Ok(Err(fault)) };
        if !self.is_dry_run {
            self.store.replace(&part.path(), copy.clone()).await?;
        }
        done.mended.push(Fault::new(part.path(), "taken from the backup"));
        Ok(Ok(copy))
    }

    /// Gives a log a new state, unless it has gone on from `head`.
    pub(super) async fn install<S: State>(
        &self,
        log: &Log<S>,
        head: u64,
        snapshot: &S::Entry,
    ) -> Result<Appended, StoreError> {
        if self.is_dry_run {
            return Ok(Appended::Won);
        }
        // Before, so that no compactor purges by what it has committed meanwhile. After, so that each starts afresh.
        self.store.note_restore(self.now_ms).await?;
        if log.head().await? != head || log.install(snapshot).await? == Appended::Lost {
            return Ok(Appended::Lost);
        }
        self.store.note_restore(self.now_ms).await.map(|()| Appended::Won)
    }
}

impl Repaired {
    pub(super) fn absorb(&mut self, other: Self) {
        self.mended.extend(other.mended);
        self.lost.extend(other.lost);
        self.left.extend(other.left);
    }
}

pub fn too_busy<T>() -> Result<T, StoreError> {
    refuse("the store changes faster than it can be mended: stop the compactors, and repair again")
}

pub fn refuse<T>(why: &str) -> Result<T, StoreError> {
    Err(StoreError::Misconfigured(why.into()))
}
