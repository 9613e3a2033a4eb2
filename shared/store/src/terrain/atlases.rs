//! A partition's terrain in the store: the log of its atlases, and the packs that they list.

use std::ops::Range;

use bytes::Bytes;
use futures_util::future::try_join_all;
use object_store::path::Path;
use spoor_model::{Partition, wire::DecodeError};

use super::{Atlas, NewPack, Pack, Sheet, SheetIndex};
use crate::{Appended, Inventory, Log, State, Store, StoreError, names, random_id};

/// The terrain of one partition.
///
/// Where a read gives `None`, the pack is gone. A later atlas may have dropped it, so only the caller can tell whether
/// that is [damage](Atlases::missing).
#[derive(Debug, Clone)]
pub struct Atlases {
    pub(super) store: Store,
    pub(super) partition: Partition,
}

impl Atlases {
    /// Does no I/O.
    pub fn new(store: Store, partition: Partition) -> Self {
        Self { store, partition }
    }

    pub fn log(&self) -> Log<Atlas> {
        Log::atlases(self.store.clone(), self.partition)
    }

    /// Makes `next` count after `before`. A copy of the store passes for the store, and may have taken its place since
    /// the packs were written. Then `before` is put back, and the round has to be done again.
    pub async fn append(&self, before: &Atlas, next: &Atlas) -> Result<Appended, StoreError> {
        let (log, known) = (self.log(), before.needed());
        let appended = log.append(next).await?;
        for pack in next.needed().difference(&known).filter(|_| appended == Appended::Won) {
            if !self.store.exists(&names::pack(self.partition, pack)).await? {
                let undone = before.unchanged(next.link.next(random_id(), next.link.branch));
                return log.append(&undone).await.map(|_| Appended::Lost);
            }
        }
        Ok(appended)
    }

    /// Writes a pack, and returns its size. Its name is random, so one that is there already is from an earlier try.
    pub async fn write_pack(&self, pack: NewPack) -> Result<u64, StoreError> {
        let size = pack.bytes.len() as u64;
        self.store.create(&names::pack(self.partition, &pack.name), pack.bytes).await.map(|_| size)
    }

    pub async fn read_pack(&self, pack: &Pack) -> Result<Option<Bytes>, StoreError> {
        let bytes = self.store.get(&self.path(pack)).await?;
        let checked = bytes.iter().try_for_each(|bytes| pack.check(bytes));
        checked.map(|()| bytes).map_err(|cause| StoreError::unreadable(&self.path(pack), cause))
    }

    pub async fn read_index(&self, sheet: &Sheet) -> Result<Option<SheetIndex>, StoreError> {
        let Some(last) = sheet.packs.last() else { return Ok(Some(SheetIndex::default())) };
        let range = last.bytes.saturating_sub(sheet.index_bytes)..last.bytes;
        let bytes = self.store.find_range(&self.path(last), range).await?;
        let index = bytes.map(|bytes| SheetIndex::decode(&bytes, sheet.packs.len())).transpose();
        index.map_err(|cause| self.damaged(&last.name, cause))
    }

    /// Some ranges of the pack with this name, joined. Each takes a request.
    pub async fn read_ranges(&self, pack: &str, ranges: &[Range<u64>]) -> Result<Option<Vec<u8>>, StoreError> {
        let path = names::pack(self.partition, pack);
        let reads = Vec::from_iter(ranges.iter().map(|range| self.store.find_range(&path, range.clone())));
        Ok(try_join_all(reads).await?.into_iter().collect::<Option<Vec<_>>>().map(|pieces| pieces.concat()))
    }

    /// Blames what does not decode on its pack.
    pub fn damaged(&self, pack: &str, cause: DecodeError) -> StoreError {
        StoreError::unreadable(&names::pack(self.partition, pack), cause)
    }

    /// The error for a pack that is gone although the atlas which counts lists it.
    pub fn missing(&self, pack: &str) -> StoreError {
        StoreError::missing(&names::pack(self.partition, pack))
    }

    pub(super) fn path(&self, pack: &Pack) -> Path {
        names::pack(self.partition, &pack.name)
    }
}

/// Like [`Atlases::read_ranges`], for a pack that is in memory.
pub fn joined(pack: &[u8], ranges: &[Range<u64>]) -> Vec<u8> {
    Vec::from_iter(ranges.iter().filter_map(|range| pack.get(range.start as usize..range.end as usize))).concat()
}
