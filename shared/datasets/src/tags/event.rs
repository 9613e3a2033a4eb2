//! Holds a tag's own fields to their limits.

use serde::Deserialize;
use serde_json::Value;
use spoor_model::wire::put_str;

use super::{CLEAR, MAX_ICON_BYTES, MAX_ID_BYTES, MAX_TEXT_BYTES, PUT, REMOVE};
use crate::{
    Location, Parsed,
    fields::{coordinate, optional, required},
};

/// Each field takes any type, so that a wrong one is reported with its limits.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    tag_id: Value,
    x: Value,
    y: Value,
    text: Value,
    icon: Value,
    removed: Value,
    all: Value,
    existing: Value,
}

pub fn read(json: &[u8]) -> Result<Parsed, String> {
    let event: Event = serde_json::from_slice(json).map_err(|error| format!("the tag cannot be read: {error}"))?;
    let flag = |name, value| optional(name, value, "true or false", Value::as_bool).map(Option::unwrap_or_default);
    let is_removed = flag("removed", &event.removed)?;
    if flag("all", &event.all)? {
        if !is_removed || !event.tag_id.is_null() {
            return Err("all removes every tag, so it needs \"removed\":true and takes no tagId".into());
        }
        return Ok(Parsed { location: None, other: None, payload: vec![CLEAR], is_restated: false });
    }

    let limits = format_args!("a string of 1 to {MAX_ID_BYTES} bytes with no control characters");
    let id = required("tagId", &event.tag_id, limits, |value| name(value, MAX_ID_BYTES).filter(|id| !id.is_empty()))?;
    let mut payload = vec![if is_removed { REMOVE } else { PUT }];
    put_str(&mut payload, id);
    if is_removed {
        return Ok(Parsed { location: None, other: None, payload, is_restated: false });
    }

    let location = Location::new([coordinate("x", &event.x)?, coordinate("y", &event.y)?], None)?;
    let limits = format_args!("a string of up to {MAX_TEXT_BYTES} bytes");
    let text = optional("text", &event.text, limits, |value| value.as_str().filter(|it| it.len() <= MAX_TEXT_BYTES))?;
    let limits = format_args!("a string of up to {MAX_ICON_BYTES} bytes with no control characters");
    let icon = optional("icon", &event.icon, limits, |value| name(value, MAX_ICON_BYTES))?;
    [text, icon].into_iter().for_each(|text| put_str(&mut payload, text.unwrap_or_default()));
    Ok(Parsed { location: Some(location), other: None, payload, is_restated: flag("existing", &event.existing)? })
}

fn name(value: &Value, max_bytes: usize) -> Option<&str> {
    value.as_str().filter(|text| text.len() <= max_bytes && !text.contains(char::is_control))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tags::DATASET;

    #[test]
    fn each_field_is_taken_up_to_its_limits_and_named_beyond_them() {
        for (field, good, bad) in [
            ("tagId", json!(["4", "é".repeat(64)]), json!([null, "", "a\nb", "a".repeat(129), 4])),
            ("x", json!([8_388_607, -0.3]), json!([null, 8_388_608, "1"])),
            ("y", json!([0]), json!([null, {}])),
            ("text", json!([null, "", "<b>\n", "é".repeat(500)]), json!(["a".repeat(1001), 7])),
            ("icon", json!([null, "", "a".repeat(200)]), json!(["a".repeat(201), "\u{1b}", {"type": "item"}])),
            ("removed", json!([null, false, true]), json!(["true", 1])),
            ("all", json!([null, false]), json!([true, 1])),
        ] {
            let with = |value: &Value| {
                let mut event = DATASET.example("");
                event[field] = value.clone();
                read(event.to_string().as_bytes())
            };
            for value in good.as_array().unwrap() {
                assert!(with(value).is_ok(), "{field}: {value}");
            }
            for value in bad.as_array().unwrap() {
                assert!(with(value).unwrap_err().starts_with(field), "{field}: {value}");
            }
        }
        assert!(read(br#"{"tagId":"4","removed":true,"all":true}"#).is_err());
    }
}
