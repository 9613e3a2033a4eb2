//! A search that goes a step at a time, within limits, and keeps what it can when the goal moves.

use crate::{
    Ends, Ground, Line, Mode, Patch, PatchId, RailEnd,
    search::{Advance, Collisions, Detours, Flood, Next, Search},
};

/// A search that has taken this many nodes also checks that its ends are connected at all, at a patch for so many more.
const FLOOD_AFTER: u64 = 10_000;
const NODES_PER_PATCH: u64 = 32;

/// The most nodes that one step may expand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget(pub u32);

impl Default for Budget {
    fn default() -> Self {
        Self(200)
    }
}

/// When to give up. The plane has no end, so a search needs these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The most nodes to expand for one goal. A kept search that has to start over gets as many again.
    pub nodes: u64,
    /// The most memory to hold, the ground included. It is checked between steps.
    pub bytes: usize,
}

/// What a planner has done since it was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Work {
    /// Nodes expanded.
    pub nodes: u64,
    /// Rails tested against the ground.
    pub collision_tests: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Progress {
    /// It takes more steps.
    Searching,
    /// It cannot go on until [`Planner::learn`] is given this patch.
    Needs(PatchId),
    /// Every further step gives the same.
    Done(Result<Line, NoLine>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoLine {
    /// No piece fits at the start.
    #[error("the start is blocked: no rail can leave it in that direction")]
    StartBlocked,
    /// No piece fits at the goal.
    #[error("the end is blocked: no rail can arrive there")]
    GoalBlocked,
    /// The search tried all that it could reach.
    #[error("the end is unreachable: obstacles leave no way that a rail can follow")]
    Unreachable,
    /// Each line that was found overlaps itself.
    #[error(
        "no line was found that does not run over itself: the ends are too close, or there is no room to turn round"
    )]
    RunsOverItself,
    /// It reached [`Limits::nodes`].
    #[error("the search gave up at its limit of nodes: the end is too far, or cut off. Plan a shorter stretch")]
    TooManyNodes,
    /// It reached [`Limits::bytes`].
    #[error("the search gave up at its limit of memory: the end is too far, or cut off. Plan a shorter stretch")]
    TooMuchMemory,
}

/// Finds the shortest line between two ends.
pub struct Planner {
    ends: Ends,
    limits: Limits,
    collisions: Collisions,
    /// The first search, which outlives a goal.
    search: Search,
    nodes: u64,
    attempt: Attempt,
}

/// What lasts only as long as one goal.
#[derive(Default)]
struct Attempt {
    /// Some of the memory in use may have served only earlier goals.
    inherits: bool,
    nodes_before: u64,
    are_ends_checked: bool,
    flood: Option<Box<Flood>>,
    detours: Detours,
    detour: Option<Box<Search>>,
    outcome: Option<Result<Line, NoLine>>,
}

impl Planner {
    /// Nothing is searched before the first step.
    pub fn new(ends: Ends, ground: Ground, limits: Limits) -> Self {
        let (collisions, search) = (Collisions::new(ground), Search::new(ends, None));
        Self { ends, limits, collisions, search, nodes: 0, attempt: Attempt::default() }
    }

    /// Turns to other ends, at any time. Collision results are kept, and so is the search from an unchanged start.
    pub fn aim(&mut self, ends: Ends) {
        if ends.are_like(self.ends) {
            return;
        }
        if ends.geometry != self.ends.geometry {
            self.collisions.forget();
        }
        if (ends.geometry, ends.start()) == (self.ends.geometry, self.ends.start()) {
            self.search.move_goal(ends);
        } else {
            self.search = Search::new(ends, None);
        }
        (self.ends, self.attempt) = (ends, Attempt { inherits: true, nodes_before: self.nodes, ..Attempt::default() });
    }

    /// Adds to [`Ground::unknown`]. A patch that is known already stays as it is.
    pub fn learn(&mut self, id: PatchId, patch: &Patch) {
        self.collisions.ground.learn(id, patch);
    }

