//! The store's segments, behind caches of indexes and blocks. A segment never changes, so the caches are never stale.

use std::sync::Arc;

use bytes::Bytes;
use quick_cache::sync::Cache;
use spoor_datasets::State;
use spoor_paths::track::{Block, Entry, Index};
use spoor_store::{Page, Run, Segment, Store, StoreError};

use super::{debut::Debut, source::Source};
use crate::caches::{ByteCache, BytesOf, CacheMeters};

/// How many segments without a readable index a replica remembers.
const MOST_UNREADABLE: usize = 4096;

/// What a block takes beyond its bytes: the cache's own entry, and the allocator's headers.
const BLOCK_OVERHEAD: usize = 160;

/// Likewise for reconciled sessions, which have an index and a description too.
const RECONCILED_OVERHEAD: usize = 1024;

/// The room for states. The largest has to fit, so it is one shard, which an estimate of few entries gives.
const STATE_BYTES: u64 = 32 << 20;
const FEW_STATES: usize = 32;

/// Paths and records share one cache, so that whichever is asked about has all of its room.
#[derive(Clone)]
enum AnyIndex {
    Paths(Arc<Index>),
    Records(Arc<spoor_datasets::Index>),
    /// Made of an index, and kept under a key of its own.
    Debuts(Arc<[Debut]>),
}

pub struct SegmentCache {
    pub store: Store,
    indexes: ByteCache<String, AnyIndex>,
    /// By a segment's name, and the number of a block in it. The catalog's pages and frames are here too, compressed.
    blocks: ByteCache<(String, usize), Bytes>,
    /// What rival sessions amount to, by a digest of them.
    pub reconciled: ByteCache<u64, Vec<Source>>,
    /// What the records of a dataset of state amount to, likewise.
    pub states: ByteCache<u64, Arc<State>>,
    unreadable_indexes: Cache<String, Arc<Segment>>,
    index_meters: CacheMeters,
    block_meters: CacheMeters,
}

impl SegmentCache {
    pub fn new(store: Store, cache_bytes: u64) -> Self {
        let half = cache_bytes / 2;
        let index_bytes = BytesOf(|name: &String, index: &AnyIndex| match index {
            AnyIndex::Paths(index) => {
                let parts = index.blocks.len() * size_of::<Block>() + index.entries().count() * size_of::<Entry>();
                name.len() + size_of::<Index>() + parts + index.head_bytes as usize
            }
            AnyIndex::Records(index) => name.len() + index.memory_bytes(),
            AnyIndex::Debuts(debuts) => name.len() + size_of_val(&**debuts) + BLOCK_OVERHEAD,
        });
        let block_bytes =
            BytesOf(|(name, _): &(String, usize), bytes: &Bytes| name.len() + bytes.len() + BLOCK_OVERHEAD);
        let source_bytes = BytesOf(|_: &u64, sources: &Vec<Source>| {
            sources.iter().map(|source| source.segment.bytes as usize + RECONCILED_OVERHEAD).sum()
        });
        let state_bytes = BytesOf(|_: &u64, state: &Arc<State>| state.memory_bytes() + BLOCK_OVERHEAD);
        Self {
            store,
            indexes: Cache::with_weighter((half / 2048) as usize + 1, half, index_bytes),
            blocks: Cache::with_weighter((half / 4096) as usize + 1, half - half / 4, block_bytes),
            reconciled: Cache::with_weighter((half / 8192) as usize + 1, half / 4, source_bytes),
            states: Cache::with_weighter(FEW_STATES, STATE_BYTES, state_bytes),
            unreadable_indexes: Cache::new(MOST_UNREADABLE),
            index_meters: CacheMeters::register("index"),
            block_meters: CacheMeters::register("block"),
        }
    }

    pub fn clear(&self) {
        self.indexes.clear();
        self.blocks.clear();
        self.reconciled.clear();
        self.states.clear();
    }

    /// Whether the last attempt to read the segment's index found it unreadable.
    pub fn had_unreadable_index(&self, segment: &Segment) -> bool {
        self.unreadable_indexes.contains_key(&segment.name)
    }

    /// Those segments, and the outlines of such pages.
    pub fn unreadable(&self) -> Vec<Arc<Segment>> {
        self.unreadable_indexes.iter().map(|(_, segment)| segment).collect()
    }

    /// A page of the catalog, as it is stored.
    pub async fn page(&self, page: &Page) -> Result<Bytes, StoreError> {
        let part = page.part();
        let read = self.block((page.name().into(), 0), part.read(&self.store)).await;
        match read {
            Err(StoreError::Unreadable { .. }) => {
                self.unreadable_indexes.insert(page.name().into(), page.outline.clone())
            }
            Ok(_) => _ = self.unreadable_indexes.remove(page.name()),
            Err(_) => {}
        }
        read
    }

