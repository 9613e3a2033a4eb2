//! Who was within a circle, and when.

use spoor_api::questions::Visit;
use spoor_model::{PlayerId, Surface, Window, WorldId};
use spoor_paths::{Circle, Passage, Piece, SessionInfo, leg};

use super::{
    cursor::Cursor,
    distance::to_hundredths,
    holes::Holes,
    scan::{Overflow, Question},
};
use crate::reading::{BlockId, Listed, Place};

/// The most parts of visits that are held in memory.
pub const MAX_PARTS: usize = 250_000;

/// It is told of every surface of the instance, since a hole may lie between two.
pub struct Visits {
    /// `None` for the same circle on every surface.
    surface: Option<Surface>,
    circle: Circle,
    window: Window,
    /// The parts of the window, each with the world that ran then. A reset ends every visit.
    runs: Vec<(Option<WorldId>, Window)>,
    first: Cursor,
    blocks: Vec<BlockId>,
    parts: Vec<Part>,
    holes: Holes,
}

/// As much of a visit as lies in one piece.
struct Part {
    session: SessionInfo,
    surface: Surface,
    passage: Passage,
    /// Its place among the runs.
    run: usize,
    /// The numbers, within the session, of the piece's first and last points.
    piece: (u64, u64),
    /// Whether it includes those points, which the neighbouring pieces share.
    has_first: bool,
    has_last: bool,
}

impl Visits {
    pub fn new(
        surface: Option<Surface>,
        circle: Circle,
        window: Window,
        worlds: Vec<(WorldId, Window)>,
        first: Cursor,
    ) -> Self {
        let part = |(world, run)| Some((Some(world), window.intersection(run)?));
        let runs = if worlds.is_empty() { vec![(None, window)] } else { worlds.into_iter().filter_map(part).collect() };
        Self { surface, circle, window, runs, first, blocks: Vec::new(), parts: Vec::new(), holes: Holes::default() }
    }

    /// The time that has to be looked through for the visits and the holes in `window`.
    pub fn bearing_on(window: Window) -> Window {
        Holes::bearing_on(window)
    }

    /// The holes in the paths on the whole surface, since a player may have come from anywhere in one.
    pub fn take_holes(&mut self) -> Vec<Window> {
        std::mem::take(&mut self.holes).found()
    }

    /// How many parts of visits it holds.
    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// Every visit, in no order.
    pub fn all(self) -> impl Iterator<Item = (PlayerId, Surface, Passage)> {
        join(self.parts).into_iter().map(|part| (part.session.player, part.surface, part.passage))
    }

    /// About `limit` visits, and where the next page begins. Visits that a cursor cannot tell apart share a page.
    pub fn page(self, limit: usize) -> (Vec<Visit>, Option<Cursor>) {
        let cursor = |part: &Part| Cursor { start_ms: part.passage.enter_ms, id: part.session.id };
        let mut visits = join(self.parts);
        visits.retain(|visit| self.first <= cursor(visit));
        visits.sort_by_key(cursor);
        let last = visits.get(limit - 1).map(cursor);
        let count = visits.partition_point(|visit| last.is_none_or(|last| cursor(visit) <= last));
        let next = visits.get(count).map(cursor);
        let visits = visits.into_iter().take(count).map(|Part { session, passage, run, .. }| Visit {
            player_id: session.player,
            kind: session.kind,
            session_id: session.id,
            world_id: self.runs[run].0.clone(),
            enter_ms: passage.enter_ms,
            exit_ms: passage.exit_ms,
            closest_ms: passage.closest_ms,
            distance: to_hundredths(passage.distance),
        });
        (visits.collect(), next)
    }
}

impl Question for Visits {
    const ADVICE: &str = "narrow `from` and `to`, lower `radius`, or give a `player`";

    fn note(&mut self, listed: &Listed<'_>) {
        let [min, max] = listed.corners();
        let Window { from_ms, to_ms } = listed.entry.window;
        // A visit that began in a piece before the cursor still seems to begin before it, in the next piece.
        let may_tell = to_ms >= self.first.start_ms || listed.entry.has_hole.is_none();
        let is_here = self.surface.as_ref().is_none_or(|surface| surface.matches(listed.place.surface));
        if is_here && self.circle.touches(min, max) && self.window.overlaps(Window { from_ms, to_ms }) && may_tell {
            self.blocks.push(listed.block);
        }
        self.holes.note(listed, is_here, self.window);
    }

    fn wanted(&mut self) -> Vec<BlockId> {
        [std::mem::take(&mut self.blocks), self.holes.wanted(self.window)].concat()
    }

    /// A part for each point at worst, and as much again to sort them.
    fn memory_bytes(&self, points: usize) -> usize {
        points.min(MAX_PARTS) * 2 * size_of::<Part>()
    }

    fn add(&mut self, place: Place<'_>, piece: &Piece) -> Result<(), Overflow> {
        self.holes.add(piece);
        let numbers = (piece.offset, piece.offset + piece.point_count() as u64 - 1);
        let runs = self.runs.iter().enumerate().filter(|(_, (_, window))| window.overlaps(piece.window()));
        let legs = runs.flat_map(|run| piece.legs.iter().enumerate().map(move |leg| (run, leg)));
        for ((run, (_, window)), (number, points)) in legs {
            let points = leg::cut(points, *window);
            let passages = self.circle.passages(&points);
            let has_first = number == 0 && points.first().is_some_and(|first| self.circle.contains(first));
            let has_last =
                number + 1 == piece.legs.len() && points.last().is_some_and(|last| self.circle.contains(last));
            self.parts.extend(passages.iter().enumerate().map(|(count, passage)| Part {
                session: piece.session.clone(),
                surface: place.surface.clone(),
                passage: *passage,
                run,
                piece: numbers,
                has_first: has_first && count == 0,
                has_last: has_last && count + 1 == passages.len(),
            }));
        }
        if self.parts.len() > MAX_PARTS {
            return Err(Overflow(format!("it finds over {MAX_PARTS} visits")));
        }
        Ok(())
    }
}

/// Makes one of the parts that meet at the point which two pieces share.
fn join(mut parts: Vec<Part>) -> Vec<Part> {
    parts.sort_by_key(|part| (part.session.id, part.run, part.piece));
    parts.dedup_by(|next, visit| {
        let meet = visit.session.id == next.session.id && visit.run == next.run && visit.piece.1 == next.piece.0;
        let joined = meet && visit.has_last && next.has_first;
        if joined {
            visit.passage.extend(next.passage);
            (visit.piece, visit.has_last) = (next.piece, next.has_last);
        }
        joined
    });
    parts
}
