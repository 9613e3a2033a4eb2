//! The settled samples of an open session, and as much of their simplified path as is decided.
//!
//! Every so many samples, those since the last decided point are simplified. Their last is kept only because it is the
//! last, so the path is decided up to the kept point before it. Each sample is thereby simplified about once, however
//! often the session is asked for. The samples stay too, since a late one, a late end or a corrected clock changes the
//! path. A path is always made from samples and never from another path, so errors do not add up.

use std::{ops::Range, sync::Arc};

use spoor_model::{Point, Tick, Window};

use crate::{
    End, Grid, Piece, Rules, SessionInfo, leg,
    packed::{ALLOCATION_BYTES, Coder, Samples, unpack},
    simplify::kept_indexes,
};

/// How many undecided samples gather before they are simplified.
const STRETCH_SAMPLES: usize = 128;

#[derive(Debug, Clone)]
pub struct Buffer {
    samples: Samples,
    /// Each begins on the sample that the one before ends on.
    stretches: Arc<Vec<Stretch>>,
    stretch_bytes: usize,
    /// The next stretch is made from the samples before this index.
    next_end: usize,
}

#[derive(Debug, Clone)]
struct Stretch {
    /// The indexes of its first and last sample.
    from: usize,
    to: usize,
    /// The samples before this index have decided it.
    seen: usize,
    part: Part,
}

/// Kept points, packed.
#[derive(Debug, Clone)]
struct Part {
    points: usize,
    bytes: Arc<[u8]>,
}

/// A [`Piece`] whose points are packed. A clone shares them.
#[derive(Debug, Clone)]
pub struct PackedPiece {
    pub session: SessionInfo,
    pub offset: u64,
    pub end: Option<End>,
    grid: Grid,
    last_ms: i64,
    /// Each begins with the point that the one before ends on.
    parts: Vec<Part>,
}

impl FromIterator<Point> for Buffer {
    fn from_iter<I: IntoIterator<Item = Point>>(points: I) -> Self {
        let mut samples = Samples::default();
        points.into_iter().for_each(|point| samples.push(point));
        Self { samples, stretches: Arc::default(), stretch_bytes: 0, next_end: STRETCH_SAMPLES }
    }
}

impl Buffer {
    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    pub fn to_vec(&self) -> Vec<Point> {
        self.samples.get(0..self.samples.len())
    }

    pub fn heap_bytes(&self) -> usize {
        self.samples.heap_bytes() + self.stretch_bytes
    }

    #[inline]
    pub fn push(&mut self, point: Point) {
        self.samples.push(point);
    }

    /// Decides what can be decided. The result depends on the samples alone, and not on when this is called.
    #[inline]
    pub fn simplify_ahead(&mut self, rules: &Rules) {
        while self.samples.len() >= self.next_end && !rules.keep_all {
            self.decide_stretch(rules);
        }
    }

    #[cold]
    fn decide_stretch(&mut self, rules: &Rules) {
        let (from, seen) = (self.stretches.last().map_or(0, |last| last.to), self.next_end);
        let before = from.min(1);
        let points = self.samples.get(from - before..seen);
        let mut kept = kept(&points, before, rules);
        kept.pop();
        let to = kept.last().map_or(from, |(index, _)| from + index - before);
        if to > from {
            let part = Part::of(&points, &kept);
            self.stretch_bytes += part.heap_bytes() + 2 * size_of::<Stretch>();
            Arc::make_mut(&mut self.stretches).push(Stretch { from, to, seen, part });
        }
        // A long stand or a straight line decides nothing. Doubling keeps the work on it linear.
        self.next_end = to + STRETCH_SAMPLES.max(2 * (seen - to));
    }

