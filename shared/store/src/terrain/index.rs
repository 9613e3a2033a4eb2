//! A sheet's index: its regions, and where each of their parts lies.

use std::{collections::BTreeMap, ops::Range};

use spoor_model::wire::{Cursor, DecodeError, put_int, put_uint, seal, unseal};
use spoor_terrain::{Facts, HEAD, MAX_LEVEL, TileId};

const MAGIC: &[u8; 4] = b"SPTI";
const VERSION: u8 = 2;

/// A region, and the number of one of its parts.
pub type PartId = (TileId, u32);

/// One of version 1 has no regions. It has each tile's picture as if that were a head.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SheetIndex {
    pub regions: BTreeMap<TileId, Facts>,
    pub parts: BTreeMap<PartId, PartRef>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct PartRef {
    /// A place in [`Sheet::packs`](super::Sheet::packs).
    pub pack: usize,
    pub offset: u64,
    pub length: u64,
    /// Of all its bytes. A head holds those of its reels' strips, so its own changes with anything in the region.
    pub checksum: u32,
}

impl PartRef {
    /// Ranges of the part, as ranges of its pack.
    pub fn within(&self, ranges: &[Range<u64>]) -> Vec<Range<u64>> {
        ranges.iter().map(|range| self.offset + range.start..self.offset + range.end).collect()
    }

    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.length
    }

    /// Passes on all of its bytes, if they are sound.
    pub fn check<'a>(&self, stored: &'a [u8]) -> Result<&'a [u8], DecodeError> {
        let is_sound = crc32fast::hash(stored) == self.checksum;
        if is_sound { Ok(stored) } else { Err(DecodeError::damaged("a part's checksum does not match")) }
    }

    fn decode(input: &mut Cursor<'_>, packs: usize) -> Result<Self, DecodeError> {
        Ok(Self {
            pack: input.count(packs.saturating_sub(1))?,
            offset: input.count(u32::MAX as usize)? as u64,
            length: input.count(u32::MAX as usize)? as u64,
            checksum: u32::from_le_bytes(input.array()?),
        })
    }
}

impl SheetIndex {
    /// The regions whose cells are chunks.
    pub fn finest(&self) -> impl Iterator<Item = (TileId, Facts)> {
        self.regions.iter().take_while(|(id, _)| id.level < 3).map(|(id, facts)| (*id, *facts))
    }

    /// In one of version 1, the tiles of level 0.
    pub fn first_tiles(&self) -> impl Iterator<Item = TileId> {
        self.parts.keys().map(|(id, _)| *id).take_while(|id| id.level == 0)
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = [&MAGIC[..], &[VERSION]].concat();
        for (id, facts) in &self.regions {
            out.push(id.level);
            [id.x, id.y].into_iter().for_each(|at| put_int(&mut out, at.into()));
            facts.encode(&mut out);
            let parts = self.parts.range((*id, HEAD)..=(*id, u32::MAX));
            put_uint(&mut out, parts.clone().count() as u64);
            for ((_, number), part) in parts {
                let numbers = [(*number).into(), part.pack as u64, part.offset, part.length];
                numbers.into_iter().for_each(|number| put_uint(&mut out, number));
                out.extend(part.checksum.to_le_bytes());
            }
        }
        seal(&mut out);
        out
    }

    /// Reads the index of a sheet that has this many packs.
    pub(super) fn decode(bytes: &[u8], packs: usize) -> Result<Self, DecodeError> {
        let (mut input, mut index) = (unseal(bytes, MAGIC, VERSION)?, Self::default());
        while !input.rest().is_empty() {
            let level = input.count(usize::from(MAX_LEVEL) + 1)? as u8;
            let id = TileId { level, x: input.int()? as i32, y: input.int()? as i32 };
            if bytes[MAGIC.len()] == 1 {
                index.parts.insert((id, HEAD), PartRef::decode(&mut input, packs)?);
                let _fingerprint = input.take(4)?;
                continue;
            }
            index.regions.insert(id, Facts::decode(&mut input)?);
            for _ in 0..input.count(bytes.len())? {
                index.parts.insert((id, input.count(u32::MAX as usize)? as u32), PartRef::decode(&mut input, packs)?);
            }
        }
        Ok(index)
    }
}
