//! The values that a parameter takes. A name means the same on every route, so they are described by name.

use serde_json::{Value, json};
use spoor_model::{BackfillId, InstanceId, MAX_TIME_MS, PlayerId, ProducerId, Surface, WorldId};

use crate::{rail, time::SENSIBLE_MS};

/// The schema of a route's parameter.
pub fn schema(route: &str, parameter: &str) -> Value {
    let time = json!({"$ref": "#/components/schemas/Time"});
    match parameter {
        "instance" => name(InstanceId::MAX_BYTES, "7"),
        "surface" => name(Surface::MAX_BYTES, "nauvis"),
        "player" | "owner" => name(PlayerId::MAX_BYTES, "ada"),
        "world" => name(WorldId::MAX_BYTES, "latest"),
        "backfill" => name(BackfillId::MAX_BYTES, "last-week"),
        "zone" => name(spoor_zones::ZoneName::MAX_BYTES, "reactor"),
        "order" => one_of(&["oldest", "newest"]),
        "token" => name(128, "ada"),
        "key" => json!({"type": "string", "pattern": "^[0-9a-f]{16}$", "examples": ["5f0c3a9be1d24478"]}),
        "Spoor-Producer" => name(ProducerId::MAX_BYTES, "host-1"),
        "Spoor-Sequence" | "Spoor-Clock" | "id" => whole(0, u64::MAX),
        "Spoor-Generations" => one_of(&["true", "false"]),
        "Content-Encoding" => one_of(&["gzip", "x-gzip", "zstd", "identity", ""]),
        "from" if [rail::LINE_PATH, rail::CHECK_ROUTE].contains(&route) => {
            let pattern = "^-?[0-9]{1,7},-?[0-9]{1,7},([nesw]|(n|nn|s|ss)[ew]|e[ns]e|w[ns]w)$";
            json!({"type": "string", "pattern": pattern, "examples": ["1,0,n"]})
        }
        "from" => json!({"anyOf": [time, {"type": "integer", "const": 0, "description": "The beginning."}]}),
        "to" => time,
        "time" => json!({"allOf": [time], "examples": ["now"]}),
        "cursor" if route == crate::privacy::ERASURES_PATH => json!({"type": "string", "pattern": "^[0-9]{1,19}$"}),
        "cursor" if route == "/v1/players" => name(PlayerId::MAX_BYTES, "ada"),
        "cursor" if route == "/v1/instances" => name(InstanceId::MAX_BYTES, "7"),
        "cursor" if route == crate::zones::PATH => name(spoor_zones::ZoneName::MAX_BYTES, "reactor"),
        "format" if route == crate::live::PATH => one_of(&["json", "compact"]),
        "kind" => one_of(&["player", "camera", "all"]),
        "action" => {
            let pattern = "^[a-z][a-z0-9_-]{0,31}(,[a-z][a-z0-9_-]{0,31})*$";
            json!({"type": "string", "pattern": pattern, "examples": ["removals"]})
        }
        "target" => name(spoor_datasets::actions::MAX_TARGET_BYTES, "transport-belt"),
        "name" if route == crate::tags::PLACES_PATH => {
            json!({"type": "string", "minLength": 1, "maxLength": crate::tags::MAX_NAME_CHARS, "examples": ["Mall"]})
        }
        "sentence" | "force" => json!({"type": "boolean"}),
        "minCount" => whole(1, u32::MAX),
        "of" if route == "/v1/activity" => one_of(&["removals"]),
        "of" => one_of(&["removals", "built"]),
        "provider" => one_of(&["oidc", "discord"]),
        "silentAfter" => json!({"type": "string", "pattern": "^[1-9][0-9]{0,3}(ms|s|m|h)$", "examples": ["5m"]}),
        "geometry" => one_of(&["2.0", "legacy"]),
        "limit" => whole(1, 10_000),
        "points" => whole(1, crate::history::MAX_PAGE_POINTS),
        "cell" => whole(1, 65_536),
        "step" => whole(1, MAX_TIME_MS),
        "x" | "y" if route.contains("{x}") => whole(i32::MIN, i32::MAX),
        "minX" | "minY" | "maxX" | "maxY" if route == crate::terrain::TILES_PATH => {
            json!({"type": "integer", "format": "int32", "minimum": i32::MIN, "maximum": i32::MAX, "examples": [0]})
        }
        "radius" if route == crate::terrain::CHANGES_PATH => {
            json!({"type": "number", "minimum": 0, "maximum": crate::terrain::MAX_RADIUS})
        }
        "x" | "y" | "minX" | "minY" | "maxX" | "maxY" => json!({"type": "number", "minimum": -1e9, "maximum": 1e9}),
        "radius" => json!({"type": "number", "minimum": 0, "maximum": 1e9}),
        "tolerance" => json!({"type": "number", "minimum": 0}),
        "z" => json!({"type": "integer", "format": "int32", "minimum": 0, "maximum": 16}),
        "pieces" => json!({"type": "integer", "format": "int32", "minimum": 0, "maximum": 20_000}),
        "verbatim" | "estimated" | "dryRun" | "allSpellings" | "erased" | "cut" | "split" | "hidden" => {
            json!({"type": "boolean"})
        }
        _ => json!({"type": "string"}),
    }
}

/// The forms that [`crate::time::parse`] reads.
pub fn time() -> Value {
    // A relative time has at least one of these, in this order.
    let parts = ["w", "d", "h", "m", "s", "ms"].map(|unit| {
        let digits = if matches!(unit, "w" | "d") { 6 } else { 8 };
        format!("([0-9]{{1,{digits}}}{unit})")
    });
    let beginning_with = |first: usize| {
        parts[first + 1..].iter().fold(parts[first].clone(), |pattern, part| format!("{pattern}{part}?"))
    };
    let span = Vec::from_iter((0..parts.len()).map(beginning_with)).join("|");
    json!({"anyOf": [
        {"type": "integer", "minimum": SENSIBLE_MS.start, "maximum": SENSIBLE_MS.end - 1,
            "description": "Unix milliseconds, from the year 2000 to 2286."},
        {"type": "string", "format": "date-time"},
        {"type": "string", "pattern": format!("^(now|(now)?[-+]({span}))$"),
            "description": "`now`, or relative to it, such as `-15m` or `-1h30m`."},
    ]})
}

fn name(max_bytes: usize, example: &str) -> Value {
    json!({
        "type": "string",
        "description": format!("1 to {max_bytes} bytes of UTF-8, without control characters."),
        "minLength": 1,
        "maxLength": max_bytes,
        "pattern": r"^[^\x00-\x1f\x7f-\x9f]+$",
        "examples": [example],
    })
}

fn whole<T: Into<Value>>(minimum: T, maximum: T) -> Value {
    json!({"type": "integer", "minimum": minimum.into(), "maximum": maximum.into()})
}

pub fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}
