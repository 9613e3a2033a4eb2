//! An example: a player drops a labelled waypoint, perhaps for another player.

use serde::Deserialize;
use serde_json::{Value, json};
use spoor_model::{
    PlayerId,
    wire::{Cursor, DecodeError, put_str},
};

use crate::{Dataset, DatasetRecord, Fields, Location, Parsed};

pub struct Waypoints;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Waypoint {
    x: f64,
    y: f64,
    label: String,
    meant_for: Option<PlayerId>,
}

impl Dataset for Waypoints {
    fn name(&self) -> &'static str {
        "waypoints"
    }

    fn event_type(&self) -> &'static str {
        "waypoint"
    }

    fn read(&self, event: &[u8]) -> Result<Parsed, String> {
        let Waypoint { x, y, label, meant_for } = serde_json::from_slice(event).map_err(|error| error.to_string())?;
        let mut payload = Vec::new();
        put_str(&mut payload, &label);
        Ok(Parsed { location: Some(Location::new([x, y], None)?), other: meant_for, payload, is_restated: false })
    }

    fn show(&self, record: &DatasetRecord) -> Result<Fields, DecodeError> {
        let fields = [("label", json!(Cursor::new(&record.payload).str()?)), ("meantFor", json!(record.other))];
        Ok(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    fn example(&self, other: &str) -> Value {
        json!({"x": 12, "y": -3, "label": "iron here", "meantFor": other})
    }
}
