//! The stored form of one tile's 64 tracks: columns of like values, each under zstd. `docs/formats.md` has the layout.

use std::io;

use foldhash::HashMap;
use spoor_model::wire::{Cursor, DecodeError, put_bytes, put_int, put_uint};

use crate::{cell::PIXELS, track::Track};

/// The cells of a tile.
pub const TRACKS: usize = 64;

/// Levels of zstd: for a strip that will soon be written again, and for one of a reel that has ended.
pub const QUICK: i32 = 7;
pub const THOROUGH: i32 = 16;

const MAX_COLUMN_BYTES: usize = 64 << 20;

/// In a column of ranks or steps, this stands for one that needs more than a byte, and is in another column.
const RARE: u8 = u8::MAX;

/// In the column of sizes, this stands for a whole cell. A larger number is one more than a count of strokes.
const WHOLE: u64 = 0;

#[derive(Default)]
struct Columns<T> {
    tracks: T,
    /// The lowest byte, the next, and the rest of each step in time.
    times: [T; 3],
    sizes: T,
    /// From one stroke's corner to the next: east and south for the first of a change, and else along the rows.
    jumps: [T; 2],
    steps: T,
    /// Each as a table, ranks in it, and rare ranks.
    brushes: [T; 3],
    pixels: [T; 3],
}

impl<T> Columns<T> {
    fn all(&mut self) -> impl Iterator<Item = &mut T> {
        let Self { tracks, times, sizes, jumps, steps, brushes, pixels } = self;
        [tracks].into_iter().chain(times).chain([sizes]).chain(jumps).chain([steps]).chain(brushes).chain(pixels)
    }
}

/// Numbers a strip's values by how common they are. A value is the size of a stroke, and its ink.
#[derive(Default)]
struct Ranking {
    places: HashMap<[u32; 2], u32>,
    counts: Vec<([u32; 2], u32)>,
    sequence: Vec<u32>,
}

impl Ranking {
    fn push(&mut self, value: [u32; 2]) {
        let last = self.sequence.last().copied().filter(|last| self.counts[*last as usize].0 == value);
        let place = last.unwrap_or_else(|| {
            *self.places.entry(value).or_insert_with(|| {
                self.counts.push((value, 0));
                self.counts.len() as u32 - 1
            })
        });
        self.counts[place as usize].1 += 1;
        self.sequence.push(place);
    }

    fn columns(mut self) -> [Vec<u8>; 3] {
        let ([mut table, mut common, mut rare], mut ranks) = (<[Vec<u8>; 3]>::default(), vec![0; self.counts.len()]);
        self.counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        // In order, the values are small steps apart.
        self.counts.chunks_mut(RARE.into()).for_each(|values| values.sort_unstable());
        let mut last = [0_u32; 2];
        for (rank, (value, _)) in self.counts.iter().enumerate() {
            ranks[self.places[value] as usize] = rank;
            (0..2).for_each(|word| put_int(&mut table, (value[word].wrapping_sub(last[word]) as i32).into()));
            last = *value;
        }
        for rank in self.sequence.into_iter().map(|place| ranks[place as usize]) {
            common.push(rank.min(RARE.into()) as u8);
            rank.checked_sub(RARE.into()).into_iter().for_each(|beyond| put_uint(&mut rare, beyond as u64));
        }
        [table, common, rare]
    }
}

