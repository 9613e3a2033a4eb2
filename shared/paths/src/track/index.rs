//! The head of a `.track` object: every piece's player, times and bounding box, and the block that holds its points.

use std::{collections::BTreeSet, num::NonZeroU64, ops::Range};

use foldhash::HashMap;
use spoor_model::{
    BackfillKey, InstanceId, Kind, MAX_TIME_MS, PlayerId, Surface, Window,
    wire::{Cursor, DecodeError, put_int, put_str, put_uint, seal, unseal},
};

use super::{BLOCK_POINTS, MAGIC, VERSION};
use crate::{End, EndReason, Grid, Piece, SessionId, SessionInfo, leg};

/// Stored as the position in this list plus one, so the order is part of the format.
const END_REASONS: [EndReason; 7] = [
    EndReason::Left,
    EndReason::SurfaceChange,
    EndReason::InstanceStop,
    EndReason::Rewind,
    EndReason::ClockStep,
    EndReason::Timeout,
    EndReason::Erased,
];
const CAMERA: u8 = 8;

/// What an object holds, and where.
#[derive(Debug, Clone, PartialEq)]
pub struct Index {
    /// The instance's true name.
    pub instance: InstanceId,
    /// The surface's true name.
    pub surface: Surface,
    /// The length of the head, which is all that [`Index::decode`] needs.
    pub head_bytes: u32,
    /// The head's checksum. It covers the blocks' checksums, so it identifies the whole object.
    pub checksum: u32,
    /// The blocks, back to back after the head.
    pub blocks: Vec<Block>,
}

/// A run of bytes that is fetched, checked and decoded as one.
#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    /// Its place in the object.
    pub range: Range<u64>,
    pub(super) checksum: u32,
    pub entries: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub session: SessionInfo,
    /// See [`Piece::offset`].
    pub offset: u64,
    /// Set on a session's last piece.
    pub end: Option<End>,
    /// The spacing of its coordinates.
    pub grid: Grid,
    /// From its first point to its last.
    pub window: Window,
    pub points: usize,
    /// The tiles that it stays within.
    pub bounds: Bounds,
    /// Tiles travelled along its legs, to a hundredth.
    pub distance: f64,
    /// Whether it has [holes](Piece::holes). Version 1 does not say.
    pub has_hole: Option<bool>,
}

/// A box of whole tiles that includes its edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bounds {
    /// The least x and y.
    pub min: [i32; 2],
    /// The greatest x and y.
    pub max: [i32; 2],
}

impl Index {
    /// Decodes the head of an object. Anything after it is ignored.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut start = Cursor::new(bytes);
        let version = start.preamble(MAGIC, VERSION)?;
        let head_bytes = u32::from_le_bytes(start.array()?);
        let head = Cursor::new(bytes).take(head_bytes as usize)?;
        let mut input = unseal(head, MAGIC, VERSION)?;
        let checksum = head.last_chunk().copied().map_or(0, u32::from_le_bytes);
        input.take(4)?;

        let (instance, surface) = (input.name()?, input.name()?);
        let players = (0..input.count(head.len())?).map(|_| input.name()).collect::<Result<Vec<PlayerId>, _>>()?;
        let mut backfills = Vec::new();
        for _ in 0..if version > 1 { input.count(head.len())? } else { 0 } {
            backfills.push(NonZeroU64::new(u64::from_le_bytes(input.array()?)).map(BackfillKey));
        }
        let mut blocks = Vec::new();
        let (mut start, mut time_ms) = (u64::from(head_bytes), 0);
        for _ in 0..input.count(head.len())? {
            let range = start..start + input.count(u32::MAX as usize)? as u64;
            let checksum = u32::from_le_bytes(input.array()?);
            let entries =
                (0..input.count(BLOCK_POINTS)?).map(|_| Entry::read(&mut input, &players, &backfills, &mut time_ms));
            start = range.end;
            let block = Block { range, checksum, entries: entries.collect::<Result<_, _>>()? };
            if block.points() > BLOCK_POINTS {
                return Err(DecodeError::damaged("a block has too many points"));
            }
            blocks.push(block);
        }
        Ok(Self { instance, surface, head_bytes, checksum, blocks })
    }

    pub fn object_bytes(&self) -> u64 {
        self.blocks.last().map_or(self.head_bytes.into(), |block| block.range.end)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.blocks.iter().flat_map(|block| &block.entries)
    }
}

impl Block {
    pub fn points(&self) -> usize {
        self.entries.iter().map(|entry| entry.points).sum()
    }
}

