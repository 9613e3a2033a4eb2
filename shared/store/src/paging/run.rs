//! A run: rows of the index, in order of their keys.
//!
//! Keys are hashes, so equal parts of a run's range have about equally many rows. Each part is a frame, and the commit
//! says where the frames end. A player's rows therefore take one request, with no head to read first.

use std::{io, sync::Arc};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use spoor_model::wire::DecodeError;
use spoor_privacy::Erasure;

use super::{
    part::{NewPart, Part, bodies, put_frame},
    row::PackedRow,
};
use crate::{Commit, Store, StoreError, names};

const MOST_FRAMES: u64 = 32;

/// A smaller frame would be no quicker to fetch.
const FRAME_BYTES: u64 = 16 << 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub part: Part,
    /// The first and the last key of a shard. The run of recent rows has none, and takes every key.
    pub keys: Option<(u32, u32)>,
    /// Where each frame ends in the object.
    pub ends: Vec<u64>,
    /// The sum of [`PackedRow::bytes`].
    pub row_bytes: u64,
    pub written_ms: i64,
}

impl Run {
    /// Has `commit` add a run of some rows, which are in order and among its keys.
    pub fn add_to(commit: &mut Commit, keys: Option<(u32, u32)>, mut rows: &[PackedRow]) -> io::Result<NewPart> {
        let name = names::run(commit.partition, commit.link.number, commit.link.writer, commit.paging.runs.len());
        let (path, row_bytes) = (names::run_object(commit.partition, &name), rows.iter().map(PackedRow::bytes).sum());
        let ends = vec![0; MOST_FRAMES.min(1 + row_bytes / FRAME_BYTES) as usize];
        let part = Part { object: path.to_string(), bytes: 0 };
        let (mut run, mut bytes) = (Self { part, keys, ends, row_bytes, written_ms: commit.time_ms }, Vec::new());
        for frame in 0..run.ends.len() {
            let (own, later) = rows.split_at(rows.partition_point(|row| run.frame_of(row.key) <= Some(frame)));
            let mut body = Vec::new();
            own.iter().for_each(|row| row.put(&mut body));
            put_frame(&mut bytes, &name, &body)?;
            (run.ends[frame], rows) = (bytes.len() as u64, later);
        }
        run.part.bytes = bytes.len() as u64;
        commit.paging.runs.push(Arc::new(run));
        Ok(NewPart { path, bytes: bytes.into() })
    }

    /// Has `commit` add shards that share out a range of keys, each of at most `most_bytes` unless it has one key.
    pub fn add_shards_to(
        commit: &mut Commit,
        (first, last): (u32, u32),
        rows: &[PackedRow],
        most_bytes: u64,
    ) -> io::Result<Vec<NewPart>> {
        let is_large = rows.iter().map(PackedRow::bytes).sum::<u64>() > most_bytes;
        if !is_large || rows[0].key == rows[rows.len() - 1].key {
            return Ok(vec![Self::add_to(commit, Some((first, last)), rows)?]);
        }
        let middle = rows[rows.len() / 2].key.max(rows[0].key + 1);
        let (lower, upper) = rows.split_at(rows.partition_point(|row| row.key < middle));
        let mut new = Self::add_shards_to(commit, (first, middle - 1), lower, most_bytes)?;
        new.append(&mut Self::add_shards_to(commit, (middle, last), upper, most_bytes)?);
        Ok(new)
    }

    /// Its first and its last key.
    pub fn range(&self) -> (u32, u32) {
        self.keys.unwrap_or((0, u32::MAX))
    }

    /// The frame that would have a key's rows, if the key is in its range.
    pub fn frame_of(&self, key: u32) -> Option<usize> {
        let (first, last) = self.range();
        let frame = || u64::from(key - first) * self.ends.len() as u64 / (u64::from(last - first) + 1);
        (first..=last).contains(&key).then(|| frame() as usize)
    }

    /// Reads one frame as it is stored, checked.
    pub async fn read_frame(&self, store: &Store, frame: usize) -> Result<Bytes, StoreError> {
        let start = frame.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.part.read_range(store, start..self.ends[frame]).await
    }

    /// The rows in some of its frames whose keys are wanted, the dead ones too.
    pub(super) fn decode(&self, frames: &[u8], wants: impl Fn(u32) -> bool) -> Result<Vec<PackedRow>, StoreError> {
        decode(self.part.name(), frames, wants).map_err(|cause| self.part.unreadable(cause))
    }

    /// Whether a run that no commit lists tells of something that an erasure has taken.
    pub(crate) fn is_touched(name: &str, object: &[u8], erasure: &Erasure) -> Result<bool, DecodeError> {
        let key = erasure.player.filter(|hash| !hash.is_of_one_spelling()).map(|hash| hash.key());
        for row in decode(name, object, |own| key.is_none_or(|key| key == own))? {
            if row.unpacked()?.is_touched(erasure) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn decode(name: &str, frames: &[u8], wants: impl Fn(u32) -> bool) -> Result<Vec<PackedRow>, DecodeError> {
    let mut rows = Vec::new();
    for body in bodies(name, frames)? {
        rows.append(&mut PackedRow::read_all(&body, &wants)?);
    }
    Ok(rows)
}
