//! The one numbered log, which holds commits, atlases, directives and zones alike: reading it into a state, adding the
//! next entry, and trimming the old.
//!
//! Entries are only ever created, carry a checksum, and name the entry before them. A hole, damage or a fork is an
//! error, and is never taken for the end.
//!
//! Entries are deleted up to the *horizon*: the snapshot before the newest. A writer that slept through that could
//! create one of those numbers again. So whoever writes or reads an entry looks at the horizon afterwards, and trusts
//! the entry only if it lies above.

mod link;
mod state;
#[cfg(test)]
mod tests;
mod walk;

use object_store::path::Path;
use spoor_model::Partition;

pub use self::{
    link::{Link, Milestone, random_id},
    state::{LogEntry, LogId, State},
    walk::Walk,
};
use crate::{Catalog, DirectiveLog, Inventory, Store, StoreError, error::unless_damaged, names, terrain::Atlas};

#[derive(Debug, Clone)]
pub struct Log<S = Catalog> {
    pub(crate) store: Store,
    pub id: LogId,
    pub(crate) empty: S,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Appended {
    /// The entry is in the log.
    Won,
    /// Another writer took that number or may have, or the entry before is gone. The loser must start again from the
    /// store, and purge and delete nothing.
    Lost,
}

/// The numbers of a log's objects, each sorted.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub entries: Vec<u64>,
    pub snapshots: Vec<u64>,
}

impl Listing {
    pub fn head(&self) -> u64 {
        self.entries.last().max(self.snapshots.last()).copied().unwrap_or_default()
    }

    /// Keeping two snapshots, and the entries between them, lets the log outlive damage to one.
    pub fn horizon(&self) -> u64 {
        self.snapshots.iter().nth_back(1).copied().unwrap_or_default()
    }
}

impl<I: Inventory> Log<I> {
    /// A partition's commits or atlases.
    pub fn of(store: Store, partition: Partition) -> Self {
        let empty = I::empty(partition);
        Self { store, id: empty.log(), empty }
    }
}

impl Log {
    /// A partition's commits.
    pub fn new(store: Store, partition: Partition) -> Self {
        Self::of(store, partition)
    }
}

impl Log<Atlas> {
    pub fn atlases(store: Store, partition: Partition) -> Self {
        Self::of(store, partition)
    }
}

impl Log<DirectiveLog> {
    pub fn directives(store: Store) -> Self {
        Self { store, id: LogId::Directives, empty: DirectiveLog::default() }
    }
}

impl<S: State> Log<S> {
    /// The latest state, from the latest sound snapshot and the entries since.
    pub async fn load(&self) -> Result<S, StoreError> {
        loop {
            let listing = self.list().await?;
            let loaded = self.load_listed(&listing).await;
            // What is missing or out of place may have been trimmed meanwhile.
            if self.horizon().await? == listing.horizon() {
                return loaded;
            }
        }
    }

    /// The latest state, from one that was read before.
    pub async fn refresh(&self, state: S) -> Result<S, StoreError> {
        let listing = self.list().await?;
        let head = listing.head();
        if (listing.horizon()..=head).contains(&state.number()) {
            if head == state.number() {
                return Ok(state);
            } else if let Some(state) = self.advance_to(state, head).await? {
                return Ok(state);
            }
        }
        self.load().await
    }

    /// The state as of an entry that is known to exist. `None` if the way there has been trimmed or does not hold, in
    /// which case [`Self::load`] finds another way or names the damage.
    pub async fn advance_to(&self, mut state: S, number: u64) -> Result<Option<S>, StoreError> {
        let base = state.number();
        match self.step_to(&mut state, number).await {
            Err(error) if error.is_damage() => Ok(None),
            Err(error) => Err(error),
            Ok(()) => Ok((base >= self.horizon().await?).then_some(state)),
        }
    }

    /// Creates an entry. All that it lists must be in the store. After an error, call it again with the same entry.
    pub async fn append(&self, entry: &S::Entry) -> Result<Appended, StoreError> {
        let number = entry.link().number;
        // In a store that was rolled back, the entry would lie beyond a hole, or follow another writer's.
        let won = self.holds(number - 1, |before| before.leads_to(entry.link())).await?
            && self.create(&names::entry(self.id, number), entry).await?
            && number > self.horizon().await?;
        Ok(if won { Appended::Won } else { Appended::Lost })
    }

    /// Saves a state, so that nobody has to read the entries before it, and deletes what lies below the horizon.
    pub async fn snapshot(&self, state: &S) -> Result<(), StoreError> {
        // A snapshot in a store that was rolled back would list what is gone, and hide the loss.
        let is_held = self.holds(state.number(), |found| found.writer == state.link().writer).await?;
        if is_held { self.save(state).await } else { Ok(()) }
    }

    /// Whether the log has the entry at `milestone`, or has grown from it. It usually takes one request.
    pub async fn has_passed(&self, milestone: Milestone) -> Result<bool, StoreError> {
        let Milestone { number, branch } = milestone;
        let entry = unless_damaged(self.read(&names::entry(self.id, number), number).await)?.flatten();
        Ok(entry.is_some_and(|entry| entry.link().branch == branch) || self.load().await?.link().has_passed(milestone))
    }

    /// The highest number of any entry or snapshot, sound or not.
    pub async fn head(&self) -> Result<u64, StoreError> {
        Ok(self.list().await?.head())
    }