    pub fn step(&mut self, budget: Budget) -> Progress {
        if self.attempt.outcome.is_none() {
            match self.work_for(budget) {
                Ok(outcome) => self.attempt.outcome = outcome,
                Err(patch) => return Progress::Needs(patch),
            }
        }
        self.attempt.outcome.clone().map_or(Progress::Searching, Progress::Done)
    }

    pub fn work(&self) -> Work {
        Work { nodes: self.nodes, collision_tests: self.collisions.tests }
    }

    /// The memory that counts against [`Limits::bytes`].
    pub fn bytes(&self) -> usize {
        let Attempt { detour, flood, .. } = &self.attempt;
        self.collisions.bytes()
            + self.search.bytes()
            + detour.as_deref().map_or(0, Search::bytes)
            + flood.as_deref().map_or(0, Flood::bytes)
    }

    fn work_for(&mut self, budget: Budget) -> Result<Option<Result<Line, NoLine>>, PatchId> {
        if self.bytes() > self.limits.bytes {
            if !self.attempt.inherits {
                return Ok(Some(Err(NoLine::TooMuchMemory)));
            }
            self.collisions.forget();
            self.start_afresh();
        }
        if !self.attempt.are_ends_checked {
            if let Some(blocked) = self.blocked_end()? {
                return Ok(Some(Err(blocked)));
            }
            self.attempt.are_ends_checked = true;
        }
        for _ in 0..budget.0 {
            let spent = self.nodes - self.attempt.nodes_before;
            if spent >= self.limits.nodes {
                return Ok(Some(Err(NoLine::TooManyNodes)));
            }
            if spent >= FLOOD_AFTER && spent.is_multiple_of(NODES_PER_PATCH) && self.are_ends_cut_off()? {
                return Ok(Some(Err(NoLine::Unreachable)));
            }
            match self.attempt.detour.as_deref_mut().unwrap_or(&mut self.search).advance(&mut self.collisions)? {
                Advance::Expanded => self.nodes += 1,
                Advance::Finished(line) => return Ok(self.examine(line)),
            }
        }
        Ok(None)
    }

    /// The nodes so far are not held against it, or it would fail where a new planner succeeds. It happens once at most.
    fn start_afresh(&mut self) {
        self.search = Search::new(self.ends, None);
        self.attempt = Attempt { nodes_before: self.nodes, ..Attempt::default() };
    }

    fn are_ends_cut_off(&mut self) -> Result<bool, PatchId> {
        let flood = self.attempt.flood.get_or_insert_with(|| Box::new(Flood::new(self.ends)));
        flood.advance(&self.collisions.ground)
    }

    fn blocked_end(&mut self) -> Result<Option<NoLine>, PatchId> {
        let ends = self.ends;
        Ok(if !self.can_leave(std::iter::once(ends.start()))? {
            Some(NoLine::StartBlocked)
        } else if !self.can_leave(ends.arrivals().map(RailEnd::reversed))? {
            Some(NoLine::GoalBlocked)
        } else {
            None
        })
    }

    fn can_leave(&mut self, any_of: impl Iterator<Item = RailEnd>) -> Result<bool, PatchId> {
        for from in any_of {
            for piece in self.ends.geometry.pieces_from(from) {
                if self.collisions.is_free(piece, from)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Takes a search's result as the outcome, or starts another search.
    fn examine(&mut self, line: Option<Line>) -> Option<Result<Line, NoLine>> {
        if self.attempt.detour.take().is_none() && line.is_none() {
            return Some(Err(NoLine::Unreachable));
        }
        // A detour depends on which of several equal lines it starts from, and must not depend on earlier goals.
        if self.attempt.inherits && line.as_ref().is_some_and(Line::runs_over_itself) {
            self.start_afresh();
            return None;
        }
        match self.attempt.detours.found(self.ends, line) {
            Next::Best(mut line) => {
                if self.ends.mode == Mode::Manual {
                    line.moves.truncate(Mode::MANUAL_PIECES);
                }
                Some(Ok(line))
            }
            Next::Search(detour) => {
                self.attempt.detour = Some(detour);
                None
            }
            Next::Nothing => Some(Err(NoLine::RunsOverItself)),
        }
    }
}