    /// The path through some of the samples, and then through `more`. Later samples have no bearing on it.
    pub fn piece(&self, session: &SessionInfo, range: Range<usize>, more: &[Point], rules: &Rules) -> PackedPiece {
        let decided = &self.stretches[..self.stretches.partition_point(|stretch| stretch.seen <= range.end)];
        let decided = &decided[decided.partition_point(|stretch| stretch.from < range.start)..];
        let mut parts = Vec::with_capacity(decided.len() + 1);
        if let Some(first) = decided.first().filter(|first| range.start < first.from) {
            let points = self.samples.get(range.start..first.from + 1);
            parts.push(Part::of(&points, &kept(&points, 0, rules)));
        }
        parts.extend(decided.iter().map(|stretch| stretch.part.clone()));
        let (from, before) = decided.last().map_or((range.start, 0), |last| (last.to, 1));
        let mut points = self.samples.get(from - before..range.end);
        points.extend_from_slice(more);
        parts.push(Part::of(&points, &kept(&points, before, rules)));

        let grid = rules.grid();
        let is_off_grid = rules.keep_all && points.iter().any(|point| grid.snap(*point) != *point);
        let grid = if is_off_grid { Grid::FINEST } else { grid };
        let last_ms = points.last().map_or(session.start_ms, |last| last.time_ms);
        PackedPiece { session: session.clone(), offset: 0, end: None, grid, last_ms, parts }
    }
}

impl Part {
    fn of(points: &[Point], kept: &[(usize, bool)]) -> Self {
        let (mut coder, mut bytes) = (Coder::default(), Vec::with_capacity(kept.len() * 12));
        kept.iter().for_each(|(index, starts_leg)| coder.put(&mut bytes, &points[*index], *starts_leg));
        Self { points: kept.len(), bytes: bytes.into() }
    }

    fn heap_bytes(&self) -> usize {
        self.bytes.len() + ALLOCATION_BYTES
    }
}

impl PackedPiece {
    pub fn point_count(&self) -> usize {
        self.parts.iter().map(|part| part.points - 1).sum::<usize>() + 1
    }

    /// From the start of its session to its last point.
    pub fn reach(&self) -> Window {
        Window { from_ms: self.session.start_ms, to_ms: self.last_ms }
    }

    pub fn heap_bytes(&self) -> usize {
        self.parts.capacity() * size_of::<Part>() + self.parts.iter().map(Part::heap_bytes).sum::<usize>()
    }

    pub fn unpack(&self) -> Piece {
        let (mut points, mut starts) = (Vec::with_capacity(self.point_count()), Vec::new());
        for part in &self.parts {
            for (point, starts_leg) in unpack(&part.bytes).skip(points.len().min(1)) {
                if starts_leg && !points.is_empty() {
                    starts.push(points.len());
                }
                points.push(point);
            }
        }
        let mut legs: Vec<_> = starts.into_iter().rev().map(|start| points.split_off(start)).collect();
        points.shrink_to_fit();
        legs.push(points);
        legs.reverse();
        Piece { session: self.session.clone(), offset: self.offset, end: self.end, grid: self.grid, legs }
    }
}

/// The indexes of the points to keep, and whether each starts a leg. Those below `first` only help to tell a hole.
fn kept(points: &[Point], first: usize, rules: &Rules) -> Vec<(usize, bool)> {
    let (mut kept, mut start, grid) = (Vec::with_capacity(points.len() / 2), 0, rules.grid());
    for leg in leg::split(points, rules) {
        let leg_start = start;
        for run in between_holes(leg) {
            let (from, end) = (start.max(first), start + run.len());
            let keep = |index| (index, index == leg_start);
            if rules.keep_all {
                kept.extend((from..end).map(keep));
            } else {
                kept.extend(kept_indexes(&points[from..end], rules, grid).into_iter().map(|index| keep(from + index)));
            }
            start = end;
        }
    }
    kept
}

/// Divides a leg where samples are missing, so that the ends of each hole are kept and a later delivery can fill it.
fn between_holes(leg: &[Point]) -> impl Iterator<Item = &[Point]> {
    let ticks = |after: usize| Some(leg.get(after.checked_add(1)?)?.tick.get() - leg[after].tick.get());
    let is_hole = move |after: &usize| {
        let usual = || [after.wrapping_sub(1), after + 1].into_iter().filter_map(ticks).min();
        ticks(*after).is_some_and(|hole| hole > Tick::PER_SECOND && usual().is_some_and(|usual| hole > 3 * usual))
            && !leg[*after].same_place(&leg[after + 1])
    };
    let ends = (0..leg.len()).filter(is_hole).map(|after| after + 1).chain([leg.len()]);
    ends.scan(0, |start, end| Some(&leg[std::mem::replace(start, end)..end]))
}
