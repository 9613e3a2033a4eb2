//! The head of a `.records` object, which tells who is in it, and which blocks a question needs.

use std::{num::NonZeroU64, ops::Range};

use spoor_model::{
    BackfillKey, InstanceId, PlayerId, Surface, Window,
    wire::{Cursor, DecodeError, put_int, put_str, put_uint, seal, unseal},
};

use super::{Records, VERSION};
use crate::{Area, DatasetId, DatasetRecord, location::read_steps};

/// The most records in a block.
pub const MAX_RECORDS: usize = 4096;

/// The four letters, the version and the head's length.
const PREAMBLE_BYTES: usize = 9;

/// Bits of an entry's flag byte.
const MENTION: u8 = 1;
const BACKFILL: u8 = 2;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Index {
    pub dataset: DatasetId,
    pub instance: InstanceId,
    pub surface: Surface,
    pub head_bytes: u32,
    /// That of the head, which has those of the blocks.
    pub checksum: u32,
    /// Of all its records together.
    pub(super) payload_bytes: u64,
    pub entries: Vec<Entry>,
    /// In order of time.
    pub blocks: Vec<Block>,
}

/// The records of one spelling of a player, or of nobody, from live play or from one backfill.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub player: Option<PlayerId>,
    /// They are others' records, which name this player as [`DatasetRecord::other`].
    pub is_mention: bool,
    pub backfill: Option<BackfillKey>,
    pub window: Window,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// Where it lies in the object.
    pub range: Range<u64>,
    pub(super) checksum: u32,
    pub records: usize,
    pub window: Window,
    /// Round all of its records' locations, if any has one.
    pub bounds: Option<Area>,
    /// The numbers of the entries that have a record in it, rising.
    pub entries: Vec<u32>,
}

impl Index {
    /// Reads the head at the start of `object`.
    pub fn decode(object: &[u8]) -> Result<Self, DecodeError> {
        let mut start = Cursor::new(object);
        start.preamble(Records::MAGIC, VERSION)?;
        let head_bytes = u32::from_le_bytes(start.array()?);
        let head = Cursor::new(object).take(head_bytes as usize)?;
        let input = &mut unseal(head, Records::MAGIC, VERSION)?;
        input.take(size_of::<u32>())?;
        let (dataset, instance, surface) = (DatasetId::named(input.str()?)?, input.name()?, input.name()?);
        let payload_bytes = input.uint()?;
        let entries: Vec<_> = (0..input.count(head.len())?).map(|_| Entry::read(input)).collect::<Result<_, _>>()?;
        let mut blocks = Vec::<Block>::new();
        for _ in 0..input.count(head.len())? {
            let start = blocks.last().map_or(head_bytes.into(), |before| before.range.end);
            blocks.push(Block::read(input, start, entries.len())?);
        }
        let checksum = head.last_chunk().copied().map_or(0, u32::from_le_bytes);
        Ok(Self { dataset, instance, surface, head_bytes, checksum, payload_bytes, entries, blocks })
    }

    /// The head. Its own length and checksum, and where the blocks begin, are worked out anew.
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = [&Records::MAGIC[..], &[VERSION], &[0; 4]].concat();
        for name in [self.dataset.name(), self.instance.as_str(), self.surface.as_str()] {
            put_str(&mut out, name);
        }
        put_uint(&mut out, self.payload_bytes);
        put_uint(&mut out, self.entries.len() as u64);
        self.entries.iter().for_each(|entry| entry.put(&mut out));
        put_uint(&mut out, self.blocks.len() as u64);
        self.blocks.iter().for_each(|block| block.put(&mut out));
        let length = (out.len() + size_of::<u32>()) as u32;
        out[PREAMBLE_BYTES - size_of::<u32>()..PREAMBLE_BYTES].copy_from_slice(&length.to_le_bytes());
        seal(&mut out);
        out
    }

    /// From its first record to its last.
    pub fn window(&self) -> Window {
        self.blocks.iter().map(|block| block.window).reduce(Window::union).unwrap_or(Window::at(0))
    }

    pub fn object_bytes(&self) -> u64 {
        self.blocks.last().map_or(self.head_bytes.into(), |last| last.range.end)
    }

    /// The most memory that its records take once they are decoded.
    pub fn record_bytes(&self) -> u64 {
        let records: usize = self.blocks.iter().map(|block| block.records).sum();
        self.payload_bytes.saturating_add((records * DatasetRecord::BYTES_BESIDES_PAYLOAD) as u64)
    }

    /// About what it takes itself. The head's length stands for the names, which are held as spelled and folded.
    pub fn memory_bytes(&self) -> usize {
        const NAME_OVERHEAD: usize = 96;
        let blocks = self.blocks.iter().map(|block| size_of::<Block>() + size_of_val(&block.entries[..]));
        let entries = self.entries.len() * (size_of::<Entry>() + NAME_OVERHEAD);
        size_of::<Self>() + blocks.sum::<usize>() + entries + self.head_bytes as usize
    }
}

