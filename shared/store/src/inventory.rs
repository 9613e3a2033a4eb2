//! What the two kinds of log that list objects have in common: commits list segments, and atlases list sheets of
//! terrain. Sweeping, verify, backup, restore and repair go through this, and so are written once.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use bytes::Bytes;
use object_store::{ObjectMeta, path::Path};
use spoor_model::{Partition, wire::DecodeError};

use crate::{Page, State, Store, StoreError};

/// The state of a partition's log, as a list of what lies in the store.
pub trait Inventory: State {
    /// What it lists: some objects that are of use only together.
    type Item: Send + Sync;

    /// The folder that holds the objects of all partitions.
    const ROOT: &str;

    /// A partition before its first entry.
    fn empty(partition: Partition) -> Self;

    /// The partition, and the number of the entry, that an object was written for. Both are in its name, so that
    /// an orphan can be told from an object whose entry is still on its way.
    fn origin(object: &Path) -> Option<(usize, u64)>;

    fn items(&self) -> impl Iterator<Item = &Arc<Self::Item>>;

    fn paths(&self, item: &Self::Item) -> Vec<Path>;

    /// Holds the `nth` of them against what the log says of it.
    fn check(item: &Self::Item, nth: usize, object: &[u8]) -> Result<(), DecodeError>;

    /// The same state with only some items, and with nothing that waits to be deleted.
    fn keeping(&self, keeps: impl Fn(&Self::Item) -> bool) -> Self;

    /// The names, without their extensions, of all objects that may rightly be in the store.
    fn needed(&self) -> HashSet<&str>;

    /// The pages whose segments are needed too, and are not among the items.
    fn unopened(&self) -> Vec<&Arc<Page>> {
        Vec::new()
    }

    /// The folders in which a writer that died may have left objects.
    fn folders(&self) -> BTreeSet<Path>;

    /// Whether an object that it does not need may be the last copy of something, and so is never swept.
    fn spares(&self, object: &ObjectMeta) -> bool;

    fn objects_of(&self, item: &Arc<Self::Item>) -> Vec<Object<Self>> {
        let paths = self.paths(item).into_iter().enumerate();
        paths.map(|(nth, path)| Object { item: item.clone(), nth, path }).collect()
    }
}

/// One object that a log lists.
pub struct Object<I: Inventory> {
    pub item: Arc<I::Item>,
    /// Which of that item's objects it is.
    pub nth: usize,
    pub path: Path,
}

impl<I: Inventory> Object<I> {
    /// Its bytes in a store or a backup, if they are sound there.
    pub async fn read(&self, store: &Store) -> Result<Bytes, StoreError> {
        let bytes = store.require(&self.path).await?;
        I::check(&self.item, self.nth, &bytes).map_err(|cause| StoreError::unreadable(&self.path, cause))?;
        Ok(bytes)
    }
}
