//! Reads a JSON object whose keys or values are not spelled as the API has them.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{Field, Problem, respell::Respeller};
use crate::send::event::invalid_json;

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

/// Gives the members of `json` to `respeller`, with those that Clusterio wraps or Factorio puts in `position`.
pub fn read(json: &str, respeller: &mut Respeller) -> Result<(), Problem> {
    for (key, value) in members(json)? {
        if matches!(key.as_str(), "player_data" | "session_data" | "position") && value.get().starts_with('{') {
            if key == "session_data" {
                respeller.set_text(Field::Type, &key, "sessionEnd")?;
            }
            members(value.get())?.into_iter().try_for_each(|(key, value)| member(&key, value, respeller))?;
        } else {
            member(&key, value, respeller)?;
        }
    }
    Ok(())
}

fn members(json: &str) -> Result<Vec<(String, &RawValue)>, Problem> {
    serde_json::from_str(json).map(|Members(members)| members).map_err(invalid_json)
}

fn member(key: &str, value: &RawValue, respeller: &mut Respeller) -> Result<(), Problem> {
    let json = value.get();
    match (Field::named(key), json.as_bytes()) {
        (Some(_), b"null") => Ok(()),
        (Some(field), [b'"', ..]) => {
            let text: String = serde_json::from_str(json).map_err(invalid_json)?;
            respeller.set_text(field, key, if field.is_name() { &text } else { text.trim() })
        }
        (Some(field), [b'-' | b'0'..=b'9', ..]) => respeller.set_number(field, key, json),
        _ => {
            respeller.keep(key, json);
            Ok(())
        }
    }
}
