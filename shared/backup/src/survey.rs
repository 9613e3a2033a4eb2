//! Going through every object that a log lists, while a compactor may be replacing them.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use spoor_store::{Fault, Inventory, Object, Store, StoreError};

/// Objects that are held in memory at once.
const CONCURRENT_OBJECTS: usize = 16;

/// A log's state, and what became of each object that it lists.
pub struct Survey<I, T> {
    pub state: I,
    outcomes: HashMap<Path, Result<T, Fault>>,
}

impl<I: Inventory, T> Survey<I, T> {
    /// An object that is gone may have been merged into another. So after a fault the state is loaded again, and the
    /// fault counts only if the object is still listed.
    pub async fn take(
        load: impl AsyncFn() -> Result<I, StoreError>,
        visit: impl AsyncFn(&Object<I>) -> Result<Result<T, Fault>, StoreError>,
    ) -> Result<Self, StoreError> {
        let mut outcomes = HashMap::new();
        loop {
            let state = load().await?;
            let objects = state.items().flat_map(|item| state.objects_of(item));
            let visits = objects
                .filter(|object| !outcomes.contains_key(&object.path))
                .map(async |object| visit(&object).await.map(|outcome| (object.path, outcome)));
            let new: Vec<_> = stream::iter(visits).buffer_unordered(CONCURRENT_OBJECTS).try_collect().await?;
            let is_settled = new.iter().all(|(_, outcome)| outcome.is_ok());
            outcomes.extend(new);
            if is_settled {
                return Ok(Self { state, outcomes });
            }
        }
    }

    /// Reads each object of a store, and has `learn` look at those that are sound.
    pub async fn check(
        store: &Store,
        load: impl AsyncFn() -> Result<I, StoreError>,
        learn: impl Fn(&Object<I>, &[u8]) -> T,
    ) -> Result<Self, StoreError> {
        let read = async |object: &Object<I>| match object.read(store).await {
            Ok(bytes) => Ok(Ok(learn(object, &bytes))),
            Err(error) => store.blame(error).await.map(Err),
        };
        Self::take(load, read).await
    }

    /// What became of an item's objects.
    pub fn of(&self, item: &I::Item) -> impl Iterator<Item = &Result<T, Fault>> {
        self.state.paths(item).into_iter().filter_map(|path| self.outcomes.get(&path))
    }

    pub fn is_sound(&self, item: &I::Item) -> bool {
        self.of(item).all(Result::is_ok)
    }

    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        self.state.items().flat_map(|item| self.of(item)).filter_map(|outcome| outcome.as_ref().err().cloned())
    }
}
