//! Reading a segment's objects, each held against what the catalog says of it.

use bytes::Bytes;
use object_store::path::Path;
use spoor_paths::{
    Piece,
    track::{Block, Index},
};
use spoor_privacy::Erasure;

use super::{
    format::SegmentFormat,
    paths::{self, PathsFormat},
    records::RecordsFormat,
    segment::Segment,
};
use crate::{Store, StoreError};

/// The format of a segment's main object that no commit lists, by its name.
pub fn format_at(path: &Path) -> Option<&'static dyn SegmentFormat> {
    match path.extension()? {
        "track" => Some(&PathsFormat),
        "records" => Some(&RecordsFormat),
        _ => None,
    }
}

impl Segment {
    /// How its objects are read and rewritten.
    pub fn format(&self) -> &'static dyn SegmentFormat {
        if self.dataset.is_some() { &RecordsFormat } else { &PathsFormat }
    }

    /// The pieces in one of its blocks, from what [`Store::read_block_bytes`] gave.
    pub fn decode_block(&self, block: &Block, bytes: &[u8]) -> Result<Vec<Piece>, StoreError> {
        block.decode(bytes).map_err(|cause| StoreError::unreadable(&self.path(), cause))
    }
}

impl Store {
    /// Reads the head of a segment's main object, unchecked.
    pub async fn read_head(&self, segment: &Segment) -> Result<Bytes, StoreError> {
        let path = segment.path();
        self.find_range(&path, 0..segment.head_bytes.into()).await?.ok_or_else(|| StoreError::missing(&path))
    }

    /// Whether an erasure that concerns a segment's place may change it, by its head.
    pub async fn may_be_touched(&self, segment: &Segment, erasure: &Erasure) -> Result<bool, StoreError> {
        let (head, format) = (self.read_head(segment).await?, segment.format());
        let unreadable = |cause| StoreError::unreadable(&segment.path(), cause);
        // Another segment's head could be clear of what this one holds. The rewrite then names the damage.
        let is_own = format.describe("", &head).map_err(unreadable)?.head_checksum == segment.head_checksum;
        Ok(!is_own || format.is_touched(&head, erasure).map_err(unreadable)?)
    }

    /// Reads what [`SegmentFormat::spans`] needs, unchecked. A head lists every piece of paths, but not every record.
    pub async fn read_for_spans(&self, segment: &Segment) -> Result<Bytes, StoreError> {
        if segment.dataset.is_some() { self.require(&segment.path()).await } else { self.read_head(segment).await }
    }

    /// Reads the index of a segment of paths, and nothing more.
    pub async fn read_index(&self, segment: &Segment) -> Result<Index, StoreError> {
        let head = self.read_head(segment).await?;
        let index = Index::decode(&head).and_then(|index| segment.check_head(index.checksum).map(|()| index));
        index.map_err(|cause| StoreError::unreadable(&segment.path(), cause))
    }

    /// Reads neighbouring blocks of a segment in one request, and returns their pieces.
    pub async fn read_blocks(&self, segment: &Segment, blocks: &[Block]) -> Result<Vec<Piece>, StoreError> {
        let mut pieces = Vec::new();
        for (block, bytes) in blocks.iter().zip(self.read_block_bytes(segment, blocks).await?) {
            pieces.append(&mut segment.decode_block(block, &bytes)?);
        }
        Ok(pieces)
    }

    /// Reads neighbouring blocks of a segment in one request, and returns each as it is stored, checked.
    pub async fn read_block_bytes(&self, segment: &Segment, blocks: &[Block]) -> Result<Vec<Bytes>, StoreError> {
        let (Some(first), Some(last)) = (blocks.first(), blocks.last()) else { return Ok(Vec::new()) };
        let (path, start) = (segment.path(), first.range.start);
        let run = self.find_range(&path, start..last.range.end).await?.ok_or_else(|| StoreError::missing(&path))?;
        let checked = |block: &Block| {
            let bytes = run.slice((block.range.start - start) as usize..(block.range.end - start) as usize);
            block.check(&bytes).map(|()| bytes).map_err(|cause| StoreError::unreadable(&path, cause))
        };
        blocks.iter().map(checked).collect()
    }

    pub async fn read_positions(&self, segment: &Segment) -> Result<Bytes, StoreError> {
        let path = segment.positions_path();
        let bytes = self.require(&path).await?;
        paths::check_positions(segment, &bytes).map(|()| bytes).map_err(|cause| StoreError::unreadable(&path, cause))
    }

    /// Reads the index of a segment of records, and nothing more.
    pub async fn read_record_index(&self, segment: &Segment) -> Result<spoor_datasets::Index, StoreError> {
        let index = spoor_datasets::Index::decode(&self.read_head(segment).await?);
        let index = index.and_then(|index| segment.check_head(index.checksum).map(|()| index));
        index.map_err(|cause| StoreError::unreadable(&segment.path(), cause))
    }

    /// Reads a block of records as it is stored, checked.
    pub async fn read_record_block(
        &self,
        segment: &Segment,
        block: &spoor_datasets::Block,
    ) -> Result<Bytes, StoreError> {
        let path = segment.path();
        let bytes = self.find_range(&path, block.range.clone()).await?.ok_or_else(|| StoreError::missing(&path))?;
        block.check(&bytes).map(|()| bytes).map_err(|cause| StoreError::unreadable(&path, cause))
    }
}
