//! One connection's search: it is worked on in short turns, and kept from one request to the next.

use std::sync::Arc;

use spoor_api::rail::{Answer, Reason};
use spoor_rail::{Budget, Ground, Limits, Planner, Progress};
use spoor_runtime::Problem;

use super::{
    ground::GroundReader,
    hints::hints,
    planners::{Planners, THREAD},
    wire::{self, PlanRequest},
};

/// A few milliseconds, after which another connection or a newer request has its turn.
const TURN: Budget = Budget(5000);

pub struct PlanSession<'a> {
    planners: &'a Planners,
    ground: GroundReader,
    /// `None` before the first request, and after a failure.
    planner: Option<Box<Planner>>,
    /// The request that has no answer yet.
    request: Option<Arc<PlanRequest>>,
    /// The nodes that have been expanded for it. `None` before its first turn.
    nodes: Option<u64>,
}

impl<'a> PlanSession<'a> {
    pub fn new(planners: &'a Planners, ground: GroundReader) -> Self {
        Self { planners, ground, planner: None, request: None, nodes: None }
    }

    /// Takes a request in place of the one before. A wrong one is answered at once.
    pub fn ask(&mut self, text: &str) -> Option<Answer> {
        let request = wire::parse(text).map(Arc::new);
        (self.request, self.nodes) = (request.as_ref().ok().cloned(), None);
        request.err().map(|refusal| *refusal)
    }

    pub fn has_work(&self) -> bool {
        self.request.is_some()
    }

    /// Takes one turn, and gives the answer if that was the last.
    pub async fn work(&mut self) -> Option<Answer> {
        let (request, budget) = (self.request.clone()?, &self.planners.budget);
        let answer = budget.in_time(self.turn(&request)).await.unwrap_or_else(|problem| {
            let reason = if problem.status.is_client_error() { Reason::Invalid } else { Reason::Unavailable };
            Some(Answer::NoPlan { id: Some(request.id), reason, detail: problem.to_string(), hints: Vec::new() })
        });
        answer.inspect(|_| self.request = None)
    }

    async fn turn(&mut self, request: &Arc<PlanRequest>) -> Result<Option<Answer>, Problem> {
        let config = &self.planners.budget.config;
        let limits = Limits { nodes: config.rail_nodes, bytes: config.rail_bytes };
        // A new request goes on with the search of the one before, if the ground under it is still the same.
        let is_alike = self.ground.allow_uncharted == request.allow_uncharted;
        let mut planner = match self.planner.take() {
            Some(planner) if self.nodes.is_some() || is_alike && self.ground.is_unchanged().await? => planner,
            _ => {
                self.ground = self.ground.afresh(request.allow_uncharted);
                Box::new(Planner::new(request.ends, Ground::unknown(), limits))
            }
        };
        let nodes_before = planner.work().nodes;
        let new_request = self.nodes.is_none().then(|| request.clone());
        let turn = move || {
            if let Some(request) = new_request {
                planner.steer_round(request.laid.as_slice());
                planner.aim(request.ends);
            }
            (planner.step(TURN), planner)
        };
        let (progress, mut planner) = THREAD.run(turn).await?;
        let expanded = planner.work().nodes - nodes_before;
        self.planners.meters.nodes.increment(expanded);
        let nodes = self.nodes.unwrap_or(0) + expanded;
        let answer = match progress {
            Progress::Searching => None,
            Progress::Needs(patch) => {
                self.ground.teach(&mut planner, patch).await?;
                None
            }
            Progress::Done(Ok(line)) => {
                Some(Answer::Plan { id: request.id, code: (&line).into(), snapped: request.ends.were_snapped, nodes })
            }
            Progress::Done(Err(why)) => {
                let reason = wire::reason(why);
                let hints = hints(request, reason, &self.ground, limits).await?;
                Some(Answer::NoPlan { id: Some(request.id), reason, detail: why.to_string(), hints })
            }
        };
        (self.planner, self.nodes) = (Some(planner), Some(nodes));
        Ok(answer)
    }
}
