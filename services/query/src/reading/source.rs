//! A `.track` object that a question may read: a stored segment, or a part of a tail.

use std::{cmp::Ordering, collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use spoor_model::{InstanceId, Surface, Window};
use spoor_paths::track::{Excerpt, Index};
use spoor_runtime::Problem;
use spoor_store::{Page, PlayerIndex, Segment};

use super::problems::bad_tail;

/// Pieces of one instance and surface.
///
/// Its place and times may be those of a hidden player alone, so a question cannot get at them. It can only ask whether
/// the source is worth reading.
#[derive(Clone)]
pub struct Source {
    /// Its position among the sources of its view.
    pub(super) number: usize,
    pub(super) segment: Arc<Segment>,
    /// The object itself, if it is not in the store.
    pub(super) in_memory: Option<(Arc<Index>, Bytes)>,
    /// Whether it holds what some sessions of other sources amount to.
    pub(super) is_reconciled: bool,
    /// All of its entries that the view needs, if the index by player has given them.
    pub(super) excerpt: Option<Arc<Excerpt>>,
    /// In a [sketch](super::Reader::sketch), it may stand for many segments, of which `segment` is the outline.
    pub(super) unopened: Option<Unopened>,
}

/// A page of the catalog.
#[derive(Clone)]
pub(super) struct Unopened {
    pub page: Arc<Page>,
    /// The segments that this has are left out.
    pub index: Option<Arc<PlayerIndex>>,
}

/// Where a piece lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place<'a> {
    pub instance: &'a InstanceId,
    pub surface: &'a Surface,
}

/// Sessions whose ends have yet to be found: for each place, the latest of their starts, and the earliest time at which
/// one of them was last seen.
pub type Unended<'a> = BTreeMap<Place<'a>, (i64, i64)>;

impl Source {
    pub(super) fn stored(segment: &Arc<Segment>) -> Self {
        Self {
            number: 0,
            segment: segment.clone(),
            in_memory: None,
            is_reconciled: false,
            excerpt: None,
            unopened: None,
        }
    }

    pub(super) fn in_memory(object: &Bytes) -> Result<Self, Problem> {
        let index = Index::decode(object).map_err(bad_tail)?;
        let segment = Arc::new(Segment::describing(String::new(), &index));
        Ok(Self { in_memory: Some((Arc::new(index), object.clone())), ..Self::stored(&segment) })
    }

    pub(super) fn place(&self) -> Place<'_> {
        Place { instance: &self.segment.instance, surface: &self.segment.surface }
    }

    /// Whether its index has yet to be read.
    pub fn needs_reading(&self) -> bool {
        self.excerpt.is_none()
    }

    /// Whether it may have a piece in the window.
    pub fn may_overlap(&self, window: Window) -> bool {
        self.segment.window.overlaps(window)
    }

    /// Whether it may have a piece of a session that had started by this time.
    pub fn may_start_by(&self, time_ms: i64) -> bool {
        self.segment.first_start_ms <= time_ms
    }

    /// Whether it may have the last piece of one of these sessions.
    pub fn may_end_one_of(&self, sessions: &Unended<'_>) -> bool {
        let Segment { window, first_ended_start_ms, .. } = &*self.segment;
        sessions.get(&self.place()).is_some_and(|(start_ms, seen_ms)| {
            window.to_ms >= *seen_ms && first_ended_start_ms.is_some_and(|first| first <= *start_ms)
        })
    }

    /// When it begins. That may tell of a hidden player, so it is only for deciding how much to read.
    pub fn first_ms(&self) -> i64 {
        self.segment.window.from_ms
    }

    /// Sorts sources by the earliest start of their sessions.
    pub fn cmp_by_start(&self, other: &Self) -> Ordering {
        self.segment.first_start_ms.cmp(&other.segment.first_start_ms)
    }
}
