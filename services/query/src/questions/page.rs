//! Finds one page of sessions. Indexes decide what is on it, and only then are the blocks that it needs read.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::try_join_all;
use spoor_api::history::SessionPath;
use spoor_bus::Detail;
use spoor_model::{InstanceId, Surface, Window};
use spoor_paths::{End, Filter, Piece, SessionId, SessionInfo};
use spoor_runtime::Problem;

use super::cursor::{Cursor, Start};
use crate::{
    limits::{Turn, compute},
    reading::{BlockId, CONCURRENT_READS, Listed, Place, Reader, ShownBlocks, ShownIndex, Source, Unended, View, runs},
};

/// The last points of an open session, up to this many, are simplified anew for each question. A page must not end
/// among them, since the next might not have the point that the two are to share.
const UNSETTLED_POINTS: usize = 1 << 16;

/// How many sources a page is first looked for in.
const SOURCES_AHEAD: usize = 64;

/// Where a page ends. Its first session is on it even if that has more points.
#[derive(Clone, Copy)]
pub struct Size {
    pub sessions: usize,
    pub points: usize,
}

/// Sessions in order, and where the next page begins.
pub struct Page {
    pub sessions: BTreeMap<Cursor, Found>,
    pub next: Option<Cursor>,
    /// If `next` is the only session of this page, the time from which it goes on.
    pub rest_ms: Option<i64>,
    size: Size,
}

/// A session that has a piece in the window, or a part of one.
#[derive(Clone)]
pub struct Found {
    session: SessionInfo,
    instance: InstanceId,
    surface: Surface,
    end: Option<End>,
    /// The part has the points of these times. A leg that goes on past them also has its next point.
    pub times: Window,
    /// What the window needs of those in it, in no order.
    pub pieces: Vec<Piece>,
    stretches: Vec<Stretch>,
    last_seen_ms: i64,
}

/// What an index tells of a piece.
#[derive(Clone, Copy)]
struct Stretch {
    window: Window,
    points: usize,
    block: BlockId,
}

impl Page {
    /// The sessions from `start` on, still without their pieces, and the view that has them.
    pub async fn find(
        reader: &Reader,
        filter: Filter,
        start: Start,
        size: Size,
        turn: &mut Turn<'_>,
    ) -> Result<(Self, View), Problem> {
        let first = start.session;
        // To count each moment once takes the indexes, and those of all later pages would make paging quadratic.
        let mut ahead = SOURCES_AHEAD;
        loop {
            let view = reader.sketch(filter.clone(), Detail::Track).await?;
            let from_ms = first.start_ms.max(view.window().from_ms);
            let beyond = view.start_after(from_ms, ahead).await?.map(|start_ms| Cursor { start_ms, id: SessionId(0) });
            let known = Window { from_ms, to_ms: beyond.map_or(i64::MAX, |beyond| beyond.start_ms) };
            let view = view.opened(known).await?.counted_once(known, Some(turn)).await?;

            let from_first = Window { from_ms: first.start_ms, ..Window::ALL };
            let mut sources: Vec<_> = view.sources().iter().filter(|source| source.may_overlap(from_first)).collect();
            sources.sort_by(|a, b| a.cmp_by_start(b));
            let mut page = Self { sessions: BTreeMap::new(), next: beyond, rest_ms: None, size };
            page.choose_sessions(&view, &sources, start).await?;
            if beyond.is_none() || page.next != beyond {
                page.find_ends(&view, &sources).await?;
                return Ok((page, view));
            }
            ahead *= 4;
        }
    }

    /// A page of one session, or of one part.
    pub fn of(found: Found) -> Self {
        let size = Size { sessions: 1, points: found.points() };
        Self { sessions: [(Cursor::of(&found.session), found)].into(), next: None, rest_ms: None, size }
    }

    /// How many points the window is likely to need at most.
    pub fn likely_points(&self, window: Window) -> usize {
        let stretches = self.sessions.values().flat_map(|found| &found.stretches);
        stretches.map(|stretch| stretch.likely_points(window)).sum()
    }

    /// Whether its first session is too large for it, and so is its only one.
    pub fn is_overfull(&self) -> bool {
        self.sessions.values().next().is_some_and(|found| found.points() > self.size.points)
    }

    /// Leaves more to the next page.
    pub fn shorten(&mut self, size: Size) {
        self.size = Size { sessions: size.sessions.min(self.size.sessions), points: size.points.min(self.size.points) };
        self.trim();
    }

    /// Ends an overfull page inside its session.
    pub fn divide(&mut self, window: Window) {
        let Some((cursor, found)) = self.sessions.iter_mut().next() else { return };
        let unsettled = if found.end.is_some() { 0 } else { UNSETTLED_POINTS };
        if let Some(rest) = found.split_off(self.size.points, unsettled, window) {
            (self.next, self.rest_ms) = (Some(*cursor), Some(rest.times.from_ms));
        }
    }

    /// Its first session, in parts that each fit in such a page, as far as their times allow.
    pub fn into_parts(mut self, window: Window) -> Vec<Found> {
        let (mut parts, mut rest) = (Vec::new(), self.sessions.pop_first().map(|(_, found)| found));
        while let Some(mut part) = rest {
            rest = part.split_off(self.size.points, 0, window);
            parts.push(part);
        }
        parts
    }

