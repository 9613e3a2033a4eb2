//! Estimates the cost of the way ahead of a node and behind it, at first as if the ground were open.
//!
//! A search that takes long has the large obstacles between its ends surveyed, so that it no longer tries each way
//! into a lake's shore.

use super::field::{BLUR, Field};
use crate::{Ends, Ground, Mode, PatchId, RailEnd, cost::Cost};

/// Most searches are over within this many nodes, which is less than a survey takes.
const SURVEY_AFTER: u64 = 4000;

pub enum Guide {
    /// It counts the search's nodes.
    Waiting(u64),
    /// The field from the goal is made first, and then that from the start.
    Surveying(Box<[Field; 2]>),
    Surveyed(Box<[Field; 2]>),
    /// The obstacles add less to the way than the fields would blur it.
    Unneeded,
}

pub enum Survey {
    /// It expanded one of its own nodes.
    Worked,
    /// It is complete, which changes the estimates.
    Completed,
    /// It is the search's turn.
    Idle,
}

impl Guide {
    pub const NEW: Self = Self::Waiting(0);

    /// To be called before each of the search's nodes. The error is a patch that is needed and not known.
    pub fn survey(&mut self, ends: &Ends, ground: &Ground) -> Result<Survey, PatchId> {
        if let Self::Waiting(SURVEY_AFTER..) = self {
            let (start, goal) = ([ends.start().x, ends.start().y], ends.goal);
            let fields = [Field::new(ends.geometry, goal, start), Field::new(ends.geometry, start, goal)];
            *self = Self::Surveying(Box::new(fields));
        }
        let Self::Surveying(fields) = self else { return Ok(Survey::Idle) };
        let [to_goal, to_start] = &mut **fields;
        let is_needed = to_goal.detour().map(|detour| detour > BLUR);
        if is_needed != Some(false) && (to_goal.advance(ground)? || is_needed.is_some() && to_start.advance(ground)?) {
            return Ok(Survey::Worked);
        }
        Ok(match std::mem::replace(self, Self::Unneeded) {
            Self::Surveying(fields) if is_needed == Some(true) => {
                *self = Self::Surveyed(fields);
                Survey::Completed
            }
            _ => Survey::Idle,
        })
    }

    pub fn count_node(&mut self) {
        if let Self::Waiting(nodes) = self {
            *nodes += 1;
        }
    }

    /// Any complete survey keeps the search exact, and one for a goal nearby is nearly as good as a new one.
    pub fn move_goal(&mut self, is_nearby: bool) {
        if !(is_nearby && matches!(self, Self::Surveyed(_))) {
            *self = Self::NEW;
        }
    }

    /// The estimate of the way ahead of a train, less that of the way behind it.
    ///
    /// Along any line it falls by no more than twice the line's cost, plus [`Self::blur`].
    #[inline]
    pub fn lean(&self, ends: &Ends, at: RailEnd) -> i64 {
        let (estimate, place, start) = (&ends.geometry.estimate, [at.x, at.y], ends.start());
        let [to_goal, to_start] = match self {
            Self::Surveyed(fields) => fields.each_ref().map(|field| field.distance(place)),
            _ => [Cost::default(); 2],
        };
        let way = |from, to, arrival, surveyed| {
            estimate.distance(place, to).max(surveyed) + estimate.bends(from, to, arrival)
        };
        let arrival = if let Mode::Ghost(direction) = ends.mode { Some(direction) } else { None };
        let ahead = ends.goals().map(|goal| way(at, goal, arrival, to_goal)).min().unwrap_or_default();
        ahead.0 - way(at.reversed(), [start.x, start.y], Some(start.direction.opposite()), to_start).0
    }

    pub fn blur(&self) -> i64 {
        if matches!(self, Self::Surveyed(_)) { 2 * BLUR.0 } else { 0 }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Surveying(fields) | Self::Surveyed(fields) => fields.iter().map(Field::bytes).sum(),
            Self::Waiting(_) | Self::Unneeded => 0,
        }
    }
}
