//! A search that goes a step at a time, within limits, and keeps what it can when the goal moves.

use crate::{
    Direction, Ends, Ground, Line, Mode, Patch, PatchId, RailEnd,
    ends::nearest,
    search::{Advance, Collisions, Detours, Exit, Flood, Next, Search, Stretch, exit},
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
    /// Pieces fit at the start, but every line from it stops soon.
    #[error(
        "the start is shut in: a line that leaves it in that direction has no room to turn away from what is ahead"
    )]
    StartShutIn,
    /// No piece fits at the goal.
    #[error("the end is blocked: no rail can arrive there")]
    GoalBlocked,
    /// Pieces fit at the goal, but no line can come to them from further off.
    #[error("the end is shut in: there is no room for a line to come up to it")]
    GoalShutIn,
    /// Both ends have room, and the search tried all that it could reach.
    #[error("the end is unreachable: obstacles leave no way that a rail can follow")]
    Unreachable,
    /// Each line that was found overlaps itself.
    #[error(
        "no line was found that does not run over itself: the ends are too close, or there is no room to turn round"
    )]
    RunsOverItself,
    /// It reached [`Limits::nodes`].
    #[error("no line was found in the time that a search may take: the end is too far, or cut off")]
    TooManyNodes,
    /// It reached [`Limits::bytes`].
    #[error("no line was found in the memory that a search may take: the end is too far, or cut off")]
    TooMuchMemory,
}

/// Finds the cheapest line between two ends, by its length and its bends.
pub struct Planner {
    ends: Ends,
    limits: Limits,
    collisions: Collisions,
    laid: Vec<Stretch>,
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
        let (collisions, search) = (Collisions::new(ground), Search::new(ends, Vec::new()));
        Self { ends, limits, collisions, laid: Vec::new(), search, nodes: 0, attempt: Attempt::default() }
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
            self.search = Search::new(ends, self.laid.clone());
        }
        (self.ends, self.attempt) = (ends, Attempt { inherits: true, nodes_before: self.nodes, ..Attempt::default() });
    }

    /// Sets the rails that are there already, which a line may join or cross but not run along.
    ///
    /// The search is kept if they are the same as before.
    pub fn steer_round(&mut self, laid: &[Line]) {
        let laid = Vec::from_iter(laid.iter().map(|line| Stretch::new(line, 0..line.moves.len())));
        if laid != self.laid {
            self.laid = laid;
            self.start_afresh();
            self.attempt.inherits = true;
        }
    }

    /// The directions in which a start at `place`, once snapped, would be neither blocked nor shut in.
    ///
    /// The error is a patch to [`Self::learn`] before asking again.
    pub fn open_headings(&mut self, place: [f64; 2]) -> Result<Vec<Direction>, PatchId> {
        let mut open = Vec::new();
        for direction in Direction::all() {
            if let Ok([x, y]) = nearest(self.ends.geometry, place, Mode::Ghost(direction))
                && self.exit_from(RailEnd { x, y, direction })? == Exit::Open
            {
                open.push(direction);
            }
        }
        Ok(open)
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
        self.search = Search::new(self.ends, self.laid.clone());
        self.attempt = Attempt { nodes_before: self.nodes, ..Attempt::default() };
    }

    fn are_ends_cut_off(&mut self) -> Result<bool, PatchId> {
        let flood = self.attempt.flood.get_or_insert_with(|| Box::new(Flood::new(self.ends)));
        flood.advance(&self.collisions.ground)
    }

    fn blocked_end(&mut self) -> Result<Option<NoLine>, PatchId> {
        let (start, goals) = (self.ends.start(), Vec::from_iter(self.ends.arrivals().map(RailEnd::reversed)));
        let from_start = self.exit_from(start)?;
        let is_laid =
            |[from, to]: [RailEnd; 2]| self.laid.iter().any(|rails| rails.is_under([to.reversed(), from.reversed()]));
        let from_goal = exit(self.ends.geometry, &goals, &[start.reversed()], is_laid, &mut self.collisions)?;
        Ok(match (from_start, from_goal) {
            (Exit::Blocked, _) => Some(NoLine::StartBlocked),
            (_, Exit::Blocked) => Some(NoLine::GoalBlocked),
            // A line of no pieces needs no room.
            _ if goals.contains(&start.reversed()) => None,
            (Exit::ShutIn, _) => Some(NoLine::StartShutIn),
            (_, Exit::ShutIn) => Some(NoLine::GoalShutIn),
            (Exit::Open, Exit::Open) => None,
        })
    }

    fn exit_from(&mut self, start: RailEnd) -> Result<Exit, PatchId> {
        let is_laid = |piece| self.laid.iter().any(|rails| rails.is_under(piece));
        exit(self.ends.geometry, &[start], &Vec::from_iter(self.ends.arrivals()), is_laid, &mut self.collisions)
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
        match self.attempt.detours.found(self.ends, &self.laid, line) {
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
