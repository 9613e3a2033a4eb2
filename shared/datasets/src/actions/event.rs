//! Holds an action's own fields to their limits. No reason repeats the event's text.

use serde::Deserialize;
use serde_json::Value;
use spoor_model::PlayerId;

use super::{MAX_ACTION_BYTES, MAX_COUNT, MAX_TARGET_BYTES, is_word, payload};
use crate::{
    Location, Parsed,
    fields::{coordinate, optional, required},
};

/// Each field takes any type, so that a wrong one is reported with its limits. `null` is the same as leaving it out.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    action: Value,
    target: Value,
    count: Value,
    x: Value,
    y: Value,
    area: Value,
    owner: Value,
    remote: Value,
}

pub fn read(json: &[u8]) -> Result<Parsed, String> {
    let event: Event = serde_json::from_slice(json).map_err(|error| format!("the action cannot be read: {error}"))?;
    let word =
        format_args!("a lower-case word of up to {MAX_ACTION_BYTES} bytes: a letter, then letters, digits, - or _");
    let action = required("action", &event.action, word, |value| value.as_str().filter(|text| is_word(text)))?;

    let text = format_args!("a string of 1 to {MAX_TARGET_BYTES} bytes with no control characters");
    let is_target = |text: &&str| (1..=MAX_TARGET_BYTES).contains(&text.len()) && !text.contains(char::is_control);
    let target = optional("target", &event.target, text, |value| value.as_str().filter(is_target))?;

    // Lua has only floats, so `7.0` is an integer.
    let is_count = |count: &f64| count.fract() == 0.0 && (1.0..=f64::from(MAX_COUNT)).contains(count);
    let integer = format_args!("an integer from 1 to {MAX_COUNT}");
    let count = optional("count", &event.count, integer, |value| value.as_f64().filter(is_count))?;

    let point = [coordinate("x", &event.x)?, coordinate("y", &event.y)?];
    let area = optional("area", &event.area, "a list of four numbers: left, top, right and bottom", |value| {
        <[f64; 4]>::deserialize(value).ok()
    })?;

    let name = "a string of 1 to 255 bytes with no control characters";
    let other = optional("owner", &event.owner, name, |value| PlayerId::new(value.as_str()?).ok())?;
    let remote = optional("remote", &event.remote, "true or false", Value::as_bool)?;
    let payload = payload(action, target, count.map_or(1, |count| count as u32), remote.unwrap_or(false));
    Ok(Parsed { location: Some(Location::new(point, area)?), other, payload, is_restated: false })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::actions::DATASET;

    fn with(field: &str, value: &Value) -> Result<Parsed, String> {
        let mut event = DATASET.example("bo");
        event[field] = value.clone();
        read(event.to_string().as_bytes())
    }

    #[test]
    fn each_field_is_taken_up_to_its_limits_and_named_beyond_them() {
        let far = 8_388_607;
        for (field, good, bad) in [
            (
                "action",
                json!(["a", "x-9_", "a".repeat(32)]),
                json!([null, "", "Mined", "9a", "a b", "a".repeat(33), 1]),
            ),
            ("target", json!([null, "=<b>", "é".repeat(100)]), json!(["", "a\nb", "a\u{85}", "a".repeat(201), 7])),
            ("count", json!([null, 1, 7.0, 1_000_000]), json!([0, -1, 1.5, 1_000_001, "3", [1]])),
            ("x", json!([far, -far, 0.3]), json!([null, far + 1, "1"])),
            ("y", json!([0]), json!([null, -far - 1, {}])),
            (
                "area",
                json!([null, [1, 2, 1, 2], [-far, -far, far, far]]),
                json!([[2, 0, 1, 0], [0, 2, 0, 1], [0, 0, 1], [0, 0, 1, 1, 1], [0, 0, far + 1, 1], [0, 0, 1, "1"], {}]),
            ),
            ("owner", json!([null, "Zoë"]), json!(["", "a\u{0}", "a".repeat(256), 3])),
            ("remote", json!([null, false]), json!(["true", 1])),
        ] {
            for value in good.as_array().unwrap() {
                assert!(with(field, value).is_ok(), "{field}: {value}");
            }
            for value in bad.as_array().unwrap() {
                let reason = with(field, value).unwrap_err();
                assert!(reason.split(' ').take(3).any(|word| word == field), "{field}: {value}: {reason}");
            }
        }
    }
}
