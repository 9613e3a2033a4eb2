//! Putting a sheet's changed tiles into new packs, and deciding which old packs to empty. It does no I/O.

use std::collections::BTreeSet;

use bytes::Bytes;
use spoor_terrain::TileId;

use super::{Pack, TileIndex, TileRef};
use crate::names;

const MAGIC: &[u8; 4] = b"SPTP";
const VERSION: u8 = 1;

/// A pack takes no more tiles once it has this size.
const FULL_BYTES: usize = 4 << 20;

/// Packs below this size are merged once there are this many.
const SMALL_BYTES: u64 = 1 << 20;
const MAX_SMALL: usize = 8;

/// The most that one round reads in order to empty packs. It is always enough for the small ones.
const MAX_EMPTIED_BYTES: u64 = 16 << 20;

/// A pack that has yet to be written.
#[derive(Debug)]
pub struct NewPack {
    pub(super) name: String,
    pub(super) bytes: Bytes,
}

/// Makes the next version of a sheet's packs and index.
#[derive(Debug)]
pub struct Packer {
    atlas: u64,
    writer: u64,
    packs: Vec<Pack>,
    /// How many of those are in the store already.
    old_packs: usize,
    index: TileIndex,
    filling: Vec<u8>,
}

impl Packer {
    /// Goes on from a sheet's packs and index, for the atlas with this number. `writer` is random.
    pub fn new(atlas: u64, writer: u64, packs: Vec<Pack>, index: TileIndex) -> Self {
        Self { atlas, writer, old_packs: packs.len(), packs, index, filling: head() }
    }

    pub fn has_changed(&self) -> bool {
        self.packs.len() > self.old_packs || self.filling != head()
    }

    /// Adds a tile in its stored form. If that fills a pack, it must be written.
    #[must_use]
    pub fn add(&mut self, id: TileId, stored: &[u8], fingerprint: u32) -> Option<NewPack> {
        let (pack, offset, length) = (self.packs.len() as u32, self.filling.len() as u32, stored.len() as u32);
        self.index.0.insert(id, TileRef { fingerprint, pack, offset, length, checksum: crc32fast::hash(stored) });
        self.filling.extend_from_slice(stored);
        (self.filling.len() >= FULL_BYTES).then(|| self.close())
    }

    /// The old packs that are not worth keeping: those that are mostly replaced, and small ones that have piled up.
    pub fn wasteful(&self) -> Vec<Pack> {
        let mut live = vec![0; self.packs.len() + 1];
        self.index.0.values().for_each(|tile| live[tile.pack as usize] += u64::from(tile.length));
        let used = || self.packs[..self.old_packs].iter().zip(&live).filter(|(_, live)| **live > 0);
        let is_crowded = used().filter(|(pack, _)| pack.bytes < SMALL_BYTES).count() >= MAX_SMALL;
        let wasteful = used().filter(|(pack, live)| **live < pack.bytes / 2 || is_crowded && pack.bytes < SMALL_BYTES);
        let mut spent = 0;
        let affordable = wasteful.take_while(|(pack, _)| {
            spent += pack.bytes;
            spent <= MAX_EMPTIED_BYTES
        });
        affordable.map(|(pack, _)| pack.clone()).collect()
    }

    /// Moves the tiles that still count out of an old pack, whose whole object this is. Returns the packs that fill.
    #[must_use]
    pub fn empty(&mut self, pack: &Pack, object: &[u8]) -> Vec<NewPack> {
        let within = self.index.0.iter().filter(|(_, tile)| self.packs.get(tile.pack as usize) == Some(pack));
        let tiles: Vec<_> = within.map(|(id, tile)| (*id, *tile)).collect();
        let mut move_out = |id, tile: TileRef| {
            self.add(id, object.get(tile.range().start as usize..tile.range().end as usize)?, tile.fingerprint)
        };
        tiles.into_iter().filter_map(|(id, tile)| move_out(id, tile)).collect()
    }

    /// The last pack to write, and the sheet's `packs` and `index_bytes`. Packs with no tile left are dropped.
    pub fn finish(mut self) -> (NewPack, Vec<Pack>, u64) {
        let last = self.packs.len() as u32;
        let kept = Vec::from_iter(BTreeSet::from_iter(self.index.0.values().map(|tile| tile.pack).chain([last])));
        self.index.0.values_mut().for_each(|tile| tile.pack = kept.partition_point(|pack| *pack < tile.pack) as u32);
        let index = self.index.encode();
        self.filling.extend_from_slice(&index);
        let pack = self.close();
        (pack, kept.iter().map(|pack| self.packs[*pack as usize].clone()).collect(), index.len() as u64)
    }

    fn close(&mut self) -> NewPack {
        let name = names::pack_name(self.atlas, self.writer, self.packs.len() - self.old_packs);
        let bytes = Bytes::from(std::mem::replace(&mut self.filling, head()));
        self.packs.push(Pack { name: name.clone(), bytes: bytes.len() as u64, checksum: crc32fast::hash(&bytes) });
        NewPack { name, bytes }
    }
}

fn head() -> Vec<u8> {
    [&MAGIC[..], &[VERSION]].concat()
}
