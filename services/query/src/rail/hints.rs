//! Finds what would get past a refusal, by trying each change on a planner of its own.

use spoor_api::rail::{Hint, Reason};
use spoor_rail::{Budget, Ends, Ground, Limits, Planner, Progress};
use spoor_runtime::Problem;

use super::{
    ground::GroundReader,
    planners::THREAD,
    wire::{self, PlanRequest},
};

/// A trial that is still searching after this many nodes may help, which is enough for a hint.
const TRIAL_NODES: u64 = 20_000;

pub async fn hints(
    request: &PlanRequest,
    reason: Reason,
    terrain: &GroundReader,
    limits: Limits,
) -> Result<Vec<Hint>, Problem> {
    // A planner looks at its ends before it takes the first node.
    let nodes = match reason {
        Reason::StartBlocked | Reason::GoalBlocked => 0,
        Reason::Unreachable => limits.nodes.min(TRIAL_NODES),
        _ => return Ok(Vec::new()),
    };
    let trial = |ends: Ends, allow_uncharted| {
        let mut planner = Box::new(Planner::new(ends, Ground::unknown(), Limits { nodes, ..limits }));
        planner.steer_round(request.laid.as_slice());
        Trial { planner, terrain: terrain.afresh(allow_uncharted) }
    };
    let (ends, allow_uncharted, mut hints) = (request.ends, request.allow_uncharted, Vec::new());
    if reason == Reason::StartBlocked {
        let can_turn = request.laid.is_none() && trial(ends, allow_uncharted).has_open_heading(request.from).await?;
        hints.extend(can_turn.then_some(Hint::TurnStart));
    } else if let Some(free) = request.with_free_end {
        hints.extend(trial(free, allow_uncharted).gets_past(reason).await?.then_some(Hint::TurnEnd));
    }
    if !allow_uncharted && trial(ends, true).gets_past(reason).await? {
        hints.push(Hint::AllowUncharted);
    }
    Ok(hints)
}

struct Trial {
    planner: Box<Planner>,
    terrain: GroundReader,
}

impl Trial {
    async fn gets_past(self, reason: Reason) -> Result<bool, Problem> {
        let Self { mut planner, mut terrain } = self;
        loop {
            let progress;
            (progress, planner) = THREAD.run(move || (planner.step(Budget::default()), planner)).await?;
            match progress {
                Progress::Searching => {}
                Progress::Needs(patch) => terrain.teach(&mut planner, patch).await?,
                Progress::Done(outcome) => return Ok(outcome.err().map(wire::reason) != Some(reason)),
            }
        }
    }

    async fn has_open_heading(self, place: [f64; 2]) -> Result<bool, Problem> {
        let Self { mut planner, mut terrain } = self;
        loop {
            let headings;
            (headings, planner) = THREAD.run(move || (planner.open_headings(place), planner)).await?;
            match headings {
                Ok(headings) => return Ok(!headings.is_empty()),
                Err(patch) => terrain.teach(&mut planner, patch).await?,
            }
        }
    }
}
