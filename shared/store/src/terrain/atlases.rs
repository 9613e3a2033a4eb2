//! A partition's terrain in the store: the log of its atlases, and the packs that they list.

use std::ops::Range;

use bytes::Bytes;
use object_store::path::Path;
use spoor_model::{Partition, wire::DecodeError};

use super::{Atlas, NewPack, Pack, Sheet, TileIndex, TileRef};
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

    pub async fn read_index(&self, sheet: &Sheet) -> Result<Option<TileIndex>, StoreError> {
        let Some(last) = sheet.packs.last() else { return Ok(Some(TileIndex::default())) };
        let bytes = self.read_range(last, last.bytes.saturating_sub(sheet.index_bytes)..last.bytes).await?;
        let index = bytes.map(|bytes| TileIndex::decode(&bytes, sheet.packs.len())).transpose();
        index.map_err(|cause| StoreError::unreadable(&self.path(last), cause))
    }

    /// The bytes for [`TileRef::decode`], of a tile from this sheet's index.
    pub async fn read_tile(&self, sheet: &Sheet, tile: TileRef) -> Result<Option<Bytes>, StoreError> {
        self.read_range(&sheet.packs[tile.pack as usize], tile.range()).await
    }

    /// Blames a tile that does not decode on its pack.
    pub fn damaged_tile(&self, sheet: &Sheet, tile: TileRef, cause: DecodeError) -> StoreError {
        StoreError::unreadable(&self.path(&sheet.packs[tile.pack as usize]), cause)
    }

    /// The error for a pack that is gone although the atlas which counts lists it: a tile's, or else the index's.
    pub fn missing(&self, sheet: &Sheet, tile: Option<TileRef>) -> StoreError {
        let name = tile.map_or(sheet.version(), |tile| &sheet.packs[tile.pack as usize].name);
        StoreError::missing(&names::pack(self.partition, name))
    }

    pub(super) fn path(&self, pack: &Pack) -> Path {
        names::pack(self.partition, &pack.name)
    }

    async fn read_range(&self, pack: &Pack, range: Range<u64>) -> Result<Option<Bytes>, StoreError> {
        self.store.find_range(&self.path(pack), range).await
    }
}
