//! Between the planner's types and the API's.

use std::error::Error;

use spoor_api::rail::{self, Answer, Geometries, Laid, Reason, Request, Spot};
use spoor_rail::{Direction, Ends, Geometry, Line, Mode, NoLine, RailEnd};

/// At least 28,000 tiles of line, and a few hundredths of a second to write out.
pub const MAX_PIECES: usize = 20_000;

#[derive(Debug)]
pub struct PlanRequest {
    pub id: u32,
    pub ends: Ends,
    /// The start, before it was snapped.
    pub from: [f64; 2],
    /// The same ends with a free arrival, if this one is not.
    pub with_free_end: Option<Ends>,
    pub laid: Option<Line>,
    pub allow_uncharted: bool,
}

/// The error is the answer to send.
pub fn parse(text: &str) -> Result<PlanRequest, Box<Answer>> {
    let invalid = |id, detail| Box::new(Answer::NoPlan { id, reason: Reason::Invalid, detail, hints: Vec::new() });
    let request: Request = serde_json::from_str(text).map_err(|error| invalid(None, error.to_string()))?;
    read(&request).map_err(|error| invalid(Some(request.id), error.to_string()))
}

fn read(request: &Request) -> Result<PlanRequest, Box<dyn Error>> {
    let geometry = request.geometry.as_deref().map_or(Ok(Geometry::current()), Geometry::named)?;
    let direction = |spot: &Spot| spot.direction.as_deref().map(str::parse::<Direction>).transpose();
    let (heading, arrival) = (direction(&request.from)?.ok_or("`from` needs a `direction`")?, direction(&request.to)?);
    let [from, to] = [&request.from, &request.to].map(|spot| [spot.x, spot.y]);
    let middle_of_tile = to.map(|coordinate| coordinate.floor() + 0.5);
    Ok(PlanRequest {
        id: request.id,
        ends: Ends::snap(geometry, from, heading, to, Mode::new(arrival, request.manual)?)?,
        from,
        with_free_end: arrival.and_then(|_| Ends::snap(geometry, from, heading, middle_of_tile, Mode::Free).ok()),
        laid: request.laid.as_ref().map(|laid| line(geometry, laid)).transpose()?,
        allow_uncharted: request.allow_uncharted,
    })
}

fn line(geometry: &'static Geometry, Laid { from, pieces, bits }: &Laid) -> Result<Line, Box<dyn Error>> {
    if *pieces > MAX_PIECES {
        return Err(format!("`laid` must have at most {MAX_PIECES} pieces").into());
    }
    let start = RailEnd { x: from.x, y: from.y, direction: from.direction.parse()? };
    Ok(Line::from_code(geometry, start, *pieces, bits)?)
}

pub fn reason(why: NoLine) -> Reason {
    match why {
        NoLine::StartBlocked | NoLine::StartShutIn => Reason::StartBlocked,
        NoLine::GoalBlocked | NoLine::GoalShutIn => Reason::GoalBlocked,
        NoLine::Unreachable | NoLine::RunsOverItself => Reason::Unreachable,
        NoLine::TooManyNodes | NoLine::TooMuchMemory => Reason::Limit,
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
