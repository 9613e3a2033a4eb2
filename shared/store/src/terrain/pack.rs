//! Putting a sheet's changed parts into new packs, and deciding which old packs to empty. It does no I/O.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::{Pack, PartId, PartRef, SheetIndex};
use crate::names;

const MAGIC: &[u8; 4] = b"SPTP";
const VERSION: u8 = 2;
const PREAMBLE_BYTES: u64 = 5;

/// A pack takes no more parts once it has this size.
const FULL_BYTES: usize = 4 << 20;

/// Packs below this size are merged once there are this many.
const SMALL_BYTES: u64 = 1 << 20;
const MAX_SMALL: usize = 8;

/// For this many bytes that count, a sheet's packs may hold one that has been replaced.
const LIVE_PER_DEAD: u64 = 32;

/// The most that one round reads in order to save room. It is always enough for the small packs.
const MAX_EMPTIED_BYTES: u64 = 64 << 20;

/// A pack that has yet to be written.
#[derive(Debug)]
pub struct NewPack {
    pub(super) name: String,
    pub bytes: Bytes,
}

/// Makes the next version of a sheet's packs and index.
#[derive(Debug)]
pub struct Packer {
    atlas: u64,
    writer: u64,
    pub(super) packs: Vec<Pack>,
    /// How many of those it began with.
    old_packs: usize,
    pub index: SheetIndex,
    /// The pack after those.
    pub(super) filling: Vec<u8>,
}

impl Packer {
    /// Goes on from a sheet's packs and index, for the atlas with this number. `writer` is random.
    pub fn new(atlas: u64, writer: u64, packs: Vec<Pack>, index: SheetIndex) -> Self {
        Self { atlas, writer, old_packs: packs.len(), packs, index, filling: preamble() }
    }

    /// Adds a part in place of any other with its id. One without bytes is only removed.
    pub fn put(&mut self, id: PartId, stored: &[u8]) {
        if stored.is_empty() {
            self.index.parts.remove(&id);
            return;
        }
        let (pack, offset, length) = (self.packs.len(), self.filling.len() as u64, stored.len() as u64);
        self.index.parts.insert(id, PartRef { pack, offset, length, checksum: crc32fast::hash(stored) });
        self.filling.extend_from_slice(stored);
    }

    /// The pack that is being filled, once it is full. It must then be written.
    pub fn take_full(&mut self) -> Option<NewPack> {
        (self.filling.len() >= FULL_BYTES).then(|| self.close())
    }

    /// The packs that are not worth keeping: small ones that have piled up, and while too much has been replaced, those
    /// that have the largest share of that.
    pub fn wasteful(&self) -> Vec<Pack> {
        let mut used = self.dead_bytes();
        let is_crowded = used.iter().filter(|(pack, _)| pack.bytes < SMALL_BYTES).count() >= MAX_SMALL;
        let is_merged = |pack: &Pack| is_crowded && pack.bytes < SMALL_BYTES;
        used.sort_by_key(|(pack, dead)| std::cmp::Reverse((is_merged(pack), (dead << 16) / pack.bytes)));
        let allowed = self.index.parts.values().map(|part| part.length).sum::<u64>() / LIVE_PER_DEAD;
        let (mut left, mut spent) = (used.iter().map(|(_, dead)| dead).sum::<u64>(), 0);
        let wasteful = used.into_iter().take_while(|(pack, dead)| {
            let is_wasteful = is_merged(pack) || left > allowed;
            (left, spent) = (left - dead, spent + pack.bytes);
            is_wasteful && spent <= MAX_EMPTIED_BYTES
        });
        wasteful.map(|(pack, _)| pack.clone()).collect()
    }

    /// The packs that hold anything which has been replaced, and something which has not.
    pub fn stained(&self) -> Vec<Pack> {
        self.dead_bytes().into_iter().filter(|(_, dead)| *dead > 0).map(|(pack, _)| pack.clone()).collect()
    }

    /// Moves the parts that still count out of a pack, whose whole object this is. Returns the packs that fill.
    #[must_use]
    pub fn empty(&mut self, pack: &Pack, object: &[u8]) -> Vec<NewPack> {
        let within = self.index.parts.iter().filter(|(_, part)| self.packs.get(part.pack) == Some(pack));
        let parts = Vec::from_iter(within.map(|(id, part)| (*id, part.range())));
        let move_out = |(id, range): (_, std::ops::Range<u64>)| {
            self.put(id, object.get(range.start as usize..range.end as usize)?);
            self.take_full()
        };
        parts.into_iter().filter_map(move_out).collect()
    }

    /// The last pack to write, and the sheet's `packs` and `index_bytes`. Packs with no part left are dropped.
    pub fn finish(&mut self) -> (NewPack, Vec<Pack>, u64) {
        let (parts, last) = (&mut self.index.parts, self.packs.len());
        let kept = Vec::from_iter(BTreeSet::from_iter(parts.values().map(|part| part.pack).chain([last])));
        parts.values_mut().for_each(|part| part.pack = kept.partition_point(|pack| *pack < part.pack));
        let index = self.index.encode();
        self.filling.extend_from_slice(&index);
        let pack = self.close();
        (pack, kept.iter().map(|pack| self.packs[*pack].clone()).collect(), index.len() as u64)
    }

    pub(super) fn close(&mut self) -> NewPack {
        let name = names::pack_name(self.atlas, self.writer, self.packs.len() - self.old_packs);
        let bytes = Bytes::from(std::mem::replace(&mut self.filling, preamble()));
        self.packs.push(Pack { name: name.clone(), bytes: bytes.len() as u64, checksum: crc32fast::hash(&bytes) });
        NewPack { name, bytes }
    }

    /// Each closed pack that is still needed, with how much of it is not.
    fn dead_bytes(&self) -> Vec<(&Pack, u64)> {
        let mut live = vec![0; self.packs.len() + 1];
        self.index.parts.values().for_each(|part| live[part.pack] += part.length);
        let used = self.packs.iter().zip(live).filter(|(_, live)| *live > 0);
        used.map(|(pack, live)| (pack, pack.bytes.saturating_sub(live + PREAMBLE_BYTES))).collect()
    }
}

fn preamble() -> Vec<u8> {
    [&MAGIC[..], &[VERSION]].concat()
}
