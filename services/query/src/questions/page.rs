//! Finds one page of sessions. Indexes decide what is on it, and only then are the blocks that it needs read.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures_util::future::try_join_all;
use spoor_bus::Detail;
use spoor_model::{InstanceId, Surface, Window};
use spoor_paths::{End, Filter, Piece, SessionId, SessionInfo, track::Entry};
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
    /// What the window needs of those in it, in no order.
    pub pieces: Vec<Piece>,
    /// The blocks that hold them.
    blocks: Vec<BlockId>,
    points: usize,
    /// How many of those the window is likely to need at most.
    likely_points: usize,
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

    pub fn likely_points(&self) -> usize {
        self.sessions.values().map(|found| found.likely_points).sum()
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
                    likely_points: 0,
                    last_seen_ms: i64::MIN,
                });
                found.end = found.end.or(entry.end);
                found.blocks.push(block);
                found.points += entry.points;
                found.likely_points += likely_points(entry, window);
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

    /// Gives each session its pieces, and returns how many points they have. If that is over `room`, it keeps none.
    pub async fn read_pieces(&mut self, view: &View, room: usize) -> Result<usize, Problem> {
        let reads = runs(self.sessions.values().flat_map(|found| &found.blocks).copied());
        let (wanted, window) = (Arc::new(BTreeSet::from_iter(self.sessions.keys().copied())), view.window());
        let (mut kept, mut points) = (Vec::new(), 0);
        for group in reads.chunks(CONCURRENT_READS) {
            // Each read is decoded by itself, so that a question that is alone has all the threads.
            let read = group.iter().map(async |run| {
                let (blocks, wanted) = (view.blocks(run).await?, wanted.clone());
                compute(move || pieces_of(&blocks, &wanted, window)).await?
            });
            for piece in try_join_all(read).await?.into_iter().flatten() {
                points += piece.point_count();
                if points <= room {
                    kept.push(piece);
                }
            }
        }
        if points <= room {
            for piece in kept {
                if let Some(found) = self.sessions.get_mut(&Cursor::of(&piece.session)) {
                    found.pieces.push(piece);
                }
            }
            // A session that is left without pieces had all of them in damaged blocks.
            self.sessions.retain(|_, found| !found.pieces.is_empty());
        }
        Ok(points)
    }
}

/// Half as much again as the window's share of a piece, and the points beyond its edges.
fn likely_points(entry: &Entry, window: Window) -> usize {
    let length_ms = |window: Window| (window.to_ms - window.from_ms + 1) as f64;
    let share = window.intersection(entry.window).map_or(0.0, length_ms) / length_ms(entry.window);
    entry.points.min((entry.points as f64 * share * 1.5) as usize + 4)
}

/// A block at a time, since most of what it holds may be of other sessions or times.
fn pieces_of(blocks: &ShownBlocks, sessions: &BTreeSet<Cursor>, window: Window) -> Result<Vec<Piece>, Problem> {
    let is_wanted = |piece: &Piece| sessions.contains(&Cursor::of(&piece.session));
    let mut kept = Vec::new();
    for pieces in blocks.decode() {
        kept.extend(pieces?.into_iter().filter(is_wanted).map(|piece| around(piece, window)));
    }
    Ok(kept)
}

/// Keeps the points in a window, and the nearest on each side of it.
fn around(mut piece: Piece, window: Window) -> Piece {
    if window.covers(piece.window()) {
        return piece;
    }
    let mut early = piece.points().take_while(|point| point.time_ms < window.from_ms).count().saturating_sub(1);
    let mut wanted = 1 + piece.points().skip(early).take_while(|point| point.time_ms <= window.to_ms).count();
    piece.offset += early as u64;
    for leg in &mut piece.legs {
        let passed = early.min(leg.len());
        *leg = leg.iter().skip(passed).take(wanted).copied().collect();
        (early, wanted) = (early - passed, wanted - leg.len());
    }
    piece.legs.retain(|leg| !leg.is_empty());
    piece
}

#[cfg(test)]
mod tests {
    use spoor_model::{Kind, Point, Tick};
    use spoor_paths::{Grid, leg};

    use super::*;

    #[test]
    fn a_window_keeps_little_of_its_pieces_and_gets_the_same_legs() {
        let point = |time_ms: &i64| Point { time_ms: *time_ms, tick: Tick::default(), x: *time_ms as f64, y: 0.0 };
        let legs = [&[0, 2, 4, 4, 6, 8][..], &[11], &[14, 16, 18, 20, 22]].map(|leg| leg.iter().map(point).collect());
        let player = "ada".parse().unwrap();
        let session = SessionInfo { id: SessionId(1), player, kind: Kind::Player, start_ms: 0, backfill: None };
        let whole = Piece { session, offset: 0, end: None, grid: Grid::FINEST, legs: legs.into() };
        for (size, from_ms) in (2..=12).flat_map(|size| (-1..24).map(move |from_ms| (size, from_ms))) {
            for window in (from_ms..24).map(|to_ms| Window { from_ms, to_ms }) {
                let pieces = Vec::from_iter(whole.split(size).into_iter().filter(|it| it.window().overlaps(window)));
                let kept = Vec::from_iter(pieces.iter().map(|piece| around(piece.clone(), window)));
                let outside =
                    |piece: &Piece| piece.points().filter(|it| !window.covers(Window::at(it.time_ms))).count();
                assert!(kept.iter().all(|piece| outside(piece) <= 2));
                let [expected, actual] = [pieces, kept].map(|pieces| {
                    Vec::from_iter(Piece::join(pieces).iter().filter_map(|it| leg::clip(it, window).map(<[_]>::to_vec)))
                });
                assert_eq!(actual, expected, "{window:?} in pieces of {size}");
            }
        }
    }
}
