//! Reads a zone's body. Serde's own errors repeat what they were given, which may be a webhook's URL in the wrong place,
//! so the fields are read one by one. [`spoor_zones::Zone::new`] judges their values.

use serde_json::{Map, Value};

use super::{WebhookBody, ZoneBody, ZoneRule};

const FIELDS: [&str; 9] =
    ["instanceId", "surface", "area", "on", "minCount", "except", "playedUnder", "cooldown", "webhook"];

impl ZoneBody {
    /// The error is the cause for its sender, and never repeats a URL.
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let value = serde_json::from_slice(body).map_err(|cause| format!("the body is not JSON: {cause}"))?;
        let fields = Fields::of(&value, "", &FIELDS)?;
        let rule = ZoneRule {
            instance_id: fields.required("instanceId", text)?,
            surface: fields.required("surface", text)?,
            area: fields.required("area", area)?,
            on: fields.required("on", texts)?,
            min_count: fields.optional("minCount", whole)?,
            except: fields.optional("except", texts)?.unwrap_or_default(),
            played_under: fields.optional("playedUnder", duration)?,
            cooldown: fields.optional("cooldown", duration)?,
        };
        Ok(Self { rule, webhook: fields.given("webhook").map(webhook).transpose()? })
    }
}

/// The error is the rest of a sentence that starts with the field.
type Read<T> = Result<T, &'static str>;

/// An object with only known fields. `null` is the same as leaving one out.
struct Fields<'a> {
    prefix: &'static str,
    map: &'a Map<String, Value>,
}

impl<'a> Fields<'a> {
    fn of(value: &'a Value, prefix: &'static str, known: &[&str]) -> Result<Self, String> {
        let (whose, list) = (if prefix.is_empty() { "the body" } else { "`webhook`" }, known.join(", "));
        let map = value.as_object().ok_or_else(|| format!("{whose} must be a JSON object, whose fields are {list}"))?;
        match map.keys().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(format!("{whose} has an unknown field{}: its fields are {list}", quoted(name))),
            None => Ok(Self { prefix, map }),
        }
    }

    fn given(&self, name: &str) -> Option<&'a Value> {
        self.map.get(name).filter(|value| !value.is_null())
    }

    fn optional<T>(&self, name: &str, read: impl Fn(&Value) -> Read<T>) -> Result<Option<T>, String> {
        self.given(name).map(read).transpose().map_err(|cause| format!("`{}{name}` {cause}", self.prefix))
    }

    fn required<T>(&self, name: &str, read: impl Fn(&Value) -> Read<T>) -> Result<T, String> {
        let missing = || format!("`{name}` is missing: a zone needs instanceId, surface, area and on");
        self.optional(name, read)?.ok_or_else(missing)
    }
}

/// A word to put in an error, unless it could be part of a URL.
fn quoted(word: &str) -> String {
    let is_plain = word.len() <= 16 && word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    if is_plain { format!(" `{word}`") } else { String::new() }
}

fn string(value: &Value) -> Read<String> {
    value.as_str().map(String::from).ok_or("must be a string")
}

/// One that answers and errors may show.
fn text(value: &Value) -> Read<String> {
    Some(string(value)?).filter(|text| !text.contains("://")).ok_or("must not hold a URL, which goes in `webhook.url`")
}

fn texts(value: &Value) -> Read<Vec<String>> {
    let items = value.as_array().filter(|items| items.iter().all(Value::is_string));
    items.ok_or("must be a list of strings")?.iter().map(text).collect()
}

fn duration(value: &Value) -> Read<String> {
    if value.is_string() { text(value) } else { Err("must be a string with a number and a unit, such as \"5m\"") }
}

fn whole(value: &Value) -> Read<i64> {
    value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64).ok_or("must be a whole number")
}

fn area(value: &Value) -> Read<[f64; 4]> {
    let edges = value.as_array().and_then(|edges| edges.iter().map(Value::as_f64).collect::<Option<Vec<_>>>());
    edges.and_then(|edges| edges.try_into().ok()).ok_or("must be four numbers: left, top, right and bottom")
}

fn webhook(value: &Value) -> Result<WebhookBody, String> {
    let fields = Fields::of(value, "webhook.", &["url", "format"])?;
    let format = |value: &Value| value.as_str().and_then(|word| word.parse().ok()).ok_or("must be discord or json");
    Ok(WebhookBody { url: fields.optional("url", string)?, format: fields.optional("format", format)? })
}