    /// Makes a snapshot whose link is a [leap](Link::leap_past) count, whatever the log held. Two snapshots move the horizon
    /// above all that was there, and the entry between them is what a reader falls back on if the second is damaged.
    pub async fn install(&self, snapshot: &S::Entry) -> Result<Appended, StoreError> {
        let mut state = self.state_of(snapshot);
        self.save(&state).await?;
        let between = state.unchanged(state.link().next(random_id(), state.link().branch));
        if self.append(&between).await? == Appended::Lost {
            return Ok(Appended::Lost);
        }
        state.apply(&between);
        self.save(&state).await.map(|()| Appended::Won)
    }

    pub(crate) fn state_of(&self, snapshot: &S::Entry) -> S {
        let mut state = self.empty.clone();
        state.apply(snapshot);
        state
    }

    pub(crate) async fn horizon(&self) -> Result<u64, StoreError> {
        Ok(self.list_below(&names::snapshots(self.id)).await?.horizon())
    }

    pub(crate) async fn list(&self) -> Result<Listing, StoreError> {
        self.list_below(&names::log(self.id)).await
    }

    /// An entry or a snapshot, if it exists.
    pub(crate) async fn read(&self, path: &Path, number: u64) -> Result<Option<S::Entry>, StoreError> {
        let Some(bytes) = self.store.get(path).await? else { return Ok(None) };
        let entry = S::Entry::decode(&bytes).map_err(|cause| StoreError::unreadable(path, cause))?;
        if (entry.log(), entry.link().number) != (self.id, number) {
            let what = format_args!("it holds number {} of {}", entry.link().number, entry.log());
            return Err(StoreError::damaged(path, what));
        }
        Ok(Some(entry))
    }

    /// A snapshot that must exist.
    pub async fn read_snapshot(&self, number: u64) -> Result<S, StoreError> {
        Ok(self.state_of(&self.require(&names::snapshot(self.id, number), number).await?))
    }

    async fn require(&self, path: &Path, number: u64) -> Result<S::Entry, StoreError> {
        self.read(path, number).await?.ok_or_else(|| StoreError::missing(path))
    }

    /// Moves a state on by the entries up to `last`, which must exist.
    async fn step_to(&self, state: &mut S, last: u64) -> Result<(), StoreError> {
        for number in state.number() + 1..=last {
            let path = names::entry(self.id, number);
            let entry = self.require(&path, number).await?;
            if !state.link().leads_to(entry.link()) {
                return Err(StoreError::damaged(&path, "it follows another entry than the one before it"));
            }
            state.apply(&entry);
        }
        Ok(())
    }

    async fn load_listed(&self, listing: &Listing) -> Result<S, StoreError> {
        let (mut state, mut passed) = (self.empty.clone(), None);
        for &number in listing.snapshots.iter().rev() {
            match self.read_snapshot(number).await {
                Ok(snapshot) => {
                    state = snapshot;
                    break;
                }
                Err(error) if error.is_damage() && number > listing.horizon() => {
                    tracing::warn!(%error, "passing over a damaged snapshot");
                    passed = Some(error);
                }
                Err(error) => return Err(error),
            }
        }
        match (self.step_to(&mut state, listing.head()).await, passed) {
            // The entries that lead to a restored or copied snapshot were never there.
            (Err(error), Some(snapshot)) if error.is_damage() && listing.entries.is_empty() => Err(snapshot),
            (stepped, _) => stepped.map(|()| state),
        }
    }

    async fn save(&self, state: &S) -> Result<(), StoreError> {
        self.create(&names::snapshot(self.id, state.number()), &state.snapshot()).await?;
        self.trim().await
    }

    /// Deletes what lies below the horizon.
    pub async fn trim(&self) -> Result<(), StoreError> {
        let listing = self.list().await?;
        let (id, horizon) = (self.id, listing.horizon());
        let entries = listing.entries.iter().filter(|number| **number <= horizon);
        let snapshots = listing.snapshots.iter().filter(|number| **number < horizon);
        let trimmed = (entries.map(|number| names::entry(id, *number)))
            .chain(snapshots.map(|number| names::snapshot(id, *number)));
        self.store.delete(trimmed.collect()).await
    }

    /// Whether the entry or the snapshot with this number is the one that is meant. A damaged one is taken for it,
    /// since the writer that goes on is what mends the log, by its next snapshot.
    async fn holds(&self, number: u64, is_meant: impl Fn(&Link) -> bool) -> Result<bool, StoreError> {
        if number == 0 {
            return Ok(true);
        }
        for path in [names::entry(self.id, number), names::snapshot(self.id, number)] {
            let read = unless_damaged(self.read(&path, number).await)?;
            if read.is_none_or(|found| found.is_some_and(|found| is_meant(found.link()))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn create(&self, path: &Path, entry: &S::Entry) -> Result<bool, StoreError> {
        let bytes = entry.encode().map_err(|cause| StoreError::damaged(path, cause))?;
        self.store.create(path, bytes.into()).await
    }

    async fn list_below(&self, prefix: &Path) -> Result<Listing, StoreError> {
        let mut listing = Listing::default();
        for path in self.store.list(prefix).await? {
            let Some(number) = names::number(&path) else { continue };
            if path == names::entry(self.id, number) {
                listing.entries.push(number);
            } else if path == names::snapshot(self.id, number) {
                listing.snapshots.push(number);
            }
        }
        Ok(listing)
    }
}
