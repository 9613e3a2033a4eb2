//! Reading a segment's objects so that every byte is decoded and held against the catalog.

use bytes::Bytes;
use spoor_format::{
    positions,
    track::{self, Index},
};

use crate::{ArchiveError, Segment, Store};

impl Store {
    pub(crate) async fn sound_track(&self, segment: &Segment) -> Result<(Bytes, Index), ArchiveError> {
        let (path, bytes) = (segment.track_path(), self.read_track(segment).await?);
        let (index, _) = track::decode(&bytes).map_err(|cause| ArchiveError::unreadable(&path, cause))?;
        let described = Segment {
            positions_bytes: segment.positions_bytes,
            positions_checksum: segment.positions_checksum,
            first_commit: segment.first_commit,
            ..Segment::describing(segment.name.clone(), &index)
        };
        if described != *segment {
            return Err(ArchiveError::damaged(&path, "its names, times or sizes are not those in the catalog"));
        }
        Ok((bytes, index))
    }

    pub(crate) async fn sound_positions(&self, segment: &Segment) -> Result<Bytes, ArchiveError> {
        let bytes = self.read_positions(segment).await?;
        match positions::decode(&bytes).find_map(Result::err) {
            Some(cause) => Err(ArchiveError::damaged(&segment.positions_path(), cause)),
            None => Ok(bytes),
        }
    }
}