/// No bytes at all if the tracks are empty. Whoever stores them adds the version and the checksum.
pub fn encode(tracks: &[Track], zstd_level: i32) -> io::Result<Vec<u8>> {
    if tracks.iter().all(Track::is_empty) {
        return Ok(Vec::new());
    }
    let (mut columns, mut brushes, mut pixels) =
        (Columns::<Vec<u8>>::default(), Ranking::default(), Ranking::default());
    let mut began_ms = 0_i64;
    for track in tracks {
        put_uint(&mut columns.tracks, 2 * track.ends.len() as u64 + u64::from(track.key.is_some()));
        track.key.iter().flat_map(|key| key.iter()).for_each(|pixel| pixels.push([0, *pixel]));
        let Some(&(mut last_ms, _)) = track.ends.first() else { continue };
        put_int(&mut columns.tracks, last_ms.wrapping_sub(std::mem::replace(&mut began_ms, last_ms)));
        let mut corner = 0_u32;
        for (time_ms, change) in track.entries() {
            let passed = time_ms.wrapping_sub(std::mem::replace(&mut last_ms, time_ms)) as u64;
            columns.times[0].push(passed as u8);
            columns.times[1].push((passed >> 8) as u8);
            put_uint(&mut columns.times[2], passed >> 16);
            if change.len() == PIXELS {
                put_uint(&mut columns.sizes, WHOLE);
                change.iter().for_each(|pixel| pixels.push([0, *pixel]));
                continue;
            }
            put_uint(&mut columns.sizes, change.len() as u64 / 2 + 1);
            for (nth, &[shape, value]) in change.as_chunks().0.iter().enumerate() {
                let step = (shape.wrapping_sub(corner) % PIXELS as u32).min(RARE.into()) as u8;
                columns.steps.extend((nth > 0).then_some(step));
                if nth == 0 || step == RARE {
                    columns.jumps[0].push(shape.wrapping_sub(corner) as u8 & 31);
                    columns.jumps[1].push((shape >> 5).wrapping_sub(corner >> 5) as u8 & 31);
                }
                brushes.push([shape >> 10, value]);
                corner = shape;
            }
        }
    }
    (columns.brushes, columns.pixels) = (brushes.columns(), pixels.columns());

    let (mut out, mut zstd) = (Vec::new(), zstd::bulk::Compressor::new(zstd_level)?);
    for column in columns.all() {
        let packed = zstd.compress(column)?;
        put_uint(&mut out, column.len() as u64);
        put_bytes(&mut out, if packed.len() < column.len() { &packed } else { column });
    }
    Ok(out)
}

pub fn decode(stored: &[u8]) -> Result<Vec<Track>, DecodeError> {
    let mut tracks = vec![Track::default(); TRACKS];
    replay(stored, i64::MAX, |slot, time_ms, change| match time_ms {
        Some(time_ms) => tracks[slot].push(time_ms, change),
        None => tracks[slot].key = change.first_chunk().copied().map(Box::new),
    })?;
    Ok(tracks)
}

/// Hands over each track's key, which has no time, and then its entries up to a time. Returns the time of the first
/// change after that.
pub fn replay(
    stored: &[u8],
    until_ms: i64,
    mut visit: impl FnMut(usize, Option<i64>, &[u32]),
) -> Result<Option<i64>, DecodeError> {
    if stored.is_empty() {
        return Ok(None);
    }
    let columns = unpack(stored)?;
    let [mut heads, mut sizes, mut steps] = [&columns.tracks, &columns.sizes, &columns.steps].map(|it| Cursor::new(it));
    let mut times = columns.times.each_ref().map(|column| Cursor::new(column));
    let mut jumps = columns.jumps.each_ref().map(|column| Cursor::new(column));
    let (mut brushes, mut pixels) = (Ranked::new(&columns.brushes)?, Ranked::new(&columns.pixels)?);
    let (mut began_ms, mut next_ms, mut change) = (0_i64, i64::MAX, [0; PIXELS]);
    for slot in 0..TRACKS {
        let head = heads.count(2 * columns.times[0].len() + 1)?;
        if head % 2 == 1 {
            pixels.cell(&mut change)?;
            visit(slot, None, &change);
        }
        if head < 2 {
            continue;
        }
        began_ms = began_ms.wrapping_add(heads.int()?);
        let (mut time_ms, mut corner, mut later) = (began_ms, 0_u32, Later::default());
        for (low, high) in times[0].take(head / 2)?.iter().zip(times[1].take(head / 2)?) {
            time_ms = time_ms.wrapping_add((times[2].uint()? << 16 | u64::from(*high) << 8 | u64::from(*low)) as i64);
            let strokes = sizes.count(PIXELS / 2)?.checked_sub(1);
            if time_ms > until_ms {
                next_ms = if strokes == Some(0) { next_ms } else { next_ms.min(time_ms) };
                later.cells += usize::from(strokes.is_none());
                later.jumps += usize::from(strokes > Some(0));
                later.strokes += strokes.unwrap_or(0);
                continue;
            }
            match strokes {
                None => pixels.cell(&mut change)?,
                Some(0) => {}
                Some(count) => {
                    let mut jump = |from: u32| {
                        let [east, south] = [jumps[0].byte()?, jumps[1].byte()?].map(u32::from);
                        Ok::<_, DecodeError>((from + east) % 32 + ((from >> 5) + south) % 32 * 32)
                    };
                    corner = jump(corner)?;
                    let [size, value] = brushes.next()?;
                    (change[0], change[1]) = (corner | size << 10, value);
                    for (stroke, step) in change[2..].as_chunks_mut().0.iter_mut().zip(steps.take(count - 1)?) {
                        corner =
                            if *step == RARE { jump(corner)? } else { (corner + u32::from(*step)) % PIXELS as u32 };
                        let [size, value] = brushes.next()?;
                        *stroke = [corner | size << 10, value];
                    }
                }
            }
            visit(slot, Some(time_ms), &change[..strokes.map_or(PIXELS, |count| 2 * count)]);
        }
        let far = steps.take(later.strokes - later.jumps)?.iter().filter(|step| **step == RARE).count();
        jumps.iter_mut().try_for_each(|axis| axis.take(later.jumps + far).map(drop))?;
        brushes.skip(later.strokes)?;
        pixels.skip(later.cells * PIXELS)?;
    }
    Ok(Some(next_ms).filter(|time_ms| *time_ms < i64::MAX))
}

