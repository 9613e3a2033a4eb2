//! Actions: what a player did, to what, and whose it was.

mod event;

use serde_json::{Value, json};
use spoor_model::{
    PlayerId,
    wire::{Cursor, DecodeError, put_str, put_uint},
};

use crate::{Dataset, DatasetId, DatasetRecord, Fields, Location, Parsed, fields::given};

pub const DATASET: DatasetId = DatasetId("actions");

/// The actions that take something away.
pub const REMOVALS: [&str; 3] = ["mined", "deconstructed", "destroyed"];

pub const MAX_ACTION_BYTES: usize = 32;
pub const MAX_TARGET_BYTES: usize = 200;
pub const MAX_COUNT: u32 = 1_000_000;

/// A record of this dataset, read without copying. Its time and tick are the record's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Action<'a> {
    pub player: &'a PlayerId,
    pub action: &'a str,
    pub target: Option<&'a str>,
    pub count: u32,
    pub location: Location,
    /// Who last touched the target, unless they are hidden or erased.
    pub owner: Option<&'a PlayerId>,
    /// Whether it was done from remote view.
    pub remote: bool,
}

impl<'a> Action<'a> {
    /// It fails only for a record that ingest did not take as an action.
    pub fn of(record: &'a DatasetRecord) -> Result<Self, DecodeError> {
        let (player, location) = (record.player.as_ref().zip(record.location))
            .ok_or_else(|| DecodeError::damaged("an action has no player or no place"))?;
        let mut input = Cursor::new(&record.payload);
        let (action, target) = (input.str()?, Some(input.str()?).filter(|target| !target.is_empty()));
        let (count, remote) = (input.count(MAX_COUNT as usize)? as u32, input.byte()? != 0);
        Ok(Self { player, action, target, count, location, owner: record.other.as_ref(), remote })
    }

    pub fn is_removal(&self) -> bool {
        REMOVALS.contains(&self.action)
    }
}

/// Whether a text can be an `action`.
pub fn is_word(text: &str) -> bool {
    text.len() <= MAX_ACTION_BYTES
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
}

fn payload(action: &str, target: Option<&str>, count: u32, remote: bool) -> Vec<u8> {
    let mut out = Vec::with_capacity(64);
    put_str(&mut out, action);
    put_str(&mut out, target.unwrap_or_default());
    put_uint(&mut out, count.into());
    out.push(remote.into());
    out
}

pub(crate) struct Actions;

impl Dataset for Actions {
    fn name(&self) -> &'static str {
        DATASET.0
    }

    fn event_type(&self) -> &'static str {
        "action"
    }

    fn needs_player(&self) -> bool {
        true
    }

    fn has_own_route(&self) -> bool {
        true
    }

    fn read(&self, event: &[u8]) -> Result<Parsed, String> {
        event::read(event)
    }

    fn show(&self, record: &DatasetRecord) -> Result<Fields, DecodeError> {
        let Action { action, target, count, owner, remote, .. } = Action::of(record)?;
        Ok(given([
            ("action", json!(action)),
            ("target", json!(target)),
            ("count", json!(count)),
            ("owner", json!(owner)),
            ("remote", json!(remote.then_some(true))),
        ]))
    }

    fn example(&self, other: &str) -> Value {
        json!({
            "action": "mined", "target": "assembling-machine-2", "count": 14, "owner": other, "remote": true,
            "x": 812.5, "y": -344, "area": [806, -350, 819, -338],
        })
    }
}
