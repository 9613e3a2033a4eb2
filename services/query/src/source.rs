//! Reads `.track` data the same way whether it is a stored segment or a compactor's answer.

use std::{ops::Range, sync::Arc};

use axum::http::StatusCode;
use bytes::Bytes;
use quick_cache::{Weighter, sync::Cache};
use spoor_archive::{ArchiveError, Segment, Store};
use spoor_format::{
    track::{Block, Entry, Index},
    wire::DecodeError,
};
use spoor_runtime::Problem;
use spoor_track::Piece;

/// How many requests one question has out to the store at once.
pub const CONCURRENT_READS: usize = 16;

/// Pieces of one instance and surface.
#[derive(Debug, Clone)]
pub struct Source {
    pub segment: Arc<Segment>,
    /// The object itself, if it is not committed yet.
    uncommitted: Option<(Arc<Index>, Bytes)>,
}

impl Source {
    pub fn stored(segment: &Arc<Segment>) -> Self {
        Self { segment: segment.clone(), uncommitted: None }
    }

    pub fn is_stored(&self) -> bool {
        self.uncommitted.is_none()
    }

    pub fn uncommitted(object: &Bytes) -> Result<Self, Problem> {
        let index = Index::decode(object).map_err(bad_tail)?;
        let segment = Arc::new(Segment::describing(String::new(), &index));
        Ok(Self { segment, uncommitted: Some((Arc::new(index), object.clone())) })
    }
}

/// The store, with a cache of indexes. Segments never change, so the cache is never stale.
pub struct SourceReader {
    pub store: Store,
    indexes: Cache<String, Arc<Index>, IndexBytes>,
}

#[derive(Clone)]
struct IndexBytes;

impl Weighter<String, Arc<Index>> for IndexBytes {
    fn weight(&self, name: &String, index: &Arc<Index>) -> u64 {
        let parts = index.blocks.len() * size_of::<Block>() + index.entries().count() * size_of::<Entry>();
        (name.len() + size_of::<Index>() + parts) as u64 + u64::from(index.head_bytes)
    }
}

impl SourceReader {
    pub fn new(store: Store, cache_bytes: u64) -> Self {
        Self { store, indexes: Cache::with_weighter((cache_bytes / 2048) as usize + 1, cache_bytes, IndexBytes) }
    }

    /// Empties the cache, whose indexes hold names.
    pub fn forget(&self) {
        self.indexes.clear();
    }

    pub async fn index(&self, source: &Source) -> Result<Arc<Index>, Problem> {
        if let Some((index, _)) = &source.uncommitted {
            return Ok(index.clone());
        }
        let read = async { self.store.read_index(&source.segment).await.map(Arc::new) };
        self.indexes.get_or_insert_async(&source.segment.name, read).await.map_err(store_problem)
    }

    /// The pieces of some neighbouring blocks.
    pub async fn pieces(&self, source: &Source, blocks: Range<usize>) -> Result<Vec<Piece>, Problem> {
        let index = self.index(source).await?;
        let blocks = &index.blocks[blocks];
        let Some((_, object)) = &source.uncommitted else {
            return self.store.read_blocks(&source.segment, blocks).await.map_err(store_problem);
        };
        let mut pieces = Vec::new();
        for block in blocks {
            let bytes = object.get(block.range.start as usize..block.range.end as usize).unwrap_or_default();
            pieces.append(&mut block.decode(bytes).map_err(bad_tail)?);
        }
        Ok(pieces)
    }
}

/// An outage is worth trying again; damage is not.
pub fn store_problem(error: ArchiveError) -> Problem {
    tracing::error!(%error, "a question could not be answered");
    match error {
        ArchiveError::Unavailable { .. } => Problem::unavailable(error),
        _ => Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

fn bad_tail(error: DecodeError) -> Problem {
    Problem::unavailable(format_args!("cannot read a compactor's answer: {error}"))
}
