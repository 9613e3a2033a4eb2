//! Tags: the labelled markers that players put on the game's map. It is a dataset of state.

mod event;
mod rich_text;

pub use rich_text::{plain, without_icons};
use serde_json::{Value, json};
use spoor_model::wire::{Cursor, DecodeError};

use crate::{Dataset, DatasetId, DatasetRecord, Effect, Fields, Parsed, Stateful, fields::given};

pub const DATASET: DatasetId = DatasetId("tags");

pub const MAX_ID_BYTES: usize = 128;
pub const MAX_TEXT_BYTES: usize = 1000;
pub const MAX_ICON_BYTES: usize = 200;

/// A payload's first byte. The id follows the first two, and then the text and the icon follow the first.
const PUT: u8 = 0;
const REMOVE: u8 = 1;
const CLEAR: u8 = 2;

/// A record that adds, edits or moves a tag, read without copying. Its time and its author are the record's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tag<'a> {
    pub id: &'a str,
    pub point: [f64; 2],
    /// As it was sent, with the game's rich text.
    pub text: &'a str,
    pub icon: Option<&'a str>,
}

impl<'a> Tag<'a> {
    /// It fails for any other record.
    pub fn of(record: &'a DatasetRecord) -> Result<Self, DecodeError> {
        let mut input = Cursor::new(&record.payload);
        let (PUT, Some(location)) = (input.byte()?, record.location) else {
            return Err(DecodeError::damaged("a tag has no place"));
        };
        let (id, text, icon) = (input.str()?, input.str()?, input.str()?);
        Ok(Self { id, point: location.point(), text, icon: Some(icon).filter(|icon| !icon.is_empty()) })
    }

    /// How it reads: its text in plain words, or else its icon.
    pub fn label(&self) -> String {
        match (plain(self.text), self.icon) {
            (label, Some(icon)) if label.is_empty() => plain(&rich_text::sprite(icon)),
            (label, _) => label,
        }
    }
}

pub struct Tags;

impl Dataset for Tags {
    fn name(&self) -> &'static str {
        DATASET.0
    }

    fn event_type(&self) -> &'static str {
        "tag"
    }

    fn state(&self) -> Option<&'static dyn Stateful> {
        Some(&Self)
    }

    fn read(&self, event: &[u8]) -> Result<Parsed, String> {
        event::read(event)
    }

    fn show(&self, record: &DatasetRecord) -> Result<Fields, DecodeError> {
        Ok(match self.effect(&record.payload) {
            Some(Effect::Remove(id)) => given([("tagId", json!(id)), ("removed", json!(true))]),
            Some(Effect::Clear) => given([("removed", json!(true)), ("all", json!(true))]),
            Some(Effect::Put(_)) | None => {
                let Tag { id, text, icon, .. } = Tag::of(record)?;
                given([("tagId", json!(id)), ("text", json!(text)), ("icon", json!(icon))])
            }
        })
    }

    fn example(&self, _: &str) -> Value {
        self.example_of(Effect::Put("player/4"))
    }
}

impl Stateful for Tags {
    fn effect<'a>(&self, payload: &'a [u8]) -> Option<Effect<'a>> {
        let mut input = Cursor::new(payload);
        match input.byte().ok()? {
            PUT => input.str().ok().map(Effect::Put),
            REMOVE => input.str().ok().map(Effect::Remove),
            CLEAR => Some(Effect::Clear),
            _ => None,
        }
    }

    fn example_of(&self, effect: Effect<'_>) -> Value {
        match effect {
            Effect::Put(id) => json!({"tagId": id, "x": 10, "y": -3, "text": "Mall", "icon": "item/iron-plate"}),
            Effect::Remove(id) => json!({"tagId": id, "removed": true}),
            Effect::Clear => json!({"removed": true, "all": true}),
        }
    }
}
