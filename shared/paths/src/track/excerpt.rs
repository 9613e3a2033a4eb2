//! Some of an index's entries, in a form that can be stored apart from their object.

use std::num::NonZeroU64;

use spoor_model::{
    BackfillKey, InstanceId, Surface,
    wire::{Cursor, DecodeError, put_str, put_uint},
};

use super::{BLOCK_POINTS, Block, Entry, Index};

/// No object comes near this many blocks.
const MAX_BLOCKS: usize = 1 << 20;

/// In the order of their blocks.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Excerpt(pub Vec<Excerpted>);

#[derive(Debug, Clone, PartialEq)]
pub struct Excerpted {
    /// The number of its block.
    pub block: usize,
    /// The points of that whole block.
    pub block_points: usize,
    pub entry: Entry,
}

impl Index {
    pub fn excerpted(&self) -> impl Iterator<Item = Excerpted> {
        self.blocks.iter().enumerate().flat_map(|(block, own)| {
            let block_points = own.points();
            own.entries.iter().map(move |entry| Excerpted { block, block_points, entry: entry.clone() })
        })
    }
}

impl Excerpt {
    /// An index with only these entries, each in the block of its number. No block can be read by it.
    pub fn index(&self, instance: InstanceId, surface: Surface) -> Index {
        let count = self.0.iter().map(|it| it.block + 1).max().unwrap_or_default();
        let mut blocks = vec![Block { range: 0..0, checksum: 0, entries: Vec::new() }; count];
        self.0.iter().for_each(|it| blocks[it.block].entries.push(it.entry.clone()));
        Index { instance, surface, head_bytes: 0, checksum: 0, blocks }
    }

    /// The points of a block in which it has an entry.
    pub fn points_of(&self, block: usize) -> Option<usize> {
        self.0.get(self.0.partition_point(|it| it.block < block)).map(|it| it.block_points)
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        put_uint(out, self.0.len() as u64);
        let mut time_ms = 0;
        for Excerpted { block, block_points, entry } in &self.0 {
            put_uint(out, *block as u64);
            put_uint(out, *block_points as u64);
            put_str(out, entry.session.player.as_str());
            entry.write(out, 0, &mut time_ms);
            put_uint(out, entry.session.backfill.map_or(0, |key| key.0.get()));
            out.push(entry.has_hole.map_or(2, u8::from));
        }
    }

    pub fn read(input: &mut Cursor) -> Result<Self, DecodeError> {
        let (count, mut time_ms) = (input.count(input.rest().len())?, 0);
        let mut entries = Vec::with_capacity(count);
        for _ in 0..count {
            let (block, block_points, player) = (input.count(MAX_BLOCKS)?, input.count(BLOCK_POINTS)?, input.name()?);
            let mut entry = Entry::read(input, &[player], &[], &mut time_ms)?;
            entry.session.backfill = NonZeroU64::new(input.uint()?).map(BackfillKey);
            entry.has_hole = [false, true].get(usize::from(input.byte()?)).copied();
            entries.push(Excerpted { block, block_points, entry });
        }
        Ok(Self(entries))
    }
}
