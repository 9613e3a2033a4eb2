//! Making a segment, and putting it in the store.

use std::{io, sync::Arc};

use bytes::Bytes;
use object_store::path::Path;
use spoor_datasets::Records;
use spoor_model::{InstanceId, Surface};
use spoor_paths::{Piece, positions};

use super::{format::Encoded, paths, records, segment::Segment};
use crate::{Commit, Store, StoreError, names};

#[derive(Debug, Clone, Copy)]
pub enum Contents<'a> {
    /// From one to [`NewSegment::MAX_PIECES`] pieces of sessions.
    Paths(&'a InstanceId, &'a Surface, &'a [Piece]),
    /// One record or more. A commit must put those of a place in one segment, since only ranks keep them in order.
    Records(&'a Records),
}

/// A segment that is encoded and not yet stored.
#[derive(Debug, Clone)]
pub struct NewSegment {
    pub segment: Arc<Segment>,
    /// In the order of [`Segment::paths`].
    pub objects: Vec<Bytes>,
}

impl NewSegment {
    /// The most pieces in a segment, so that its names fit a `.positions` object.
    pub const MAX_PIECES: usize = positions::MAX_NAMES;

    pub fn add_to(commit: &mut Commit, contents: Contents<'_>) -> io::Result<Self> {
        let encoded = match contents {
            Contents::Paths(instance, surface, pieces) => paths::encode(instance, surface, pieces)?,
            Contents::Records(contents) => records::encode(contents)?,
        };
        Ok(Self::listed(commit, encoded, None))
    }

    /// Names a segment, and adds it to `commit`. See [`Segment::first_commit`].
    pub fn listed(commit: &mut Commit, (segment, objects): Encoded, first_commit: Option<u64>) -> Self {
        let name = names::segment(commit.partition, commit.link.number, commit.link.writer, commit.added.len());
        let segment = Arc::new(Segment { name, first_commit, ..segment });
        commit.added.push(segment.clone());
        Self { segment, objects }
    }

    /// Its objects, each with where it is to lie.
    pub fn placed(&self) -> Vec<(Path, Bytes)> {
        self.segment.paths().into_iter().zip(self.objects.iter().cloned()).collect()
    }
}

impl Store {
    /// Writes its objects. After an error, call it again: the name is unique, so an object that exists is this one.
    pub async fn write_segment(&self, new: &NewSegment) -> Result<(), StoreError> {
        self.create_all(&new.placed()).await
    }
}
