//! What a format of segments has to supply. Bytes in, bytes out.

use std::sync::Arc;

use bytes::Bytes;
use spoor_model::{Kind, PlayerId, Window, wire::DecodeError};
use spoor_paths::SessionId;
use spoor_privacy::Erasure;

use super::segment::Segment;
use crate::StoreError;

/// Paths have one format, and all datasets of records share the other. A `head` may be the whole main object.
pub trait SegmentFormat: Sync {
    /// The catalog's entry for a main object, as far as that tells.
    fn describe(&self, name: &str, head: &[u8]) -> Result<Segment, DecodeError>;

    /// It takes the whole main object, or what [`Store::read_for_spans`](crate::Store::read_for_spans) gives.
    fn spans(&self, segment: &Arc<Segment>, head: &[u8]) -> Result<Vec<Span>, DecodeError>;

    /// Whether an erasure would change it, given that the erasure concerns its place. A head alone may err towards yes.
    fn is_touched(&self, head: &[u8], erasure: &Erasure) -> Result<bool, DecodeError>;

    /// Decodes every byte of its `nth` object, and holds that against the catalog.
    fn check(&self, segment: &Segment, nth: usize, object: &[u8]) -> Result<(), DecodeError>;

    /// One segment, still without a name, of all that `cut` leaves of the sources. `None` if that is nothing.
    fn rewrite(&self, sources: &[Source], cut: &Cut<'_>) -> Result<Option<Encoded>, RewriteError>;
}

/// A segment's entry in the catalog, and its objects in the order of [`Segment::paths`].
pub type Encoded = (Segment, Vec<Bytes>);

/// A segment that has been read.
#[derive(Debug)]
pub struct Source {
    pub segment: Arc<Segment>,
    /// Its objects. The main one is enough, and the others are then made anew from it.
    pub objects: Vec<Bytes>,
}

/// What a rewrite leaves out.
pub struct Cut<'a> {
    /// What lies before this Unix second. It is a whole second so that `.track` and `.positions` lose the same.
    /// A dataset of state takes no notice of it.
    pub keep_from_s: u32,
    /// What these cover.
    pub erasures: &'a [Erasure],
    /// Whatever this does not keep of the rest. Only a repair needs it, which gives only main objects.
    pub keeps: &'a dyn Fn(&Span) -> Kept,
}

/// How much of a piece or a record is kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kept {
    All,
    /// These stretches of a piece, if any, each as a session of its own.
    Apart(Vec<Window>),
}

/// A piece of a session or a record, in a form by which it is recognised in another segment.
#[derive(Debug, Clone)]
pub struct Span {
    /// A record counts as a session of one point, whose id is a hash of what it says.
    pub session: SessionId,
    /// The number, within the session, of its first point.
    pub first: u64,
    /// That of its last.
    pub last: u64,
    /// Whether the session ends with it.
    pub ends: bool,
    pub window: Window,
    pub player: Option<PlayerId>,
    pub kind: Kind,
    /// Where it was found.
    pub segment: Arc<Segment>,
}

impl Span {
    /// Whether both are of one session, and hold the same point. Neighbours share only their boundary, and nothing
    /// follows an end.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (before, after) = if self.order() <= other.order() { (self, other) } else { (other, self) };
        before.session == after.session && (after.first < before.last || before.ends)
    }

    /// Sorts spans by session, and those of a session as they were played.
    pub fn order(&self) -> (SessionId, u64, u64, bool) {
        (self.session, self.first, self.last, self.ends)
    }
}

/// Why a rewrite failed, and on which of its sources.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct RewriteError {
    /// The name of the source.
    pub segment: String,
    pub cause: StoreError,
}

impl RewriteError {
    pub(super) fn at(segment: &Segment, cause: StoreError) -> Self {
        Self { segment: segment.name.clone(), cause }
    }

    /// Blames the `nth` object of a source.
    pub(super) fn unreadable(segment: &Segment, nth: usize, cause: DecodeError) -> Self {
        Self::at(segment, StoreError::unreadable(&segment.paths()[nth], cause))
    }
}
