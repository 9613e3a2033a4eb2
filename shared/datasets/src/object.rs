//! The `.records` object, which every dataset is stored in. `docs/formats.md` gives the layout.

use std::{collections::BTreeSet, io};

use serde_json::json;
use spoor_model::{
    InstanceId, PlayerId, Surface,
    wire::{Cursor, DecodeError, put_bytes, put_int, put_str, put_uint, seal, unseal},
};

use crate::{DatasetId, DatasetRecord, Fields};

const VERSION: u8 = 1;

/// Far above what a merge makes.
const MAX_PLAIN_BYTES: usize = 256 << 20;

/// Records of one dataset, instance and surface, in the order in which they were accepted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Records {
    pub dataset: DatasetId,
    pub instance: InstanceId,
    pub surface: Surface,
    pub records: Vec<DatasetRecord>,
}

impl Records {
    pub const MAGIC: &[u8; 4] = b"SPRC";

    /// One of them as the event that was posted, less what privacy has taken.
    pub fn event(&self, record: &DatasetRecord) -> Result<Fields, DecodeError> {
        let mut fields = self.dataset.show(&record.payload, record.other.as_ref())?;
        let envelope = [
            ("type", json!(self.dataset.event_type())),
            ("instanceId", json!(self.instance)),
            ("surface", json!(self.surface)),
            ("timeMs", json!(record.time_ms)),
            ("playerId", json!(record.player)),
        ];
        fields.extend(envelope.map(|(name, value)| (name.to_owned(), value)));
        Ok(fields)
    }

    /// Each field is written for all records before the next, because like values side by side compress best.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let names = || self.records.iter().flat_map(|record| [&record.player, &record.other]);
        let names = || names().map(|name| name.as_ref().map(PlayerId::as_str));
        let (players, mut plain) = (Vec::from_iter(BTreeSet::from_iter(names().flatten())), Vec::new());
        put_uint(&mut plain, players.len() as u64);
        players.iter().for_each(|player| put_str(&mut plain, player));
        put_uint(&mut plain, self.records.len() as u64);
        let mut last_ms = 0;
        for record in &self.records {
            put_int(&mut plain, record.time_ms - std::mem::replace(&mut last_ms, record.time_ms));
        }
        for name in names() {
            put_uint(&mut plain, name.map_or(0, |name| players.partition_point(|it| *it <= name)) as u64);
        }
        self.records.iter().for_each(|record| put_bytes(&mut plain, &record.payload));

        let mut out = [&Self::MAGIC[..], &[VERSION]].concat();
        for name in [self.dataset.name(), self.instance.as_str(), self.surface.as_str()] {
            put_str(&mut out, name);
        }
        put_uint(&mut out, plain.len() as u64);
        out.append(&mut zstd::bulk::compress(&plain, 3)?);
        seal(&mut out);
        Ok(out)
    }

    pub fn decode(object: &[u8]) -> Result<Self, DecodeError> {
        let mut head = unseal(object, Self::MAGIC, VERSION)?;
        let (dataset, instance, surface) = (DatasetId::named(head.str()?)?, head.name()?, head.name()?);
        let length = head.count(MAX_PLAIN_BYTES)?;
        let plain = zstd::bulk::decompress(head.rest(), length).map_err(DecodeError::damaged)?;

        let mut input = Cursor::new(&plain);
        let players: Vec<PlayerId> = (0..input.count(length)?).map(|_| input.name()).collect::<Result<_, _>>()?;
        let (mut records, mut time_ms) = (Vec::new(), 0_i64);
        for _ in 0..input.count(length)? {
            time_ms = time_ms.saturating_add(input.int()?);
            records.push(DatasetRecord { time_ms, player: None, other: None, payload: Vec::new() });
        }
        for name in records.iter_mut().flat_map(|record| [&mut record.player, &mut record.other]) {
            *name = input.count(players.len())?.checked_sub(1).map(|place| players[place].clone());
        }
        for record in &mut records {
            record.payload = input.bytes()?.to_vec();
        }
        Ok(Self { dataset, instance, surface, records })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records() -> Records {
        let record = |time_ms, player: &str, other: &str| DatasetRecord {
            time_ms,
            player: player.parse().ok(),
            other: other.parse().ok(),
            payload: player.into(),
        };
        let records = vec![record(1_790_000_000_000, "bo", "ada"), record(5, "", ""), record(5, "ada", "")];
        let (instance, surface) = ("7".parse().unwrap(), "nauvis".parse().unwrap());
        Records { dataset: DatasetId::named("waypoints").unwrap(), instance, surface, records }
    }

    #[test]
    fn an_object_comes_back_exactly_or_not_at_all() {
        let object = records().encode().unwrap();
        assert_eq!(Records::decode(&object), Ok(records()));
        for place in 0..object.len() {
            let mut flipped = object.clone();
            flipped[place] ^= 1;
            assert!(Records::decode(&flipped).is_err() && Records::decode(&object[..place]).is_err());
        }
    }

    #[test]
    fn the_golden_object_of_version_1_opens() {
        assert_eq!(Records::decode(include_bytes!("../golden/v1.records")), Ok(records()));
    }
}
