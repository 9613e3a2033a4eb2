//! NDJSON events from which a server builds the same sessions and legs, or the same actions, again.

use std::io::{self, Write};

use serde::Serialize;
use spoor_api::{
    actions::Action,
    events::{Position, Posted, SessionEnd},
    history::SessionPath,
};
use spoor_model::Kind;
use spoor_paths::{Rules, fill};

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    position: &'a Position,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    interpolated: bool,
}

/// Writes a session, and returns the number of points.
pub fn write(out: &mut dyn Write, session: &SessionPath) -> io::Result<u64> {
    let mut position = Position {
        player_id: session.player_id.to_string(),
        instance_id: Some(session.instance_id.to_string()),
        surface: session.surface.to_string(),
        kind: Some(session.kind).filter(|kind| *kind == Kind::Camera),
        ..Position::default()
    };
    let mut rows = 0;
    for (point, interpolated) in session.legs.iter().flat_map(|leg| fill::unbroken(fill::points(leg), Rules::default()))
    {
        (position.x, position.y) = (point.x, point.y);
        (position.time_ms, position.tick) = (Some(point.time_ms), Some(point.tick.get()));
        line(out, &Row { position: &position, interpolated })?;
        rows += 1;
    }
    if rows > 0 && session.end_ms.is_some() {
        let Position { player_id, instance_id, time_ms, kind, .. } = position;
        line(out, &Posted::SessionEnd(SessionEnd { player_id, instance_id, time_ms, kind }))?;
    }
    Ok(rows)
}

pub fn action(out: &mut dyn Write, action: &Action) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "action")]
    struct Event<'a> {
        #[serde(flatten)]
        action: &'a Action,
    }

    line(out, &Event { action })
}

pub fn line(out: &mut dyn Write, event: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, event)?;
    out.write_all(b"\n")
}