/// What a track has after the time that is wanted.
#[derive(Default)]
struct Later {
    cells: usize,
    jumps: usize,
    strokes: usize,
}

fn unpack(stored: &[u8]) -> Result<Columns<Vec<u8>>, DecodeError> {
    let (mut input, mut columns) = (Cursor::new(stored), Columns::default());
    let mut zstd = zstd::bulk::Decompressor::new().map_err(DecodeError::damaged)?;
    for column in columns.all() {
        *column = match (input.count(MAX_COLUMN_BYTES)?, input.bytes()?) {
            (length, plain) if plain.len() == length => plain.to_vec(),
            (length, packed) => zstd.decompress(packed, length).map_err(DecodeError::damaged)?,
        };
    }
    Ok(columns)
}

/// Reads what a [`Ranking`] wrote.
struct Ranked<'a> {
    table: Vec<[u32; 2]>,
    common: Cursor<'a>,
    rare: Cursor<'a>,
}

impl<'a> Ranked<'a> {
    fn new([table, common, rare]: &'a [Vec<u8>; 3]) -> Result<Self, DecodeError> {
        let (mut input, mut table, mut value) = (Cursor::new(table), Vec::new(), [0_u32; 2]);
        while !input.rest().is_empty() {
            value = [value[0].wrapping_add(input.int()? as u32), value[1].wrapping_add(input.int()? as u32)];
            table.push(value);
        }
        // So that every byte is a place in it.
        table.resize(table.len().max(256), [0; 2]);
        Ok(Self { table, common: Cursor::new(common), rare: Cursor::new(rare) })
    }

    #[inline]
    fn next(&mut self) -> Result<[u32; 2], DecodeError> {
        match self.common.byte()? {
            RARE => self.next_rare(),
            rank => Ok(self.table[usize::from(rank)]),
        }
    }

    fn next_rare(&mut self) -> Result<[u32; 2], DecodeError> {
        Ok(self.table[usize::from(RARE) + self.rare.count(self.table.len() - 256)?])
    }

    fn cell(&mut self, pixels: &mut [u32]) -> Result<(), DecodeError> {
        let (ranks, table) = (self.common.take(PIXELS)?, &self.table[..256]);
        pixels.iter_mut().zip(ranks).for_each(|(pixel, rank)| *pixel = table[usize::from(*rank)][1]);
        if ranks.contains(&RARE) {
            for (pixel, _) in pixels.iter_mut().zip(ranks).filter(|(_, rank)| **rank == RARE) {
                *pixel = self.next_rare()?[1];
            }
        }
        Ok(())
    }

    fn skip(&mut self, count: usize) -> Result<(), DecodeError> {
        let rare = self.common.take(count)?.iter().filter(|rank| **rank == RARE).count();
        (0..rare).try_for_each(|_| self.rare.uint().map(drop))
    }
}
