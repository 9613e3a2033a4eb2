//! `.track`: the kept points at tick and sub-tile precision, in checksummed blocks behind an index.
//!
//! A reader fetches the head of an object, decodes its [`Index`], and then fetches only the blocks that it needs.

mod block;
mod excerpt;
mod index;

use std::borrow::Cow;

pub use excerpt::{Excerpt, Excerpted};
pub use index::{Block, Bounds, Entry, Index};
use spoor_model::{InstanceId, Surface, wire::DecodeError};

use crate::Piece;

pub const MAGIC: &[u8; 4] = b"SPTK";
/// Version 2 adds the backfill of each entry, and whether it has a hole.
const VERSION: u8 = 2;

/// The most points in a block: about an hour of one busy player. A longer piece is split.
const BLOCK_POINTS: usize = 4096;

/// A whole object, and the index that a reader will find in it.
#[derive(Debug, Clone)]
pub struct Encoded {
    pub bytes: Vec<u8>,
    pub index: Index,
}

/// Encodes pieces of one instance and surface. Their points are rounded to their grids.
pub fn encode(instance: &InstanceId, surface: &Surface, pieces: &[Piece]) -> std::io::Result<Encoded> {
    let mut parts = Vec::with_capacity(pieces.len());
    for piece in pieces {
        if piece.point_count() > BLOCK_POINTS {
            parts.extend(piece.split(BLOCK_POINTS).into_iter().map(Cow::Owned));
        } else {
            parts.push(Cow::Borrowed(piece));
        }
    }
    // Neighbours in time share a block, so that a short window touches few.
    parts.sort_by_key(|part| part.window().from_ms);

    let mut compressor = zstd::bulk::Compressor::new(1)?;
    let (mut data, mut blocks) = (Vec::new(), Vec::new());
    let mut rest = parts.as_slice();
    while !rest.is_empty() {
        let mut points = 0;
        let fitting = rest.iter().take_while(|part| {
            points += part.point_count();
            points <= BLOCK_POINTS
        });
        let (members, later) = rest.split_at(fitting.count());
        let mut members: Vec<Piece> = members.iter().map(|member| Piece::clone(member)).collect();
        for Piece { grid, legs, .. } in &mut members {
            legs.iter_mut().flatten().for_each(|point| *point = grid.snap(*point));
        }
        let start = data.len();
        block::encode(&members, &mut compressor, &mut data)?;
        blocks.push(Block {
            range: start as u64..data.len() as u64,
            checksum: crc32fast::hash(&data[start..]),
            entries: members.iter().map(Entry::of).collect(),
        });
        rest = later;
    }

    let mut bytes = index::encode(instance, surface, &blocks);
    let index = Index::decode(&bytes).map_err(std::io::Error::other)?;
    bytes.append(&mut data);
    Ok(Encoded { bytes, index })
}

/// Decodes a whole object. A long piece comes back as several; see [`Piece::join`].
pub fn decode(object: &[u8]) -> Result<(Index, Vec<Piece>), DecodeError> {
    let index = Index::decode(object)?;
    if index.object_bytes() != object.len() as u64 {
        return Err(DecodeError::damaged(format_args!("it has {} bytes, not {}", object.len(), index.object_bytes())));
    }
    let mut pieces = Vec::new();
    for block in &index.blocks {
        pieces.append(&mut block.decode(&object[block.range.start as usize..block.range.end as usize])?);
    }
    Ok((index, pieces))
}
