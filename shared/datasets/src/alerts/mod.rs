//! What zones have fired. The alerts service writes its records, so it is not among the datasets that senders can post.
//!
//! An alert is its player's own record at its instance and surface, and so is hidden and erased with them.

#[cfg(test)]
mod tests;

use serde_json::{Value, json};
use spoor_model::{
    PlayerId,
    wire::{Cursor, DecodeError, put_int, put_str, put_uint},
};

use crate::{Dataset, DatasetId, DatasetRecord, Delivery, Fields, Location, Parsed, fields::given};

pub const DATASET: DatasetId = DatasetId("alerts");

pub(crate) struct Alerts;

/// What an alert says besides its envelope, read without copying.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Payload<'a> {
    pub id: u64,
    pub zone: &'a str,
    pub trigger: &'a str,
    /// Above 0.
    pub count: Option<u32>,
    /// Above 0.
    pub late_ms: Option<i64>,
}

impl<'a> Payload<'a> {
    pub fn of(record: &'a DatasetRecord) -> Result<Self, DecodeError> {
        let mut input = Cursor::new(&record.payload);
        let (id, zone, trigger) = (u64::from_le_bytes(input.array()?), input.str()?, input.str()?);
        let count = Some(input.count(u32::MAX as usize)? as u32).filter(|count| *count > 0);
        Ok(Self { id, zone, trigger, count, late_ms: Some(input.int()?).filter(|ms| *ms > 0) })
    }

    pub fn record(&self, time_ms: i64, player: PlayerId, location: Option<Location>) -> DatasetRecord {
        let mut payload = self.id.to_le_bytes().to_vec();
        [self.zone, self.trigger].into_iter().for_each(|text| put_str(&mut payload, text));
        put_uint(&mut payload, self.count.unwrap_or_default().into());
        put_int(&mut payload, self.late_ms.unwrap_or_default());
        let (player, payload) = (Some(player), payload.into());
        DatasetRecord { time_ms, tick: None, location, player, other: None, payload, delivery: Delivery::default() }
    }
}

impl Dataset for Alerts {
    fn name(&self) -> &'static str {
        DATASET.0
    }

    fn event_type(&self) -> &'static str {
        DATASET.0
    }

    fn id_of(&self, record: &DatasetRecord) -> Option<u64> {
        Payload::of(record).ok().map(|payload| payload.id)
    }

    fn read(&self, _: &[u8]) -> Result<Parsed, String> {
        Err("only Spoor writes alerts".into())
    }

    fn show(&self, record: &DatasetRecord) -> Result<Fields, DecodeError> {
        let Payload { id, zone, trigger, count, late_ms } = Payload::of(record)?;
        Ok(given([
            ("alertId", json!(format!("{id:016x}"))),
            ("zone", json!(zone)),
            ("trigger", json!(trigger)),
            ("count", json!(count)),
            ("lateMs", json!(late_ms)),
        ]))
    }

    fn example(&self, _: &str) -> Value {
        Value::Null
    }
}
