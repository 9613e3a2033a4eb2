//! Gets from the cheapest line to one that does not run over itself.
//!
//! A* cannot see an overlap, which depends on the whole way to a node, and finding the very best line without one
//! takes exponential time. So this keeps one end of the line, up to its last overlap, and searches for the rest again
//! around that. It tries both ends, and goes on with whichever result is cheaper.

use super::{Search, overlap::Stretch};
use crate::{Ends, Line, Move};

pub enum Next {
    /// Run this, and report its result to [`Detours::found`].
    Search(Box<Search>),
    Best(Line),
    /// Nothing is left to try.
    Nothing,
}

/// The end of a line that stays.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Head,
    Tail,
}

/// Each search keeps more pieces than the one that it follows from, so they come to an end.
#[derive(Default)]
pub struct Detours {
    /// At most two: a line to examine, and which of its ends to keep if it overlaps.
    candidates: Vec<(Line, Keep)>,
    /// The moves that go before or after the result of the running search.
    kept: Option<(Vec<Move>, Keep)>,
}

impl Detours {
    /// Takes the result of the first search, or of the last one that it asked for.
    pub fn found(&mut self, ends: Ends, laid: &[Stretch], line: Option<Line>) -> Next {
        let whole = |moves: [&[Move]; 2]| Line { geometry: ends.geometry, start: ends.start(), moves: moves.concat() };
        match (line, self.kept.take()) {
            (Some(line), None) => self.candidates.extend([(line.clone(), Keep::Head), (line, Keep::Tail)]),
            (Some(line), Some((head, Keep::Head))) => self.candidates.push((whole([&head, &line.moves]), Keep::Head)),
            (Some(line), Some((tail, Keep::Tail))) => self.candidates.push((whole([&line.moves, &tail]), Keep::Tail)),
            (None, _) => {}
        }
        self.candidates.sort_by_key(|(line, _)| std::cmp::Reverse(line.cost()));
        let Some((line, keep)) = self.candidates.pop() else { return Next::Nothing };

        let (count, all) = (line.moves.len(), Stretch::new(&line, 0..line.moves.len()));
        let kept = match keep {
            Keep::Head => all.overlaps().map(|[under, _]| under).max().map(|last| 0..last + 1),
            Keep::Tail => all.overlaps().map(|[_, over]| over).min().map(|first| first..count),
        };
        let Some(kept) = kept else { return Next::Best(line) };
        let end_before = |index| line.pieces().nth(index).map_or(line.end(), |(from, _)| from);
        let rest = match keep {
            Keep::Head => ends.starting_at(end_before(kept.end)),
            Keep::Tail => ends.arriving_at(end_before(kept.start)),
        };
        self.kept = Some((line.moves[kept.clone()].to_vec(), keep));
        Next::Search(Box::new(Search::new(rest, [laid, &[Stretch::new(&line, kept)]].concat())))
    }
}
