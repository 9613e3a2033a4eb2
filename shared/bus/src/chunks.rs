//! The terrain batch: the chunks of one request and one partition, in one message or a few.
//! `docs/formats.md` gives the layout.

use bytes::Bytes;
use spoor_model::{
    InstanceId, Surface, WorldId,
    wire::{Cursor, DecodeError, put_bytes, put_int, put_str, put_uint, seal, unseal},
};
use spoor_terrain::{CHUNK_COORDINATES, Chunk};

use crate::{Retry, fingerprint};

const MAGIC: &[u8; 4] = b"SPCK";
const VERSION: u8 = 1;
const FINGERPRINT_VERSION: u8 = 2;

/// A message takes no more chunks once it has this size.
const MESSAGE_BYTES: usize = 256 << 10;

/// Some chunks of one request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChunkBatch {
    pub accepted_ms: i64,
    /// Present if the request may be sent more than once.
    pub retry: Option<Retry>,
    /// With rising indexes.
    pub records: Vec<ChunkRecord>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChunkRecord {
    /// Its place among all of the request's events.
    pub index: u32,
    pub instance: InstanceId,
    /// Its world, if the sender named it. Otherwise that is the one which ran at the chunk's time.
    pub world: Option<WorldId>,
    pub surface: Surface,
    pub chunk: Chunk,
}

impl ChunkBatch {
    /// The messages, each of which is a batch by itself.
    pub fn encode(&self) -> Vec<Bytes> {
        let (mut messages, mut records) = (Vec::new(), self.records.iter().peekable());
        let fingerprint = self.retry.as_ref().and_then(|retry| retry.fingerprint);
        while records.peek().is_some() {
            let mut out = [&MAGIC[..], &[if fingerprint.is_some() { FINGERPRINT_VERSION } else { VERSION }]].concat();
            put_int(&mut out, self.accepted_ms);
            put_str(&mut out, self.retry.as_ref().map_or("", |retry| retry.producer.as_str()));
            put_uint(&mut out, self.retry.as_ref().map_or(0, |retry| retry.sequence));
            fingerprint.into_iter().for_each(|it| fingerprint::put(&mut out, it));
            while let Some(record) = records.next_if(|_| out.len() < MESSAGE_BYTES) {
                record.encode(&mut out);
            }
            seal(&mut out);
            messages.push(out.into());
        }
        messages
    }

    /// Reads a message, wholly or not at all.
    pub fn decode(message: &[u8]) -> Result<Self, DecodeError> {
        if crate::padding::is_padding(message) {
            // It has no time, so it counts as older than any erasure.
            return Ok(Self { accepted_ms: 0, retry: None, records: Vec::new() });
        }
        let mut input = unseal(message, MAGIC, FINGERPRINT_VERSION)?;
        let (accepted_ms, producer, sequence) = (input.int()?, input.name_if_any()?, input.uint()?);
        let fingerprint =
            (message[MAGIC.len()] == FINGERPRINT_VERSION).then(|| fingerprint::read(&mut input)).transpose()?;
        let mut records = Vec::new();
        while !input.rest().is_empty() {
            records.push(ChunkRecord::decode(&mut input)?);
        }
        Ok(Self { accepted_ms, retry: producer.map(|producer| Retry { producer, sequence, fingerprint }), records })
    }
}

impl ChunkRecord {
    fn encode(&self, out: &mut Vec<u8>) {
        put_uint(out, self.index.into());
        put_str(out, self.instance.as_str());
        put_str(out, self.world.as_ref().map_or("", WorldId::as_str));
        put_str(out, self.surface.as_str());
        put_int(out, self.chunk.x.into());
        put_int(out, self.chunk.y.into());
        put_int(out, self.chunk.time_ms);
        put_bytes(out, &self.chunk.colors);
        put_bytes(out, self.chunk.blocked.as_deref().unwrap_or_default());
    }

    fn decode(input: &mut Cursor<'_>) -> Result<Self, DecodeError> {
        Ok(Self {
            index: input.count(u32::MAX as usize)? as u32,
            instance: input.name()?,
            world: input.name_if_any()?,
            surface: input.name()?,
            chunk: Chunk {
                x: coordinate(input)?,
                y: coordinate(input)?,
                time_ms: input.int()?,
                colors: input.bytes()?.to_vec(),
                blocked: Some(input.bytes()?.to_vec()).filter(|blocked| !blocked.is_empty()),
            },
        })
    }
}

fn coordinate(input: &mut Cursor<'_>) -> Result<i32, DecodeError> {
    let chunks = i32::try_from(input.int()?).ok().filter(|chunks| CHUNK_COORDINATES.contains(chunks));
    chunks.ok_or_else(|| DecodeError::damaged("a chunk lies outside the world"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(count: u32, bytes: usize) -> ChunkBatch {
        let record = |index: u32| ChunkRecord {
            index,
            instance: "7".parse().unwrap(),
            world: "a81f".parse().ok().filter(|_| index == 0),
            surface: "nauvis".parse().unwrap(),
            chunk: Chunk {
                x: -1,
                y: index as i32,
                time_ms: 1_790_000_000_000,
                colors: vec![9; bytes],
                blocked: (index == 0).then(|| vec![1, 2]),
            },
        };
        let retry = Some(Retry { producer: "host".parse().unwrap(), sequence: 3, fingerprint: None });
        ChunkBatch { accepted_ms: 1_790_000_000_250, retry, records: (0..count).map(record).collect() }
    }

    #[test]
    fn the_golden_batch_of_version_1_opens() {
        assert_eq!(ChunkBatch::decode(include_bytes!("../golden/v1.chunks")), Ok(batch(2, 3)));
    }

    #[test]
    fn the_golden_batch_of_version_2_opens() {
        let (mut batch, reach) = (batch(2, 3), spoor_model::Reach { time_ms: 1_790_000_000_000, tick: 60 });
        batch.retry.as_mut().unwrap().fingerprint = Some(spoor_model::Fingerprint { digest: 7, reach, is_dated: true });
        assert_eq!(batch.encode(), [&include_bytes!("../golden/v2.chunks")[..]]);
        assert_eq!(ChunkBatch::decode(&batch.encode()[0]), Ok(batch));
    }

    #[test]
    fn a_large_request_is_split_in_order() {
        let whole = ChunkBatch { retry: None, ..batch(400, 2000) };
        let parts: Vec<_> = whole.encode().iter().map(|message| ChunkBatch::decode(message).unwrap()).collect();
        assert_eq!(parts.len(), 4);
        assert_eq!(Vec::from_iter(parts.into_iter().flat_map(|part| part.records)), whole.records);
    }
}
