//! Reads a JSON object whose keys or values are not spelled as the API has them.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;
use spoor_model::EventType;

use super::{
    action,
    field::{Field, layer_named},
    habits::Options,
    player,
    problem::Problem,
    respell::Respeller,
    tag,
};

/// The keys of objects whose members count as the event's own.
const WRAPPERS: [&str; 3] = ["player_data", "session_data", "position"];

/// An object's members in their order, with any that share a key.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Whether `json` gives a field under a name that the API does not know, such as `timestamp`.
pub fn has_alias(json: &str) -> bool {
    let is_alias = |(key, value): &(String, &RawValue)| {
        Field::named(key).is_some() && Field::of_api_key(key).is_none() && value.get() != "null"
    };
    let outer = members(json).unwrap_or_default();
    let wrappers = outer.iter().filter(|(key, _)| matches!(key.as_str(), "player_data" | "session_data"));
    outer.iter().any(is_alias) || wrappers.flat_map(|(_, inner)| members(inner.get())).any(|it| it.iter().any(is_alias))
}

/// Whether `json` has an action's keys and no `type`, as a row of `/v1/actions` does.
pub fn is_untyped_action(json: &str) -> bool {
    let mut given = if json.contains("\"action\"") { members(json).unwrap_or_default() } else { Vec::new() };
    given.retain(|(_, value)| !matches!(value.get(), "null" | "\"\""));
    let keys = || given.iter().map(|(key, _)| key.as_str());
    action::is_implied_by(keys()) && !keys().any(|key| Field::named(key) == Some(Field::Type))
}

/// Whether `json` has a tag's keys and no `type`, as a row of `/v1/places` does.
pub fn is_untyped_tag(json: &str) -> bool {
    let mut given = if json.contains("\"tagId\"") { members(json).unwrap_or_default() } else { Vec::new() };
    given.retain(|(_, value)| value.get() != "null");
    let keys = || given.iter().map(|(key, _)| key.as_str());
    tag::is_implied_by(keys()) && !keys().any(|key| Field::named(key) == Some(Field::Type))
}

/// The keys of an object, with their values as text. Those of an object within it read as `outer.inner`.
pub fn values(json: &str) -> Vec<(String, String)> {
    let text = |value: &RawValue| serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
    let flat = |(key, value): (String, &RawValue)| match members(value.get()) {
        Ok(inner) if WRAPPERS.contains(&key.as_str()) => inner.into_iter().map(|(key, it)| (key, text(it))).collect(),
        Ok(inner) => inner.into_iter().map(|(name, it)| (format!("{key}.{name}"), text(it))).collect(),
        Err(_) => vec![(key, text(value))],
    };
    members(json).unwrap_or_default().into_iter().flat_map(flat).collect()
}

/// The members that the user has named as `key.member`.
fn mapped_within<'a>(key: &str, value: &'a RawValue, options: &Options) -> Vec<(String, &'a RawValue)> {
    let inner = if options.columns.is_empty() { Vec::new() } else { members(value.get()).unwrap_or_default() };
    let inner = inner.into_iter().map(|(name, value)| (format!("{key}.{name}"), value));
    inner.filter(|(name, _)| options.mapped(name).is_some()).collect()
}

/// Gives the members of `json` to `respeller`, with those that Clusterio wraps or Factorio puts in `position`. The
/// API's own keys win: another name counts only for a field that they leave out.
pub fn read(json: &str, respeller: &mut Respeller) -> Result<(), Problem> {
    let (mut own, mut others, mut is_named) = (Vec::new(), Vec::new(), false);
    for (key, value) in members(json)? {
        let is_wrapper = WRAPPERS.contains(&key.as_str()) && value.get().starts_with('{');
        let mut inner = if is_wrapper { members(value.get())? } else { vec![(key.clone(), value)] };
        inner.extend(mapped_within(&key, value, &respeller.notation.options));
        if key == "session_data" && value.get().starts_with('{') {
            respeller.set_type(EventType::SessionEnd)?;
        }
        for (name, value) in inner {
            let options = &respeller.notation.options;
            if Field::named(&name).is_some() && options.field(&name).is_none() {
                continue;
            }
            let by_api = Field::of_api_key(&name).filter(|_| key != "position");
            match options.mapped(&name).or(by_api).filter(|_| value.get() != "null") {
                Some(field) => {
                    own.push(field);
                    is_named |= field == Field::Player && value.get().starts_with('"');
                    member(&name, value, respeller)?;
                }
                None => others.push((name, value)),
            }
        }
    }

    let has_game_time = own.iter().any(|field| field.is_game_time());
    let is_given =
        |field: Field| own.iter().any(|it| it.key() == field.key()) || (field.is_game_time() && has_game_time);
    let is_half_mapped = respeller.notation.options.columns.iter().any(|column| column.field.is_wall_time());
    let is_complete = [Field::Player, Field::Surface, Field::X, Field::Y].into_iter().all(is_given)
        || (own.contains(&Field::Type) && !own.contains(&Field::X))
        || respeller.is_chunk();
    for (key, value) in others {
        if !is_named && player::is_name_column(&key) {
            respeller.nickname = serde_json::from_str(value.get()).ok().map(|text| (key.clone(), text));
        }
        match Field::named(&key) {
            // The user has named one half of a date and its time of day.
            Some(field) if field.is_wall_time() && is_half_mapped => member(&key, value, respeller)?,
            Some(field) if is_given(field) => {}
            Some(field) if field.is_wall_time() && is_complete => pass_over(member(&key, value, respeller), respeller)?,
            _ => member(&key, value, respeller)?,
        }
    }
    if is_complete && has_game_time && !is_given(Field::TimeMs) {
        pass_over(respeller.read_times(), respeller)?;
    }
    Ok(())
}

/// Beside a complete event, a `time` that is no wall time is one more field that the API does not know.
fn pass_over(outcome: Result<(), Problem>, respeller: &mut Respeller) -> Result<(), Problem> {
    let Err(Problem::Bad(reason)) = outcome else { return outcome };
    respeller.remarks.push(("time", format!("a key is ignored: {reason}")));
    Ok(())
}

fn members(json: &str) -> Result<Vec<(String, &RawValue)>, Problem> {
    if !json.starts_with('{') {
        return Err(Problem::Bad("not a JSON object".into()));
    }
    serde_json::from_str(json).map(|Members(members)| members).map_err(invalid_json)
}

fn invalid_json(error: serde_json::Error) -> Problem {
    Problem::Bad(format!("not valid JSON: {}", error.to_string().replace(" at line 1 column ", " at column ")))
}

fn member(key: &str, value: &RawValue, respeller: &mut Respeller) -> Result<(), Problem> {
    let json = value.get();
    match (respeller.notation.options.field(key), json.as_bytes()) {
        (Some(_), b"null") => Ok(()),
        (Some(field), [b'"', ..]) => {
            let text: String = serde_json::from_str(json).map_err(invalid_json)?;
            respeller.set_text(field, key, if field.is_name() { &text } else { text.trim() })
        }
        (Some(field), [b'-' | b'0'..=b'9', ..]) => respeller.set_number(field, key, json),
        _ => {
            respeller.keep(layer_named(key).filter(|_| respeller.is_chunk()).unwrap_or(key), json);
            Ok(())
        }
    }
}
