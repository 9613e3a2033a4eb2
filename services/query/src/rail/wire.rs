//! Between the planner's types and the API's.

use spoor_api::rail::{self, Answer, Code, Geometries, Reason, Request, Spot};
use spoor_rail::{Direction, Ends, Geometry, Line, Mode, NoLine};

#[derive(Debug, Clone, Copy)]
pub struct PlanRequest {
    pub id: u32,
    pub ends: Ends,
    pub allow_uncharted: bool,
}

/// The error is the answer to send.
pub fn parse(text: &str) -> Result<PlanRequest, Box<Answer>> {
    let invalid = |id, detail| Box::new(Answer::NoPlan { id, reason: Reason::Invalid, detail });
    let request: Request = serde_json::from_str(text).map_err(|error| invalid(None, error.to_string()))?;
    let ends = ends(&request).map_err(|error| invalid(Some(request.id), error.to_string()))?;
    Ok(PlanRequest { id: request.id, ends, allow_uncharted: request.allow_uncharted })
}

fn ends(Request { geometry, from, to, manual, .. }: &Request) -> Result<Ends, Box<dyn std::error::Error>> {
    let geometry = geometry.as_deref().map_or(Ok(Geometry::current()), Geometry::named)?;
    let direction = |spot: &Spot| spot.direction.as_deref().map(str::parse::<Direction>).transpose();
    let heading = direction(from)?.ok_or("`from` needs a `direction`")?;
    Ok(Ends::snap(geometry, [from.x, from.y], heading, [to.x, to.y], Mode::new(direction(to)?, *manual)?)?)
}

pub fn answer(&PlanRequest { id, ends, .. }: &PlanRequest, outcome: Result<Line, NoLine>, nodes: u64) -> Answer {
    let reason = |why| match why {
        NoLine::StartBlocked | NoLine::StartShutIn => Reason::StartBlocked,
        NoLine::GoalBlocked | NoLine::GoalShutIn => Reason::GoalBlocked,
        NoLine::Unreachable | NoLine::RunsOverItself => Reason::Unreachable,
        NoLine::TooManyNodes | NoLine::TooMuchMemory => Reason::Limit,
    };
    match outcome {
        Ok(line) => Answer::Plan { id, code: Code::from(&line), snapped: ends.were_snapped, nodes },
        Err(why) => Answer::NoPlan { id: Some(id), reason: reason(why), detail: why.to_string() },
    }
}

pub fn geometries() -> Geometries {
    let piece = |piece: &spoor_rail::Piece| rail::Piece {
        from: piece.from.into(),
        to: piece.to.into(),
        r#move: piece.turn.letter().into(),
        length: piece.length,
        rail_items: piece.items,
    };
    let geometry = |of: &Geometry| rail::Geometry { name: of.name().into(), pieces: of.pieces().map(piece).collect() };
    Geometries { geometries: Geometry::all().iter().map(geometry).collect() }
}