    async fn choose_sessions(&mut self, view: &View, sources: &[&Source], start: Start) -> Result<(), Problem> {
        let in_window: Vec<_> = sources.iter().copied().filter(|source| source.may_overlap(view.window())).collect();
        for group in in_window.chunks(CONCURRENT_READS) {
            if self.next.is_some_and(|next| !group[0].may_start_by(next.start_ms)) {
                break;
            }
            view.indexes(group).await?.iter().for_each(|index| self.consider(index, view.window(), start));
            self.trim();
        }
        Ok(())
    }

    fn consider(&mut self, index: &ShownIndex, window: Window, start: Start) {
        for Listed { entry, place, block, .. } in index.entries() {
            let cursor = Cursor::of(&entry.session);
            let on_page = start.session <= cursor && self.next.is_none_or(|next| cursor < next);
            let from_ms = start.from_ms.filter(|_| cursor == start.session).unwrap_or(i64::MIN);
            let times = Window { from_ms, ..Window::ALL };
            if on_page && window.intersection(times).is_some_and(|needed| needed.overlaps(entry.window)) {
                let found = self.sessions.entry(cursor).or_insert_with(|| Found {
                    session: entry.session.clone(),
                    instance: place.instance.clone(),
                    surface: place.surface.clone(),
                    end: None,
                    times,
                    pieces: Vec::new(),
                    stretches: Vec::new(),
                    last_seen_ms: i64::MIN,
                });
                found.end = found.end.or(entry.end);
                found.stretches.push(Stretch { window: entry.window, points: entry.points, block });
                found.last_seen_ms = found.last_seen_ms.max(entry.window.to_ms);
            }
        }
    }

    /// Leaves to the next page what does not fit in this one.
    fn trim(&mut self) {
        let mut points = 0;
        let overflow = self.sessions.iter().enumerate().find_map(|(count, (cursor, found))| {
            points += found.points();
            (count == self.size.sessions || count > 0 && points > self.size.points).then_some(*cursor)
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
        let reads = runs(self.sessions.values().flat_map(|found| &found.stretches).map(|stretch| stretch.block));
        let needed = |(cursor, found): (&Cursor, &Found)| Some((*cursor, found.times.intersection(view.window())?));
        let wanted = Arc::new(BTreeMap::from_iter(self.sessions.iter().filter_map(needed)));
        let (mut kept, mut points) = (Vec::new(), 0);
        for group in reads.chunks(CONCURRENT_READS) {
            // Each read is decoded by itself, so that a question that is alone has all the threads.
            let read = group.iter().map(async |run| {
                let (blocks, wanted) = (view.blocks(run).await?, wanted.clone());
                compute(move || pieces_of(&blocks, &wanted)).await?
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

impl Found {
    /// Those of the whole pieces that it touches.
    pub fn points(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.points).sum()
    }

    /// The session as an answer has it.
    pub fn path(&self, legs: Vec<Vec<(i64, u64, f64, f64)>>) -> SessionPath {
        SessionPath {
            session_id: self.session.id,
            player_id: self.session.player.clone(),
            instance_id: self.instance.clone(),
            surface: self.surface.clone(),
            kind: self.session.kind,
            start_ms: self.session.start_ms,
            end_ms: self.end.map(|end| end.time_ms),
            end_reason: self.end.map(|end| end.reason),
            legs,
        }
    }

    /// Ends it where the first piece begins that would take it past `points`, and returns the rest, unless that has no
    /// more than `least_rest` points. It goes by time, which no merge changes.
    fn split_off(&mut self, points: usize, least_rest: usize, window: Window) -> Option<Self> {
        self.stretches.sort_by_key(|stretch| (stretch.window.from_ms, stretch.window.to_ms));
        let begun_ms = self.stretches.first()?.window.from_ms.max(self.times.from_ms).max(window.from_ms);
        let mut taken = 0;
        let first_left = self.stretches.iter().find(|stretch| {
            taken += stretch.points;
            taken > points && stretch.window.from_ms > begun_ms
        })?;
        let from_ms = first_left.window.from_ms;
        if self.points() - taken + first_left.points <= least_rest {
            return None;
        }
        let mut rest = Self { times: Window { from_ms, ..self.times }, ..self.clone() };
        self.times.to_ms = from_ms - 1;
        for part in [&mut *self, &mut rest] {
            let times = part.times;
            part.stretches.retain(|stretch| stretch.window.overlaps(times));
            part.stretches.shrink_to_fit();
        }
        Some(rest)
    }
}

impl Stretch {
    /// Half as much again as the window's share of it, and the points beyond the edges.
    fn likely_points(&self, window: Window) -> usize {
        let length_ms = |window: Window| (window.to_ms - window.from_ms + 1) as f64;
        let share = window.intersection(self.window).map_or(0.0, length_ms) / length_ms(self.window);
        self.points.min((self.points as f64 * share * 1.5) as usize + 4)
    }
}

/// What is needed of each session. A block at a time, since most of what it holds may be of other sessions or times.
fn pieces_of(blocks: &ShownBlocks, sessions: &BTreeMap<Cursor, Window>) -> Result<Vec<Piece>, Problem> {
    let needed = |piece: Piece| {
        let window = *sessions.get(&Cursor::of(&piece.session))?;
        window.overlaps(piece.window()).then(|| around(piece, window))
    };
    let mut kept = Vec::new();
    for pieces in blocks.decode() {
        kept.extend(pieces?.into_iter().filter_map(needed));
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
