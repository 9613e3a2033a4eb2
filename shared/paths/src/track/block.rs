//! The points of a block: five columns of varint deltas. Each is compressed by itself, because their bytes are
//! distributed so differently.

use std::io;

use spoor_model::{
    Point, STORED_COORDINATES, Tick,
    wire::{Cursor, DecodeError, put_bytes, put_int, put_uint},
};
use zstd::bulk::{Compressor, Decompressor};

use super::{BLOCK_POINTS, Block, Entry};
use crate::Piece;

/// No point takes more than three varints in one column.
const MAX_COLUMN_BYTES: usize = BLOCK_POINTS * 30;

/// A shorter column is stored as it is, since a zstd frame would only add to it.
const COMPRESS_FROM: usize = 48;

#[derive(Default)]
struct Columns<T> {
    /// For each piece: its first tick, the step that divides all its tick deltas, and the length of each leg.
    shapes: T,
    ticks: T,
    /// Wall time's delta less what the ticks predict, which leaves jitter and pauses.
    drifts: T,
    xs: T,
    ys: T,
}

pub(super) fn encode(pieces: &[Piece], compressor: &mut Compressor, out: &mut Vec<u8>) -> io::Result<()> {
    let mut columns = Columns::<Vec<u8>>::default();
    for piece in pieces {
        let Some(mut last) = piece.points().next().map(|first| Point { x: 0.0, y: 0.0, ..*first }) else { continue };
        let step = piece.points().fold(0, |step, point| gcd(step, point.tick.get() - last.tick.get())).max(1);
        put_uint(&mut columns.shapes, last.tick.get());
        put_uint(&mut columns.shapes, step);
        piece.legs.iter().for_each(|leg| put_uint(&mut columns.shapes, leg.len() as u64));
        for point in piece.points() {
            put_uint(&mut columns.ticks, (point.tick.get() - last.tick.get()) / step);
            put_int(&mut columns.drifts, point.time_ms - last.time_ms - point.tick.millis_since(last.tick));
            put_int(&mut columns.xs, piece.grid.steps(point.x - last.x));
            put_int(&mut columns.ys, piece.grid.steps(point.y - last.y));
            last = *point;
        }
    }
    for column in [columns.shapes, columns.ticks, columns.drifts, columns.xs, columns.ys] {
        let packed = (column.len() >= COMPRESS_FROM).then(|| compressor.compress(&column)).transpose()?;
        let packed = packed.filter(|packed| packed.len() < column.len());
        out.push(u8::from(packed.is_some()));
        put_bytes(out, &packed.unwrap_or(column));
    }
    Ok(())
}

impl Block {
    /// Checks the bytes of [`Block::range`] against the index.
    pub fn check(&self, bytes: &[u8]) -> Result<(), DecodeError> {
        if crc32fast::hash(bytes) != self.checksum {
            return Err(DecodeError::damaged(format_args!(
                "the block at byte {} fails its checksum",
                self.range.start
            )));
        }
        Ok(())
    }

    /// Checks and decodes the bytes of [`Block::range`]: one piece for each of its entries.
    pub fn decode(&self, bytes: &[u8]) -> Result<Vec<Piece>, DecodeError> {
        self.check(bytes)?;
        let mut input = Cursor::new(bytes);
        let mut decompressor = Decompressor::new().map_err(DecodeError::damaged)?;
        let mut column = || match (input.byte()?, input.bytes()?) {
            (0, plain) => Ok(plain.to_vec()),
            (_, packed) => decompressor.decompress(packed, MAX_COLUMN_BYTES).map_err(DecodeError::damaged),
        };
        let unpacked = [column()?, column()?, column()?, column()?, column()?];
        let [shapes, ticks, drifts, xs, ys] = unpacked.each_ref().map(|column| Cursor::new(column));
        let mut columns = Columns { shapes, ticks, drifts, xs, ys };
        self.entries.iter().map(|entry| columns.piece(entry)).collect()
    }
}

impl Columns<Cursor<'_>> {
    fn piece(&mut self, entry: &Entry) -> Result<Piece, DecodeError> {
        let bad = || DecodeError::damaged("a point is out of range");
        let (mut tick, step) = (Tick::new(self.shapes.uint()?).ok_or_else(bad)?, self.shapes.uint()?);
        let (mut time_ms, mut x, mut y) = (entry.window.from_ms, 0.0, 0.0);
        let (mut legs, mut left, unit) = (Vec::new(), entry.points, entry.grid.tiles(1));
        while left > 0 {
            let length = Some(self.shapes.count(left)?).filter(|length| *length > 0).ok_or_else(bad)?;
            left -= length;
            let mut leg = Vec::with_capacity(length);
            for _ in 0..length {
                let next =
                    Tick::new(self.ticks.uint()?.saturating_mul(step).saturating_add(tick.get())).ok_or_else(bad)?;
                let elapsed = self.drifts.int()?.saturating_add(next.millis_since(tick));
                (tick, time_ms) = (next, time_ms.saturating_add(elapsed));
                x += self.xs.int()? as f64 * unit;
                y += self.ys.int()? as f64 * unit;
                let on_map = STORED_COORDINATES.contains(&x) && STORED_COORDINATES.contains(&y);
                if elapsed < 0 || time_ms > entry.window.to_ms || !on_map {
                    return Err(bad());
                }
                leg.push(Point { time_ms, tick, x, y });
            }
            legs.push(leg);
        }
        Ok(Piece { session: entry.session.clone(), offset: entry.offset, end: entry.end, grid: entry.grid, legs })
    }
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while a != 0 {
        (a, b) = (b % a, a);
    }
    b
}