impl Entry {
    fn put(&self, out: &mut Vec<u8>) {
        put_str(out, self.player.as_ref().map_or("", PlayerId::as_str));
        out.push((u8::from(self.is_mention) * MENTION) | (u8::from(self.backfill.is_some()) * BACKFILL));
        out.extend(self.backfill.iter().flat_map(|key| key.0.get().to_le_bytes()));
        put_window(out, self.window);
    }

    fn read(input: &mut Cursor) -> Result<Self, DecodeError> {
        let (player, flags) = (input.name_if_any()?, input.byte()?);
        let key = if flags & BACKFILL == 0 { 0 } else { u64::from_le_bytes(input.array()?) };
        let backfill = NonZeroU64::new(key).map(BackfillKey);
        Ok(Self { player, is_mention: flags & MENTION != 0, backfill, window: read_window(input)? })
    }
}

impl Block {
    /// Whether these are its bytes.
    pub fn check(&self, bytes: &[u8]) -> Result<(), DecodeError> {
        let is_sound = crc32fast::hash(bytes) == self.checksum;
        if is_sound { Ok(()) } else { Err(DecodeError::damaged("a block's checksum does not match")) }
    }

    /// Its bytes, out of the whole object.
    pub fn within<'a>(&self, object: &'a [u8]) -> Result<&'a [u8], DecodeError> {
        let bytes = object.get(self.range.start as usize..self.range.end as usize);
        bytes.ok_or_else(|| DecodeError::damaged("it is cut short"))
    }

    fn put(&self, out: &mut Vec<u8>) {
        put_uint(out, self.range.end - self.range.start);
        out.extend(self.checksum.to_le_bytes());
        put_uint(out, self.records as u64);
        put_window(out, self.window);
        out.push(self.bounds.is_some().into());
        self.bounds.iter().flat_map(|bounds| bounds.0).for_each(|edge| put_int(out, edge.into()));
        put_uint(out, self.entries.len() as u64);
        self.entries.iter().for_each(|entry| put_uint(out, (*entry).into()));
    }

    fn read(input: &mut Cursor, start: u64, entry_count: usize) -> Result<Self, DecodeError> {
        let range = start..start + input.count(u32::MAX as usize)? as u64;
        let (checksum, records) = (u32::from_le_bytes(input.array()?), input.count(MAX_RECORDS)?);
        let window = read_window(input)?;
        let bounds = (input.byte()? != 0).then(|| read_steps(input).map(Area)).transpose()?;
        let entries = (0..input.count(entry_count)?).map(|_| Ok(input.count(entry_count - 1)? as u32));
        Ok(Self { range, checksum, records, window, bounds, entries: entries.collect::<Result<_, DecodeError>>()? })
    }
}

fn put_window(out: &mut Vec<u8>, window: Window) {
    put_int(out, window.from_ms);
    put_int(out, window.to_ms - window.from_ms);
}

fn read_window(input: &mut Cursor) -> Result<Window, DecodeError> {
    let from_ms = input.int()?;
    Ok(Window { from_ms, to_ms: from_ms.saturating_add(input.int()?) })
}
