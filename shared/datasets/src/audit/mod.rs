//! The audit log. The services write its records themselves, so it is not among the datasets that senders can post.
//!
//! An entry is nobody's own record, and has the player whom it is about as its second player. So an erasure takes the
//! name and leaves the entry.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use spoor_model::{InstanceId, PlayerId, Window, wire::DecodeError};
use spoor_privacy::{Directives, Mode, NameHash};

use crate::{Dataset, DatasetId, DatasetRecord, Delivery, Fields, Parsed};

pub const DATASET: DatasetId = DatasetId("audit");

/// All entries lie on this surface of [`InstanceId::audit`].
pub const SURFACE: &str = "log";

pub struct Audit;

/// What an entry says besides its time and its player's name. It is stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// Tells it from an equal entry of the same millisecond, while one that is published twice still counts once.
    pub nonce: u64,
    pub name: Option<String>,
    pub token_id: Option<String>,
    pub method: String,
    pub route: String,
    /// A value is `None` if it is not kept, or if it is a player's name.
    pub parameters: BTreeMap<String, Option<String>>,
    pub status: u16,
    /// The parameter that held the name of the record's player.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub player_in: Option<String>,
    /// Stands for a name that must not be stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub player_hash: Option<NameHash>,
    /// How many folded requests it stands for, and when the last of them came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<(u64, i64)>,
}

/// An entry on its way to the log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Draft {
    pub time_ms: i64,
    pub player: Option<PlayerId>,
    /// The request may have ordered this player's erasure, which the directives need not show yet.
    pub erases: bool,
    pub entry: Entry,
}

impl Draft {
    /// A player who is untracked, or was ever erased as a whole, must not get their name back into the store by being
    /// looked up. Their entries have the hash instead, which the directives keep anyway.
    pub fn record(&self, directives: &Directives) -> DatasetRecord {
        let mut entry = self.entry.clone();
        let mut other = self.player.clone();
        other.take_if(|player| is_erased(directives, self.time_ms, |hash| hash.means(player.as_str())));
        let is_unwelcome = |player: &mut PlayerId| {
            self.erases
                || directives.mode_of(player.as_str()) == Mode::Untracked
                || is_erased(directives, 0, |hash| hash.means(player.as_str()))
        };
        entry.player_hash = other.take_if(is_unwelcome).map(|player| NameHash::of(player.as_str()));
        DatasetRecord {
            time_ms: self.time_ms,
            tick: None,
            location: None,
            player: None,
            other,
            payload: entry.pack().into(),
            delivery: Delivery::default(),
        }
    }
}

/// Whether a player's name has been erased from the entries of that time.
fn is_erased(directives: &Directives, time_ms: i64, is_theirs: impl Fn(NameHash) -> bool) -> bool {
    let covering = directives.erasures.iter().filter(|erasure| {
        erasure.instance.as_ref().is_none_or(InstanceId::is_audit)
            && time_ms <= erasure.ordered_ms
            && erasure.window.overlaps(Window::at(time_ms))
    });
    covering.filter_map(|erasure| erasure.player).any(is_theirs)
}

impl Entry {
    /// The entry of a record, without a hash that an erasure has covered since.
    pub fn of(record: &DatasetRecord, directives: &Directives) -> Result<Self, DecodeError> {
        let mut entry: Self = serde_json::from_slice(&record.payload).map_err(DecodeError::damaged)?;
        entry.player_hash.take_if(|own| is_erased(directives, record.time_ms, |hash| hash == *own));
        Ok(entry)
    }

    /// It gives up its longest values if it has to, so that no request is too large to be recorded.
    fn pack(mut self) -> Vec<u8> {
        loop {
            let payload = json!(self).to_string().into_bytes();
            let longest = self.parameters.values_mut().chain([&mut self.name, &mut self.token_id]);
            match longest.filter(|it| it.is_some()).max_by_key(|it| it.as_ref().map(String::len)) {
                Some(value) if payload.len() > DatasetRecord::MAX_PAYLOAD_BYTES => *value = None,
                _ => return payload,
            }
        }
    }
}

impl Dataset for Audit {
    fn name(&self) -> &'static str {
        DATASET.0
    }

    fn event_type(&self) -> &'static str {
        DATASET.0
    }

    fn read(&self, _: &[u8]) -> Result<Parsed, String> {
        Err("only Spoor writes the audit log".into())
    }

    fn show(&self, record: &DatasetRecord) -> Result<Fields, DecodeError> {
        let mut fields: Fields = serde_json::from_slice(&record.payload).map_err(DecodeError::damaged)?;
        fields.extend(record.other.iter().map(|player| ("player".to_owned(), json!(player))));
        Ok(fields)
    }

    fn example(&self, _: &str) -> Value {
        Value::Null
    }
}
