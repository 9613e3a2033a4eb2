//! The `.records` object, which every dataset is stored in. `docs/formats.md` gives the layout.

mod block;
mod index;

use std::io;

pub use index::{Block, Entry, Index};
use serde_json::json;
use spoor_model::{InstanceId, Surface, wire::DecodeError};

use crate::{DatasetId, DatasetRecord, Fields, fields::given};

const VERSION: u8 = 1;

/// Records of one dataset, instance and surface. Those of one millisecond are in the order of their acceptance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Records {
    pub dataset: DatasetId,
    pub instance: InstanceId,
    pub surface: Surface,
    pub records: Vec<DatasetRecord>,
}

impl Records {
    pub const MAGIC: &[u8; 4] = b"SPRC";

    /// The object, in which they are sorted by time.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let mut sorted = Vec::from_iter(&self.records);
        sorted.sort_by_key(|record| record.time_ms);
        let (mut entries, mut body) = (block::Entries::default(), Vec::new());
        let mut compressor = zstd::bulk::Compressor::new(3)?;
        let blocks = (sorted.chunks(index::MAX_RECORDS))
            .map(|records| block::encode(records, &mut entries, &mut compressor, &mut body))
            .collect::<io::Result<_>>()?;
        let index = Index {
            dataset: self.dataset,
            instance: self.instance.clone(),
            surface: self.surface.clone(),
            head_bytes: 0,
            checksum: 0,
            payload_bytes: self.records.iter().map(|record| record.payload.len() as u64).sum(),
            entries: entries.list,
            blocks,
        };
        Ok([index.encode(), body].concat())
    }

    pub fn decode(object: &[u8]) -> Result<Self, DecodeError> {
        let index = Index::decode(object)?;
        let mut records = Vec::new();
        for block in &index.blocks {
            records.append(&mut index.decode_block(block, block.within(object)?, |_, _, _| true)?);
        }
        if index.object_bytes() != object.len() as u64 {
            return Err(DecodeError::damaged("it goes on after its last block"));
        }
        Ok(Self { dataset: index.dataset, instance: index.instance, surface: index.surface, records })
    }
}

impl DatasetId {
    /// One of its records as the event that was posted, less what privacy has taken.
    pub fn event(
        self,
        instance: &InstanceId,
        surface: &Surface,
        record: &DatasetRecord,
    ) -> Result<Fields, DecodeError> {
        let (mut fields, point) = (self.show(record)?, record.location.map(|location| location.point()));
        let player = if self.state().is_some() { &record.other } else { &record.player };
        let envelope = [
            ("type", json!(self.event_type())),
            ("instanceId", json!(instance)),
            ("surface", json!(surface)),
            ("timeMs", json!(record.time_ms)),
            ("tick", json!(record.tick)),
            ("playerId", json!(player)),
            ("x", json!(point.map(|[x, _]| x))),
            ("y", json!(point.map(|[_, y]| y))),
            ("area", json!(record.location.and_then(|location| location.area()))),
        ];
        fields.extend(given(envelope));
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU64;

    use spoor_model::{BackfillKey, MAX_COORDINATE, Tick, stable_hash};

    use super::*;
    use crate::{Delivery, Location};

    /// Records of every shape, out of order and with many in one millisecond.
    fn records(count: u64) -> Records {
        let record = |number: u64| {
            let pick = |what: &str, choices: u64| stable_hash(&[what.as_bytes(), &number.to_le_bytes()]) % choices;
            let name = |what| ["", "ada", "Ada", "bo"][pick(what, 4) as usize].parse().ok();
            let tiles = |what| [-MAX_COORDINATE, -0.5, 3.0 / 256.0, 12.0, MAX_COORDINATE][pick(what, 5) as usize];
            let area = (pick("area", 2) == 0).then(|| [-MAX_COORDINATE, -1.5, tiles("right"), 4.0]);
            DatasetRecord {
                time_ms: 1_790_000_000_000 + pick("time", 3) as i64 * 17,
                tick: [None, Tick::new(number), Some(Tick::MAX)][pick("tick", 3) as usize],
                location: Location::new([tiles("x"), tiles("y")], area).ok().filter(|_| pick("location", 4) > 0),
                player: name("player"),
                other: name("other"),
                payload: vec![7; pick("payload", 3) as usize].into(),
                delivery: Delivery {
                    backfill: NonZeroU64::new(pick("backfill", 3)).map(BackfillKey),
                    twin: pick("twin", 2) as u32,
                    is_dated_on_arrival: pick("dated", 2) == 0,
                },
            }
        };
        let (instance, surface) = ("7".parse().unwrap(), "nauvis".parse().unwrap());
        let records = (0..count).map(record).collect();
        Records { dataset: DatasetId::named("waypoints").unwrap(), instance, surface, records }
    }

    /// As text, which tells spellings apart.
    fn assert_holds(object: &[u8], mut expected: Records) {
        expected.records.sort_by_key(|record| record.time_ms);
        assert!(format!("{:?}", Records::decode(object).unwrap()) == format!("{expected:?}"));
    }

    #[test]
    fn records_come_back_exactly_by_time_and_then_by_acceptance_and_the_head_covers_each() {
        let object = records(5000).encode().unwrap();
        assert_holds(&object, records(5000));
        let index = Index::decode(&object).unwrap();
        assert_eq!(index.blocks.len(), 2);
        for block in &index.blocks {
            for record in index.decode_block(block, block.within(&object).unwrap(), |_, _, _| true).unwrap() {
                let moment = spoor_model::Window::at(record.time_ms);
                let entries = || block.entries.iter().map(|number| &index.entries[*number as usize]);
                let lists = |name: &Option<_>| entries().any(|it| it.player == *name && it.window.covers(moment));
                assert!(block.window.covers(moment) && lists(&record.player));
                assert!(record.other.is_none() || lists(&record.other));
                assert!(
                    record.location.is_none_or(|it| block.bounds == block.bounds.map(|own| own.union(it.bounds())))
                );
            }
        }
    }

    #[test]
    fn a_damaged_object_does_not_open() {
        let object = records(12).encode().unwrap();
        for place in 0..object.len() {
            let mut flipped = object.clone();
            flipped[place] ^= 1;
            assert!(Records::decode(&flipped).is_err() && Records::decode(&object[..place]).is_err());
        }
        assert!(Records::decode(&[&object[..], &[0]].concat()).is_err());
    }

    #[test]
    fn the_golden_object_of_version_1_opens() {
        assert_holds(include_bytes!("../../golden/v1.records"), records(60));
    }
}
