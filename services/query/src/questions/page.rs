//! Finds one page of sessions. Indexes decide what is on it, and only then are the blocks that it needs read.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures_util::future::try_join_all;
use spoor_bus::Detail;
use spoor_model::{InstanceId, Surface, Window};
use spoor_paths::{End, Filter, Piece, SessionId, SessionInfo};
use spoor_runtime::Problem;

use super::cursor::Cursor;
use crate::{
    limits::{Turn, compute},
    reading::{BlockId, CONCURRENT_READS, Listed, Place, Reader, ShownBlocks, ShownIndex, Source, Unended, View, runs},
};

/// A page ends once it has this many points, but it always holds one whole session.
const MAX_POINTS: usize = 500_000;

/// How many sources a page is first looked for in.
const SOURCES_AHEAD: usize = 64;

/// Sessions in order, and where the next page begins.
pub struct Page {
    pub sessions: BTreeMap<Cursor, Found>,
    pub next: Option<Cursor>,
    limit: usize,
}

/// A session that has a piece in the window.
pub struct Found {
    pub session: SessionInfo,
    pub instance: InstanceId,
    pub surface: Surface,
    pub end: Option<End>,
    /// Those in the window, in no order.
    pub pieces: Vec<Piece>,
    /// The blocks that hold them.
    blocks: Vec<BlockId>,
    points: usize,
    last_seen_ms: i64,
}

impl Page {
    /// Up to `limit` sessions, from `first` on, still without their pieces, and the view that has them.
    pub async fn find(
        reader: &Reader,
        filter: Filter,
        first: Cursor,
        limit: usize,
        turn: &mut Turn<'_>,
    ) -> Result<(Self, View), Problem> {
        // To count each moment once takes the indexes, and those of all later pages would make paging quadratic.
        let mut ahead = SOURCES_AHEAD;
        loop {
            let view = reader.view(filter.clone(), Detail::Track).await?;
            let from_ms = first.start_ms.max(view.window().from_ms);
            let mut starts: Vec<_> = view.sources().iter().map(Source::first_ms).filter(|ms| *ms > from_ms).collect();
            starts.sort_unstable();
            let beyond = starts.get(ahead).map(|ms| Cursor { start_ms: *ms, id: SessionId(0) });
            let known = Window { from_ms, to_ms: beyond.map_or(i64::MAX, |beyond| beyond.start_ms) };
            let view = view.counted_once(known, Some(turn)).await?;

            let from_first = Window { from_ms: first.start_ms, ..Window::ALL };
            let mut sources: Vec<_> = view.sources().iter().filter(|source| source.may_overlap(from_first)).collect();
            sources.sort_by(|a, b| a.cmp_by_start(b));
            let mut page = Self { sessions: BTreeMap::new(), next: beyond, limit };
            page.choose_sessions(&view, &sources, first).await?;
            if beyond.is_none() || page.next != beyond {
                page.find_ends(&view, &sources).await?;
                return Ok((page, view));
            }
            ahead *= 4;
        }
    }

    pub fn points(&self) -> usize {
        self.sessions.values().map(|found| found.points).sum()
    }

    async fn choose_sessions(&mut self, view: &View, sources: &[&Source], first: Cursor) -> Result<(), Problem> {
        let in_window: Vec<_> = sources.iter().copied().filter(|source| source.may_overlap(view.window())).collect();
        for group in in_window.chunks(CONCURRENT_READS) {
            if self.next.is_some_and(|next| !group[0].may_start_by(next.start_ms)) {
                break;
            }
            view.indexes(group).await?.iter().for_each(|index| self.consider(index, view.window(), first));
            self.trim();
        }
        Ok(())
    }

    fn consider(&mut self, index: &ShownIndex, window: Window, first: Cursor) {
        for Listed { entry, place, block, .. } in index.entries() {
            let cursor = Cursor::of(&entry.session);
            let on_page = first <= cursor && self.next.is_none_or(|next| cursor < next);
            if on_page && window.overlaps(entry.window) {
                let found = self.sessions.entry(cursor).or_insert_with(|| Found {
                    session: entry.session.clone(),
                    instance: place.instance.clone(),
                    surface: place.surface.clone(),
                    end: None,
                    pieces: Vec::new(),
                    blocks: Vec::new(),
                    points: 0,
                    last_seen_ms: i64::MIN,
                });
                found.end = found.end.or(entry.end);
                found.blocks.push(block);
                found.points += entry.points;
                found.last_seen_ms = found.last_seen_ms.max(entry.window.to_ms);
            }
        }
    }

    /// Leaves to the next page what does not fit in this one.
    fn trim(&mut self) {
        let mut points = 0;
        let overflow = self.sessions.iter().enumerate().find_map(|(count, (cursor, found))| {
            points += found.points;
            (count == self.limit || count > 0 && points > MAX_POINTS).then_some(*cursor)
        });
        if let Some(cursor) = overflow {
            self.sessions.split_off(&cursor);
            self.next = overflow;
        }
    }

    /// A session that runs past the window may have ended in a later segment.
    async fn find_ends(&mut self, view: &View, sources: &[&Source]) -> Result<(), Problem> {
        let mut unended = Unended::new();
        for found in self.sessions.values().filter(|found| found.end.is_none()) {
            let place = Place { instance: &found.instance, surface: &found.surface };
            let (start_ms, seen_ms) = unended.entry(place).or_insert((i64::MIN, i64::MAX));
            (*start_ms, *seen_ms) = (found.session.start_ms.max(*start_ms), found.last_seen_ms.min(*seen_ms));
        }
        let candidates: Vec<_> = sources.iter().copied().filter(|source| source.may_end_one_of(&unended)).collect();
        for group in candidates.chunks(CONCURRENT_READS) {
            for Listed { entry, .. } in view.indexes(group).await?.iter().flat_map(ShownIndex::entries) {
                if let Some(found) = self.sessions.get_mut(&Cursor::of(&entry.session)) {
                    found.end = found.end.or(entry.end);
                }
            }
        }
        Ok(())
    }

    /// Gives each session its pieces in the window.
    pub async fn read_pieces(mut self, view: &View) -> Result<Self, Problem> {
        let reads = runs(self.sessions.values().flat_map(|found| &found.blocks).copied());
        let wanted = Arc::new(BTreeSet::from_iter(self.sessions.keys().copied()));
        for group in reads.chunks(CONCURRENT_READS) {
            // Each read is decoded by itself, so that a question that is alone has all the threads.
            let read = group.iter().map(async |run| {
                let (blocks, wanted) = (view.blocks(run).await?, wanted.clone());
                compute(move || pieces_of(&blocks, &wanted)).await?
            });
            for piece in try_join_all(read).await?.into_iter().flatten() {
                if let Some(found) = self.sessions.get_mut(&Cursor::of(&piece.session)) {
                    found.pieces.push(piece);
                }
            }
        }
        // A session that is left without pieces had all of them in damaged blocks.
        self.sessions.retain(|_, found| !found.pieces.is_empty());
        Ok(self)
    }
}

/// A block at a time, since most of what it holds may be of other sessions.
fn pieces_of(blocks: &ShownBlocks, sessions: &BTreeSet<Cursor>) -> Result<Vec<Piece>, Problem> {
    let is_wanted = |piece: &Piece| sessions.contains(&Cursor::of(&piece.session));
    let mut kept = Vec::new();
    for pieces in blocks.decode() {
        kept.extend(pieces?.into_iter().filter(is_wanted));
    }
    Ok(kept)
}
