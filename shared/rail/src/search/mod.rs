//! A* from both ends. One tree grows from the start, and one from the goal, driving the other way. They meet where
//! they reach one place in opposite directions.

mod collisions;
mod dead_end;
mod detours;
mod field;
mod flood;
mod guide;
mod overlap;
mod pages;
mod tree;

pub use collisions::Collisions;
pub use dead_end::{Exit, exit};
pub use detours::{Detours, Next};
pub use flood::Flood;
use guide::{Guide, Survey};
pub use overlap::Stretch;
use tree::Tree;

use crate::{Ends, Line, Move, PatchId, Piece, RailEnd, cost::Cost};

/// The start's tree expands this many nodes for each of the goal's, because it is the one that is kept. Both always
/// grow, so either end is soon found to be shut in.
const START_SHARE: u64 = 7;

/// How far a goal may move, in tiles along an axis, and still be served by what the start's tree did for it.
const NEARBY: u32 = 32;

#[derive(Clone, Copy)]
enum Side {
    Start,
    Goal,
}

pub enum Advance {
    Expanded,
    /// The cheapest line, which may run over itself, or `None` if there is no line.
    Finished(Option<Line>),
}

pub struct Search {
    ends: Ends,
    /// Rails that it may cross, but not run over.
    avoid: Vec<Stretch>,
    guide: Guide,
    /// By [`Side`].
    trees: [Tree; 2],
    /// The goal for which the start's tree began to count what it expands.
    counted_for: [i32; 2],
    /// The cheapest meeting so far, as the start's tree arrives at it.
    best: Option<(Cost, RailEnd)>,
}

impl Search {
    pub fn new(ends: Ends, avoid: Vec<Stretch>) -> Self {
        let (guide, trees) = (Guide::NEW, Default::default());
        let mut search = Self { ends, avoid, guide, trees, counted_for: ends.goal, best: None };
        search.reach(Side::Start, ends.start(), Cost::default(), None);
        search.move_goal(ends);
        search
    }

    /// Keeps the start's tree, so `ends` must have the same start.
    pub fn move_goal(&mut self, ends: Ends) {
        debug_assert_eq!((ends.geometry, ends.start()), (self.ends.geometry, self.ends.start()));
        (self.ends, self.best, self.trees[Side::Goal as usize]) = (ends, None, Tree::default());
        let is_nearby = self.counted_for.iter().zip(ends.goal).all(|(before, now)| before.abs_diff(now) <= NEARBY);
        // Otherwise the start's tree would rest on work that led elsewhere, and leave the whole way to the goal's.
        if !is_nearby {
            (self.counted_for, self.trees[Side::Start as usize].expanded) = (ends.goal, 0);
        }
        self.guide.move_goal(is_nearby);
        self.reorder();
        for arrival in ends.arrivals() {
            self.reach(Side::Goal, arrival.reversed(), Cost::default(), None);
        }
    }

    /// Expands one end, or one node of the guide's. After an error, which is a patch that is needed and not known, it can be called again.
    pub fn advance(&mut self, collisions: &mut Collisions) -> Result<Advance, PatchId> {
        let [Some(from_start), Some(from_goal)] = self.trees.each_ref().map(Tree::floor) else {
            return Ok(Advance::Finished(self.line()));
        };
        // The first meeting need not be the best. But a line that is still unknown has an open end in each tree, and
        // their priorities add up to no more than twice its cost, and the guide's blur.
        if self.best.is_some_and(|(cost, _)| from_start + from_goal >= 2 * cost.0 + self.guide.blur()) {
            return Ok(Advance::Finished(self.line()));
        }
        match self.guide.survey(&self.ends, &collisions.ground)? {
            Survey::Worked => return Ok(Advance::Expanded),
            Survey::Completed => self.reorder(),
            Survey::Idle => {}
        }
        let side =
            if self.trees[0].expanded <= START_SHARE * self.trees[1].expanded { Side::Start } else { Side::Goal };
        let Some((from, cost)) = self.trees[side as usize].next() else { return Ok(Advance::Finished(self.line())) };
        // Nothing changes until all of its pieces have been tested.
        let mut onward = [None; Move::ALL.len()];
        for piece in self.ends.geometry.pieces_from(from) {
            let (to, cost) = (piece.end(from), cost + piece.cost);
            let driven = match side {
                Side::Start => [from, to],
                Side::Goal => [to.reversed(), from.reversed()],
            };
            let is_cheaper = self.trees[side as usize].cost(to).is_none_or(|known| cost < known);
            let overlaps = || self.avoid.iter().any(|rails| rails.is_under(driven));
            if is_cheaper && !overlaps() && collisions.is_free(piece, from)? {
                onward[piece.turn as usize] = Some(piece);
            }
        }
        self.trees[side as usize].close_next();
        self.guide.count_node();
        for piece in onward.into_iter().flatten() {
            self.reach(side, piece.end(from), cost + piece.cost, Some(piece));
        }
        Ok(Advance::Expanded)
    }

    pub fn bytes(&self) -> usize {
        self.trees.iter().map(Tree::bytes).sum::<usize>() + self.guide.bytes()
    }

    #[cfg(test)]
    pub fn is_surveyed(&self) -> bool {
        matches!(self.guide, Guide::Surveyed(_))
    }

    fn reorder(&mut self) {
        for side in [Side::Start, Side::Goal] {
            self.trees[side as usize].reorder(|end, cost| priority(&self.guide, &self.ends, side, end, cost));
        }
    }

    fn reach(&mut self, side: Side, end: RailEnd, cost: Cost, by: Option<&Piece>) {
        self.trees[side as usize].reach(end, cost, by, priority(&self.guide, &self.ends, side, end, cost));
        if let Some(rest) = self.trees[1 - side as usize].cost(end.reversed())
            && self.best.is_none_or(|(best, _)| cost + rest < best)
        {
            self.best = Some((cost + rest, [end, end.reversed()][side as usize]));
        }
    }

    fn line(&self) -> Option<Line> {
        let (geometry, (_, meeting)) = (self.ends.geometry, self.best?);
        let mut moves = Vec::from_iter(self.trees[Side::Start as usize].moves_back(geometry, meeting));
        moves.reverse();
        moves.extend(self.trees[Side::Goal as usize].moves_back(geometry, meeting.reversed()).map(Move::reversed));
        Some(Line { geometry, start: self.ends.start(), moves })
    }
}

/// Twice A*'s priority. Its estimate is half of the way ahead less half of the way behind, so that at any one place
/// the two trees' estimates cancel. That is what lets the search stop as soon as they have met well.
fn priority(guide: &Guide, ends: &Ends, side: Side, end: RailEnd, cost: Cost) -> i64 {
    match side {
        Side::Start => 2 * cost.0 + guide.lean(ends, end),
        Side::Goal => 2 * cost.0 - guide.lean(ends, end.reversed()),
    }
}
