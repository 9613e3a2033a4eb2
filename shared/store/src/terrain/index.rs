//! A sheet's index: where each of its tiles lies.

use std::{collections::BTreeMap, ops::Range};

use spoor_model::wire::{DecodeError, put_int, put_uint, seal, unseal};
use spoor_terrain::{MAX_LEVEL, Tile, TileId};

const MAGIC: &[u8; 4] = b"SPTI";
const VERSION: u8 = 1;

/// Every stored tile of a sheet.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TileIndex(pub BTreeMap<TileId, TileRef>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TileRef {
    /// See [`Tile::fingerprint`].
    pub fingerprint: u32,
    /// A place in [`Sheet::packs`](super::Sheet::packs).
    pub(super) pack: u32,
    pub(super) offset: u32,
    pub(super) length: u32,
    /// Of its stored bytes, so it also changes with the mask of blocked tiles.
    pub checksum: u32,
}

impl TileRef {
    /// Checks and reads the bytes that it points to.
    pub fn decode(&self, stored: &[u8]) -> Result<Tile, DecodeError> {
        if crc32fast::hash(stored) != self.checksum {
            return Err(DecodeError::damaged("a tile's checksum does not match"));
        }
        Tile::decode(stored)
    }

    pub(super) fn range(&self) -> Range<u64> {
        self.offset.into()..u64::from(self.offset) + u64::from(self.length)
    }
}

impl TileIndex {
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = [&MAGIC[..], &[VERSION]].concat();
        for (id, tile) in &self.0 {
            out.push(id.level);
            [id.x, id.y].into_iter().for_each(|at| put_int(&mut out, at.into()));
            [tile.pack, tile.offset, tile.length].into_iter().for_each(|number| put_uint(&mut out, number.into()));
            out.extend([tile.checksum, tile.fingerprint].map(u32::to_le_bytes).as_flattened());
        }
        seal(&mut out);
        out
    }

    /// Reads the index of a sheet that has this many packs.
    pub(super) fn decode(bytes: &[u8], packs: usize) -> Result<Self, DecodeError> {
        let (mut input, mut tiles) = (unseal(bytes, MAGIC, VERSION)?, Vec::new());
        while !input.rest().is_empty() {
            let id =
                TileId { level: input.count(MAX_LEVEL.into())? as u8, x: input.int()? as i32, y: input.int()? as i32 };
            let tile = TileRef {
                pack: input.count(packs.saturating_sub(1))? as u32,
                offset: input.count(u32::MAX as usize)? as u32,
                length: input.count(u32::MAX as usize)? as u32,
                checksum: u32::from_le_bytes(input.array()?),
                fingerprint: u32::from_le_bytes(input.array()?),
            };
            tiles.push((id, tile));
        }
        Ok(Self(tiles.into_iter().collect()))
    }
}
