//! A GeoJSON feature collection with a feature for each leg, in the game's own coordinates.

use std::io::{self, Write};

use serde::Serialize;
use spoor_api::history::SessionPath;
use spoor_model::{InstanceId, Kind, PlayerId, Surface};
use spoor_paths::SessionId;
use spoor_paths::fill::points;

pub const HEAD: &str = r#"{"type":"FeatureCollection","features":["#;
pub const TAIL: &str = "\n]}\n";

#[derive(Serialize)]
#[serde(tag = "type")]
struct Feature<'a> {
    geometry: Geometry,
    properties: Properties<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "coordinates")]
enum Geometry {
    Point([f64; 2]),
    LineString(Vec<[f64; 2]>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Properties<'a> {
    player_id: &'a PlayerId,
    instance_id: &'a InstanceId,
    surface: &'a Surface,
    kind: Kind,
    session_id: SessionId,
    leg: usize,
    times_ms: Vec<i64>,
    ticks: Vec<u64>,
}

/// Writes a session, and returns the number of points. `is_first` if no feature came before.
pub fn write(out: &mut dyn Write, session: &SessionPath, is_first: bool) -> io::Result<u64> {
    let mut written = 0;
    for (number, leg) in (1..).zip(&session.legs) {
        let line: Vec<_> = points(leg).collect();
        let geometry = match &line[..] {
            [] => continue,
            [first, rest @ ..] if rest.iter().all(|point| point.same_place(first)) => {
                Geometry::Point([first.x, first.y])
            }
            _ => Geometry::LineString(line.iter().map(|point| [point.x, point.y]).collect()),
        };
        let properties = Properties {
            player_id: &session.player_id,
            instance_id: &session.instance_id,
            surface: &session.surface,
            kind: session.kind,
            session_id: session.session_id,
            leg: number,
            times_ms: line.iter().map(|point| point.time_ms).collect(),
            ticks: line.iter().map(|point| point.tick.get()).collect(),
        };
        out.write_all(if is_first && written == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &Feature { geometry, properties })?;
        written += line.len() as u64;
    }
    Ok(written)
}
