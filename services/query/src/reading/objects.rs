//! Reads objects for one question, a `.track` in the same way whether it is stored or in a tail. It passes over what is
//! damaged, and notes that the answer lacks it.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use spoor_paths::{
    Piece,
    track::{Block, Index},
};
use spoor_runtime::Problem;
use spoor_store::{Segment, StoreError};

use super::{
    cache::SegmentCache,
    lacks::Lacks,
    problems::{bad_tail, store_problem},
    source::Source,
};

/// How many requests one question has out to the store at once.
pub const CONCURRENT_READS: usize = 16;

/// Neighbouring blocks of a source as they are stored, at a tenth of the size of their points.
pub struct Blocks {
    pub source: Source,
    index: Arc<Index>,
    first: usize,
    /// `None` for one that cannot be read.
    bytes: Vec<Option<Bytes>>,
}

impl Blocks {
    /// The pieces of one block after another.
    pub fn decode(&self) -> impl Iterator<Item = Result<Vec<Piece>, Problem>> {
        let blocks = self.index.blocks.iter().skip(self.first).zip(&self.bytes);
        blocks.filter_map(|(block, bytes)| Some((block, bytes.as_ref()?))).map(|(block, bytes)| {
            if self.source.in_memory.is_none() {
                self.source.segment.decode_block(block, bytes).map_err(store_problem)
            } else {
                block.decode(bytes).map_err(bad_tail)
            }
        })
    }
}

pub struct ObjectReader {
    pub cache: Arc<SegmentCache>,
    pub lacks: Lacks,
}

impl ObjectReader {
    /// An index that cannot be read comes back empty. The segment has then not been checked against the erasures, so
    /// it stays empty for the whole question, even if a repair comes between.
    pub async fn index(&self, source: &Source) -> Result<Arc<Index>, Problem> {
        let Segment { instance, surface, .. } = &*source.segment;
        match source.excerpt.as_ref().filter(|_| !self.lacks.is_left_out(&source.segment)) {
            Some(excerpt) => Ok(Arc::new(excerpt.index(instance.clone(), surface.clone()))),
            None => self.whole_index(source).await,
        }
    }

    async fn whole_index(&self, source: &Source) -> Result<Arc<Index>, Problem> {
        let Source { segment, in_memory, unopened, .. } = source;
        assert!(unopened.is_none(), "only the parts of a sketch's sources have indexes");
        if let Some((index, _)) = in_memory {
            return Ok(index.clone());
        }
        if !self.lacks.is_left_out(segment) {
            match self.cache.index(segment).await {
                Ok(index) => return Ok(index),
                Err(error) => self.pass_over(error)?.all_of(segment),
            }
        }
        let (instance, surface) = (segment.instance.clone(), segment.surface.clone());
        Ok(Arc::new(Index { instance, surface, head_bytes: 0, checksum: 0, blocks: Vec::new() }))
    }

    /// Some neighbouring blocks, in one request at most while all of them are sound.
    pub async fn blocks(&self, source: &Source, numbers: Range<usize>) -> Result<Blocks, Problem> {
        let (index, first) = (self.whole_index(source).await?, numbers.start);
        let blocks = index.blocks.get(numbers).unwrap_or_default();
        let bytes = match &source.in_memory {
            None => self.sound_blocks(&source.segment, first, blocks).await?,
            Some((_, object)) => {
                let within = |block: &Block| object.get(block.range.start as usize..block.range.end as usize);
                blocks.iter().map(|block| Some(object.slice_ref(within(block).unwrap_or_default()))).collect()
            }
        };
        Ok(Blocks { source: source.clone(), index, first, bytes })
    }

    /// `None` if it cannot be read.
    pub async fn record_index(&self, segment: &Arc<Segment>) -> Result<Option<Arc<spoor_datasets::Index>>, Problem> {
        match self.cache.record_index(segment).await {
            Ok(index) => Ok(Some(index)),
            Err(error) => self.pass_over(error).map(|lacks| lacks.all_of(segment)).map(|()| None),
        }
    }

    /// `None` if it cannot be read.
    pub async fn record_block(
        &self,
        segment: &Arc<Segment>,
        index: &spoor_datasets::Index,
        number: usize,
    ) -> Result<Option<Bytes>, Problem> {
        match self.cache.record_block(segment, index, number).await {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) => self.pass_over(error).map(|lacks| lacks.part_of(segment)).map(|()| None),
        }
    }

    /// Where to note damage, which a question outlives. Any other error fails it, since an outage hits every object.
    pub fn pass_over(&self, error: StoreError) -> Result<&Lacks, Problem> {
        match error {
            StoreError::Unreadable { .. } => {
                tracing::error!(%error, "answering without an object; run spoor repair");
                Ok(&self.lacks)
            }
            _ => Err(store_problem(error)),
        }
    }

    async fn sound_blocks(
        &self,
        segment: &Arc<Segment>,
        first: usize,
        blocks: &[Block],
    ) -> Result<Vec<Option<Bytes>>, Problem> {
        let lacks = match self.cache.blocks(segment, first, blocks).await {
            Ok(all) => return Ok(all.into_iter().map(Some).collect()),
            Err(error) => self.pass_over(error)?,
        };
        let mut sound = Vec::new();
        for (number, block) in (first..).zip(blocks.chunks(1)) {
            match self.cache.blocks(segment, number, block).await {
                Ok(one) => sound.extend(one.into_iter().map(Some)),
                Err(StoreError::Unreadable { .. }) => {
                    lacks.part_of(segment);
                    sound.push(None);
                }
                Err(error) => return Err(store_problem(error)),
            }
        }
        Ok(sound)
    }
}