/// The head for `blocks`, of whose ranges only the lengths are stored.
pub(super) fn encode(instance: &InstanceId, surface: &Surface, blocks: &[Block]) -> Vec<u8> {
    let mut players: Vec<_> =
        blocks.iter().flat_map(|block| &block.entries).map(|entry| entry.session.player.as_str()).collect();
    players.sort();
    players.dedup();
    let numbers: HashMap<_, _> = players.iter().copied().zip(0..).collect();

    let sources = blocks.iter().flat_map(|block| &block.entries).map(|entry| entry.session.backfill);
    let backfills = Vec::from_iter(sources.collect::<BTreeSet<_>>());
    let mut out = MAGIC.to_vec();
    out.extend([VERSION, 0, 0, 0, 0]);
    put_str(&mut out, instance.as_str());
    put_str(&mut out, surface.as_str());
    put_uint(&mut out, players.len() as u64);
    players.iter().for_each(|player| put_str(&mut out, player));
    put_uint(&mut out, backfills.len() as u64);
    backfills.iter().for_each(|key| out.extend(key.map_or(0, |key| key.0.get()).to_le_bytes()));
    put_uint(&mut out, blocks.len() as u64);
    let mut time_ms = 0;
    for block in blocks {
        put_uint(&mut out, block.range.end - block.range.start);
        out.extend_from_slice(&block.checksum.to_le_bytes());
        put_uint(&mut out, block.entries.len() as u64);
        for entry in &block.entries {
            entry.write(&mut out, numbers[entry.session.player.as_str()], &mut time_ms);
            let backfill = backfills.partition_point(|key| *key < entry.session.backfill) as u64;
            put_uint(&mut out, backfill * 2 + u64::from(entry.has_hole == Some(true)));
        }
    }
    let head_bytes = out.len() as u32 + 4;
    out[5..9].copy_from_slice(&head_bytes.to_le_bytes());
    seal(&mut out);
    out
}

impl Entry {
    pub fn of(piece: &Piece) -> Self {
        let mut bounds = Bounds { min: [i32::MAX; 2], max: [i32::MIN; 2] };
        for (axis, value) in piece.points().flat_map(|point| [(0, point.x), (1, point.y)]) {
            bounds.min[axis] = bounds.min[axis].min(value.floor() as i32);
            bounds.max[axis] = bounds.max[axis].max(value.ceil() as i32);
        }
        Self {
            session: piece.session.clone(),
            offset: piece.offset,
            end: piece.end,
            grid: piece.grid,
            window: piece.window(),
            points: piece.point_count(),
            bounds,
            distance: piece.legs.iter().map(|points| leg::length(points)).sum(),
            has_hole: Some(piece.holes().next().is_some()),
        }
    }

    pub(super) fn write(&self, out: &mut Vec<u8>, player: u64, previous_ms: &mut i64) {
        let reason = self.end.and_then(|end| END_REASONS.iter().position(|reason| *reason == end.reason));
        let camera = if self.session.kind == Kind::Camera { CAMERA } else { 0 };
        out.extend_from_slice(&self.session.id.0.to_le_bytes());
        put_uint(out, player);
        out.push(reason.map_or(0, |reason| reason as u8 + 1) | camera | self.grid.halvings() << 4);
        put_uint(out, self.offset);
        put_uint(out, self.points as u64);
        put_int(out, self.window.from_ms - std::mem::replace(previous_ms, self.window.from_ms));
        put_int(out, self.window.to_ms - self.window.from_ms);
        put_int(out, self.session.start_ms - self.window.from_ms);
        if let Some(end) = self.end {
            put_int(out, end.time_ms - self.window.to_ms);
        }
        for corner in [self.bounds.min, self.bounds.max] {
            corner.iter().for_each(|value| put_int(out, i64::from(*value)));
        }
        put_uint(out, (self.distance * 100.0).round() as u64);
    }

    pub(super) fn read(
        input: &mut Cursor,
        players: &[PlayerId],
        backfills: &[Option<BackfillKey>],
        previous_ms: &mut i64,
    ) -> Result<Self, DecodeError> {
        let bad = |what| DecodeError::damaged(format_args!("an entry's {what} is out of range"));
        let time = |input: &mut Cursor, base: i64| {
            Some(base.saturating_add(input.int()?))
                .filter(|time| (0..=MAX_TIME_MS).contains(time))
                .ok_or_else(|| bad("time"))
        };
        let id = SessionId(u64::from_le_bytes(input.array()?));
        let player = players.get(input.count(usize::MAX)?).ok_or_else(|| bad("player"))?.clone();
        let flags = input.byte()?;
        let kind = if flags & CAMERA == 0 { Kind::Player } else { Kind::Camera };
        let grid = Grid::new(flags >> 4).ok_or_else(|| bad("grid"))?;
        let offset = Some(input.uint()?).filter(|offset| *offset < 1 << 62).ok_or_else(|| bad("offset"))?;
        let points = Some(input.count(BLOCK_POINTS)?).filter(|points| *points > 0).ok_or_else(|| bad("length"))?;
        let from_ms = time(input, *previous_ms)?;
        let (to_ms, start_ms) = (time(input, from_ms)?, time(input, from_ms)?);
        *previous_ms = from_ms;
        let end = match usize::from(flags & 7).checked_sub(1) {
            None => None,
            Some(reason) => Some(End {
                reason: *END_REASONS.get(reason).ok_or_else(|| bad("end reason"))?,
                time_ms: time(input, to_ms)?,
            }),
        };
        let mut tile = || i32::try_from(input.int()?).map_err(|_| bad("bounding box"));
        let bounds = Bounds { min: [tile()?, tile()?], max: [tile()?, tile()?] };
        let distance = input.uint()? as f64 / 100.0;
        let (backfill, has_hole) = match backfills {
            [] => (None, None),
            _ => {
                let both = input.count(usize::MAX)?;
                (*backfills.get(both / 2).ok_or_else(|| bad("backfill"))?, Some(both % 2 == 1))
            }
        };
        let session = SessionInfo { id, player, kind, start_ms, backfill };
        Ok(Self { session, offset, end, grid, window: Window { from_ms, to_ms }, points, bounds, distance, has_hole })
    }
}
