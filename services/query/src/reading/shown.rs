//! Indexes and blocks as a question gets them. Every entry and every piece passes the privacy filter here.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use foldhash::HashSet;
use spoor_model::{BackfillKey, Kind, Window};
use spoor_paths::{
    Filter, Piece, SessionId, SessionInfo,
    track::{Entry, Index},
};
use spoor_runtime::Problem;

use super::{
    objects::Blocks,
    privacy::PrivacyFilter,
    source::{Place, Source},
};

const BLOCKS_PER_READ: usize = 16;

/// What a view lets through.
#[derive(Clone)]
pub(super) struct Shown {
    pub filter: Arc<Filter>,
    pub privacy: PrivacyFilter,
    /// The backfills that do not count.
    pub withdrawn: Arc<BTreeSet<BackfillKey>>,
    /// The sessions that reconciled ones stand in for.
    pub replaced: Arc<HashSet<SessionId>>,
    /// The times between the runs of the filter's world. Reconciling cuts the sessions that cross their edges.
    pub between: Arc<[Window]>,
}

impl Shown {
    /// Whether a session counts, and is of the filter's player and kind, before any is replaced.
    pub fn sessions(&self) -> impl FnMut(&SessionInfo) -> bool {
        let mut shows = self.privacy.shows();
        move |session| {
            self.filter.has_mover(session)
                && (session.kind == Kind::Player || self.privacy.audience.sees_cameras())
                && session.backfill.is_none_or(|backfill| !self.withdrawn.contains(&backfill))
                && shows(&session.player)
        }
    }

    /// Whether a session of this source is shown.
    pub fn sessions_of(&self, source: &Source) -> impl FnMut(&SessionInfo) -> bool {
        let mut counts = self.sessions();
        move |session| {
            counts(session)
                && (source.is_reconciled || !self.replaced.contains(&session.id))
                && !self.between.iter().any(|between| between.overlaps(Window::at(session.start_ms)))
        }
    }

    /// Whether something that takes up this time is shown. Of a piece that is not, a part may stand in another source.
    pub fn has_time(&self, window: Window) -> bool {
        self.privacy.audience.past().covers(window)
    }

    /// While this is false, as it usually is, only the filter leaves anything out.
    pub fn leaves_out_some(&self) -> bool {
        self.privacy.hides_someone()
            || self.privacy.audience.limit_ms().is_some()
            || !self.privacy.audience.sees_cameras()
            || !self.withdrawn.is_empty()
            || !self.replaced.is_empty()
            || !self.between.is_empty()
    }
}

/// The index of one source.
pub struct ShownIndex {
    pub(super) source: Source,
    pub(super) index: Arc<Index>,
    pub(super) shown: Shown,
}

/// An entry, and where it was found.
pub struct Listed<'a> {
    pub entry: &'a Entry,
    pub place: Place<'a>,
    /// False for an entry of a tail, or of a segment that an erasure has been applied to in memory.
    pub is_stored: bool,
    pub block: BlockId,
}

/// A block among those of a view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockId {
    source: usize,
    block: usize,
    /// The work of decoding it.
    pub points: usize,
}

/// Neighbouring blocks of one source, which are fetched in one request.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub(super) source: usize,
    pub(super) blocks: Range<usize>,
}

/// A run that has been fetched. Decoding it is work for another thread.
pub struct ShownBlocks {
    pub(super) blocks: Blocks,
    pub(super) shown: Shown,
}

impl ShownIndex {
    /// The entries of the filter's player and kind. Those outside its window come too, as they tell how sessions ended.
    pub fn entries(&self) -> impl Iterator<Item = Listed<'_>> {
        let (place, is_stored, mut shows) =
            (self.source.place(), self.source.in_memory.is_none(), self.shown.sessions_of(&self.source));
        let all = self.index.blocks.iter().enumerate().flat_map(move |(number, block)| {
            let points = self.source.excerpt.as_ref().and_then(|excerpt| excerpt.points_of(number));
            let id =
                BlockId { source: self.source.number, block: number, points: points.unwrap_or_else(|| block.points()) };
            block.entries.iter().map(move |entry| Listed { entry, place, is_stored, block: id })
        });
        all.filter(move |Listed { entry, .. }| self.shown.has_time(entry.window) && shows(&entry.session))
    }
}

impl Listed<'_> {
    /// The corners of the box that the piece stays within.
    pub fn corners(&self) -> [[f64; 2]; 2] {
        [self.entry.bounds.min, self.entry.bounds.max].map(|corner| corner.map(f64::from))
    }
}

impl ShownBlocks {
    pub fn place(&self) -> Place<'_> {
        self.blocks.source.place()
    }

    /// The pieces that the filter lets through, a block at a time.
    pub fn decode(&self) -> impl Iterator<Item = Result<Vec<Piece>, Problem>> {
        let (filter, mut shows) = (&self.shown.filter, self.shown.sessions_of(&self.blocks.source));
        self.blocks.decode().map(move |pieces| {
            let mut pieces = pieces?;
            let is_in_time = |window| filter.window.overlaps(window) && self.shown.has_time(window);
            pieces.retain(|piece| is_in_time(piece.window()) && shows(&piece.session));
            Ok(pieces)
        })
    }
}

/// The fewest runs that fetch these blocks.
pub fn runs(blocks: impl IntoIterator<Item = BlockId>) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    for BlockId { source, block, .. } in BTreeSet::from_iter(blocks) {
        match runs.last_mut() {
            Some(run) if run.source == source && run.blocks.end == block && run.blocks.len() < BLOCKS_PER_READ => {
                run.blocks.end += 1;
            }
            _ => runs.push(Run { source, blocks: block..block + 1 }),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_neighbours_in_one_source_share_a_read() {
        let blocks =
            [(0, 0), (0, 1), (0, 3), (1, 4), (1, 5)].map(|(source, block)| BlockId { source, block, points: 1 });
        assert_eq!(runs(blocks), [(0, 0..2), (0, 3..4), (1, 4..6)].map(|(source, blocks)| Run { source, blocks }));
    }
}
