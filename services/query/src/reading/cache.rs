//! The store's segments, behind caches of indexes and blocks. A segment never changes, so the caches are never stale.

use std::sync::Arc;

use bytes::Bytes;
use quick_cache::sync::Cache;
use spoor_paths::track::{Block, Entry, Index};
use spoor_store::{Segment, Store, StoreError};

use super::source::Source;
use crate::caches::{ByteCache, BytesOf, CacheMeters};

/// How many segments without a readable index a replica remembers.
const MOST_UNREADABLE: usize = 4096;

/// What a block takes beyond its bytes: the cache's own entry, and the allocator's headers.
const BLOCK_OVERHEAD: usize = 160;

/// Likewise for reconciled sessions, which have an index and a description too.
const RECONCILED_OVERHEAD: usize = 1024;

pub struct SegmentCache {
    pub store: Store,
    indexes: ByteCache<String, Arc<Index>>,
    /// By a segment's name, and the number of a block in it.
    blocks: ByteCache<(String, usize), Bytes>,
    /// What rival sessions amount to, by a digest of them.
    pub reconciled: ByteCache<u64, Vec<Source>>,
    unreadable_indexes: Cache<String, ()>,
    index_meters: CacheMeters,
    block_meters: CacheMeters,
}

impl SegmentCache {
    pub fn new(store: Store, cache_bytes: u64) -> Self {
        let half = cache_bytes / 2;
        let index_bytes = BytesOf(|name: &String, index: &Arc<Index>| {
            let parts = index.blocks.len() * size_of::<Block>() + index.entries().count() * size_of::<Entry>();
            name.len() + size_of::<Index>() + parts + index.head_bytes as usize
        });
        let block_bytes =
            BytesOf(|(name, _): &(String, usize), bytes: &Bytes| name.len() + bytes.len() + BLOCK_OVERHEAD);
        let source_bytes = BytesOf(|_: &u64, sources: &Vec<Source>| {
            sources.iter().map(|source| source.segment.bytes as usize + RECONCILED_OVERHEAD).sum()
        });
        Self {
            store,
            indexes: Cache::with_weighter((half / 2048) as usize + 1, half, index_bytes),
            blocks: Cache::with_weighter((half / 4096) as usize + 1, half - half / 4, block_bytes),
            reconciled: Cache::with_weighter((half / 8192) as usize + 1, half / 4, source_bytes),
            unreadable_indexes: Cache::new(MOST_UNREADABLE),
            index_meters: CacheMeters::register("index"),
            block_meters: CacheMeters::register("block"),
        }
    }

    pub fn clear(&self) {
        self.indexes.clear();
        self.blocks.clear();
        self.reconciled.clear();
    }

    /// Whether the last attempt to read the segment's index found it unreadable.
    pub fn had_unreadable_index(&self, segment: &Segment) -> bool {
        self.unreadable_indexes.contains_key(&segment.name)
    }

    pub async fn index(&self, segment: &Segment) -> Result<Arc<Index>, StoreError> {
        let mut missed = false;
        let read = async {
            missed = true;
            let index = self.store.read_index(segment).await?;
            self.unreadable_indexes.remove(&segment.name);
            Ok(Arc::new(index))
        };
        let index = self.indexes.get_or_insert_async(&segment.name, read).await;
        self.index_meters.count((!missed).into(), missed.into());
        if let Err(StoreError::Unreadable { .. }) = index {
            self.unreadable_indexes.insert(segment.name.clone(), ());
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