    /// A frame of the index by player, as it is stored.
    pub async fn frame(&self, run: &Run, number: usize) -> Result<Bytes, StoreError> {
        self.block((run.part.name().into(), number), run.read_frame(&self.store, number)).await
    }

    pub async fn index(&self, segment: &Segment) -> Result<Arc<Index>, StoreError> {
        let read = async { Ok(AnyIndex::Paths(self.store.read_index(segment).await?.into())) };
        let AnyIndex::Paths(index) = self.any_index(segment, &segment.name, read).await? else { unreachable!() };
        Ok(index)
    }

    pub async fn record_index(&self, segment: &Segment) -> Result<Arc<spoor_datasets::Index>, StoreError> {
        let read = async { Ok(AnyIndex::Records(self.store.read_record_index(segment).await?.into())) };
        let AnyIndex::Records(index) = self.any_index(segment, &segment.name, read).await? else { unreachable!() };
        Ok(index)
    }

    /// Those of a segment of records. Its index is not kept for this, since the cluster's would not fit.
    pub async fn record_debuts(&self, segment: &Segment) -> Result<Arc<[Debut]>, StoreError> {
        let read = async {
            let index = self.store.read_record_index(segment).await?;
            let own = index.entries.iter().filter(|entry| !entry.is_mention);
            let debuts = own.filter_map(|it| Some(Debut::new(it.player.as_ref()?, it.backfill, it.window.from_ms)));
            Ok(AnyIndex::Debuts(debuts.collect()))
        };
        let AnyIndex::Debuts(debuts) = self.any_index(segment, &debuts_key(segment), read).await? else {
            unreachable!()
        };
        Ok(debuts)
    }

    pub fn debuts(&self, segment: &Segment) -> Option<Arc<[Debut]>> {
        match self.indexes.get(&debuts_key(segment))? {
            AnyIndex::Debuts(debuts) => Some(debuts),
            _ => None,
        }
    }

    pub fn keep_debuts(&self, segment: &Segment, debuts: Arc<[Debut]>) {
        self.indexes.insert(debuts_key(segment), AnyIndex::Debuts(debuts));
    }

    pub async fn record_block(
        &self,
        segment: &Segment,
        index: &spoor_datasets::Index,
        number: usize,
    ) -> Result<Bytes, StoreError> {
        self.block((segment.name.clone(), number), self.store.read_record_block(segment, &index.blocks[number])).await
    }

    async fn block(
        &self,
        key: (String, usize),
        read: impl Future<Output = Result<Bytes, StoreError>>,
    ) -> Result<Bytes, StoreError> {
        let mut missed = false;
        let read = async {
            missed = true;
            // A copy, since the response may be a slice of a larger buffer.
            Ok(Bytes::copy_from_slice(&read.await?))
        };
        let bytes = self.blocks.get_or_insert_async(&key, read).await;
        self.block_meters.count((!missed).into(), missed.into());
        bytes
    }

    /// It gives what `read` would, since no two kinds share a key.
    async fn any_index(
        &self,
        segment: &Segment,
        key: &str,
        read: impl Future<Output = Result<AnyIndex, StoreError>>,
    ) -> Result<AnyIndex, StoreError> {
        let mut missed = false;
        let read = async {
            missed = true;
            let index = read.await?;
            self.unreadable_indexes.remove(&segment.name);
            Ok(index)
        };
        let index = self.indexes.get_or_insert_async(key, read).await;
        self.index_meters.count((!missed).into(), missed.into());
        if let Err(StoreError::Unreadable { .. }) = index {
            self.unreadable_indexes.insert(segment.name.clone(), Arc::new(segment.clone()));
        }
        index
    }

    /// Neighbouring blocks, of which the first has the number `first`, in one request at most.
    pub async fn blocks(&self, segment: &Segment, first: usize, blocks: &[Block]) -> Result<Vec<Bytes>, StoreError> {
        let key = |place: usize| (segment.name.clone(), first + place);
        let mut found: Vec<_> = (0..blocks.len()).map(|place| self.blocks.get(&key(place))).collect();
        let hits = found.iter().flatten().count();
        self.block_meters.count(hits, blocks.len() - hits);
        if let Some((from, to)) = found.iter().position(Option::is_none).zip(found.iter().rposition(Option::is_none)) {
            for (place, bytes) in (from..).zip(self.store.read_block_bytes(segment, &blocks[from..=to]).await?) {
                // A copy, since a slice would keep the whole response alive.
                let bytes = Bytes::copy_from_slice(&bytes);
                self.blocks.insert(key(place), bytes.clone());
                found[place] = Some(bytes);
            }
        }
        Ok(found.into_iter().flatten().collect())
    }
}

fn debuts_key(segment: &Segment) -> String {
    format!("{} debuts", segment.name)
}
