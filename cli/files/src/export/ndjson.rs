//! NDJSON events from which a server builds the same sessions and legs again.

use std::io::{self, Write};

use serde::Serialize;
use spoor_api::{
    events::{Position, Posted, SessionEnd},
    history::SessionPath,
};
use spoor_model::{Kind, Point, Tick, Window};
use spoor_paths::Rules;

use super::points::points;

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    position: &'a Position,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    interpolated: bool,
}

/// Writes what a session has of `window`, and returns the number of points.
pub fn write(out: &mut dyn Write, session: &SessionPath, window: Window) -> io::Result<u64> {
    let mut position = Position {
        player_id: session.player_id.to_string(),
        instance_id: Some(session.instance_id.to_string()),
        surface: session.surface.to_string(),
        kind: Some(session.kind).filter(|kind| *kind == Kind::Camera),
        ..Position::default()
    };
    let mut rows = 0;
    for leg in &session.legs {
        let mut previous = None;
        for stored in points(leg) {
            let filling = previous.replace(stored).into_iter().flat_map(|from| between(from, stored));
            for (point, interpolated) in filling.map(|point| (point, true)).chain([(stored, false)]) {
                if window.overlaps(Window::at(point.time_ms)) {
                    (position.x, position.y) = (point.x, point.y);
                    (position.time_ms, position.tick) = (Some(point.time_ms), Some(point.tick.get()));
                    line(out, &Row { position: &position, interpolated })?;
                    rows += 1;
                }
            }
        }
    }
    if rows > 0 && session.end_ms.is_some() {
        let Position { player_id, instance_id, time_ms, kind, .. } = position;
        line(out, &Posted::SessionEnd(SessionEnd { player_id, instance_id, time_ms, kind }))?;
    }
    Ok(rows)
}

fn line(out: &mut dyn Write, event: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, event)?;
    out.write_all(b"\n")
}

/// Simplification leaves long stretches without a point, which a server would take for gaps and time-outs.
/// These points on the path keep them in one piece.
fn between(from: Point, to: Point) -> impl Iterator<Item = Point> {
    let rules = Rules::default();
    let (wall_ms, ticks) = (to.time_ms - from.time_ms, to.tick.get().saturating_sub(from.tick.get()));
    let (gap_ms, limit_ms) = if from.same_place(&to) {
        (wall_ms, rules.timeout_ms)
    } else {
        (wall_ms.max(to.tick.millis_since(from.tick)), rules.gap_ms)
    };
    // The spare second leaves room for rounding.
    let steps = if gap_ms > limit_ms { gap_ms / (limit_ms - 1000) + 1 } else { 1 };
    (1..steps).map(move |step| {
        let share = step as f64 / steps as f64;
        let elapsed = (ticks as f64 * share).round();
        // The stored path is promised by tick, so the place follows the tick as it was rounded.
        let way = if ticks == 0 { share } else { elapsed / ticks as f64 };
        Point {
            time_ms: from.time_ms + (wall_ms as f64 * share).round() as i64,
            tick: Tick::saturating(from.tick.get() + elapsed as u64),
            x: from.x + (to.x - from.x) * way,
            y: from.y + (to.y - from.y) * way,
        }
    })
}
