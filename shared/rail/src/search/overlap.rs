//! Tells where a line runs over itself other than to cross.

use crate::{Line, RailEnd};

/// Rails that come nearer than this overlap. The closest lanes that lie side by side, on a diagonal, are √2 apart.
const CLEARANCE: f64 = 1.25;

/// A piece, as the ends that it joins.
pub type Chord = [RailEnd; 2];

/// Pieces that follow one another in a line.
#[derive(Clone, PartialEq)]
pub struct Stretch {
    chords: Vec<Chord>,
    /// Where the whole line starts.
    start: RailEnd,
    /// How far any piece can lead along an axis.
    reach: u32,
}

impl Stretch {
    pub fn new(line: &Line, pieces: std::ops::Range<usize>) -> Self {
        let chords = line.pieces().take(pieces.end).skip(pieces.start).map(|(from, piece)| [from, piece.end(from)]);
        let reach = line.geometry.pieces().fold(1, |reach, piece| reach.max(tiles_apart(piece.from, piece.to)));
        Self { chords: chords.collect(), start: line.start, reach }
    }

    /// Whether another piece would run over any of these.
    pub fn is_under(&self, other: Chord) -> bool {
        self.first_under(other, 0).is_some()
    }

    /// For each piece that later ones run over: its index, and that of the first of them.
    pub fn overlaps(&self) -> impl Iterator<Item = [usize; 2]> {
        let chords = self.chords.iter().enumerate();
        chords.filter_map(|(index, &chord)| Some([index, self.first_under(chord, index + 1)?]))
    }

    fn first_under(&self, other: Chord, mut index: usize) -> Option<usize> {
        loop {
            let chord = *self.chords.get(index)?;
            // How many pieces the stretch needs, at least, before it can be near.
            let away = (tiles_apart(chord[0], other[0]) / self.reach).saturating_sub(2);
            if away == 0 && self.overlap(chord, other) {
                return Some(index);
            }
            index += away.max(1) as usize;
        }
    }

    fn overlap(&self, a: Chord, b: Chord) -> bool {
        let joins = |a: Chord, b: Chord| a[1] == b[0];
        // A loop that is asked to end where it began forks there, like any switch.
        let forks = |a: Chord, b: Chord| [a[0], b[1].reversed()] == [self.start; 2] && a[1] != b[0].reversed();
        let runs_along = |a: Chord, b: Chord| a.into_iter().any(|end| lies_along(end, b));
        (runs_along(a, b) || runs_along(b, a)) && !(joins(a, b) || joins(b, a) || forks(a, b) || forks(b, a))
    }
}

impl Line {
    pub(crate) fn runs_over_itself(&self) -> bool {
        Stretch::new(self, 0..self.moves.len()).overlaps().next().is_some()
    }
}

pub fn tiles_apart(a: RailEnd, b: RailEnd) -> u32 {
    a.x.abs_diff(b.x).max(a.y.abs_diff(b.y))
}

/// Whether an end is on a piece, and parallel to it there. At any angle, it would only be crossing.
fn lies_along(end: RailEnd, [from, to]: Chord) -> bool {
    let [(x, y), (dx, dy)] = [end, to].map(|end| (f64::from(end.x - from.x), f64::from(end.y - from.y)));
    let along = ((x * dx + y * dy) / (dx * dx + dy * dy)).clamp(0.0, 1.0);
    let direction = if along < 0.5 { from.direction } else { to.direction };
    [direction, direction.opposite()].contains(&end.direction) && (x - along * dx).hypot(y - along * dy) < CLEARANCE
}
