//! A region's head: the list of its reels, and its latest changes.
//!
//! History is kept at every third level. A *region* is four tiles by four of such a level, so it also gives the two
//! levels above, and has the id of the one tile that covers it. Its history is cut into *reels*, each of which begins
//! with whole pictures and has a *strip* for each tile. New changes gather in the *tail*, which lies in the head, so
//! that a round need not write the last reel again.

use std::ops::Range;

use spoor_model::{
    Window,
    wire::{Cursor, DecodeError, put_bytes, put_int, put_uint},
};

use crate::{
    Bounds, TileId,
    cell::Ink,
    strip::{self, TRACKS},
    track::Track,
};

pub const STRIPS: usize = 16;

/// The number of the part of a region that is its head. The other parts are reels.
pub const HEAD: u32 = 0;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    pub(crate) id: TileId,
    /// Oldest first, and never empty. The first begins with time itself.
    pub(crate) reels: Vec<Reel>,
    /// It goes on from the last reel, and has no keys. Its part is the number that the next reel gets.
    pub(crate) tail: Reel,
    pub(crate) tail_strips: [Vec<u8>; STRIPS],
    /// For each tile, a bit for each cell that is charted by now.
    pub(crate) charted: [u64; STRIPS],
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Reel {
    pub part: u32,
    pub from_ms: i64,
    pub seen: Window,
    pub strips: [Strip; STRIPS],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Strip {
    bytes: usize,
    checksum: u32,
    pub changed: Window,
}

/// What a sheet's index says of a region.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Facts {
    /// How many cells are charted by now.
    pub cells: u64,
    /// Where they are.
    pub bounds: Option<Bounds>,
    /// From its first event to its last.
    pub seen: Window,
    /// The same for the events that changed something, other than a first state.
    pub changed: Window,
}

/// Some strips of one reel, which have to be read from the store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wanted {
    pub part: u32,
    /// Of that part. Their bytes are handed back joined.
    pub ranges: Vec<Range<u64>>,
    pub(crate) reel: usize,
    /// A bit for each.
    pub(crate) strips: u16,
    /// A revision will change only the tail.
    pub(crate) is_for_tail: bool,
}

pub(crate) fn ink(level: u8) -> Ink {
    if level < 3 { Ink::Set } else { Ink::Add }
}

/// A tile's strip. Those of each square of four are neighbours, so that a tile of any level is one range.
pub(crate) fn strip_of(x: i32, y: i32) -> usize {
    (x & 1 | (y & 1) << 1 | (x & 2) << 1 | (y & 2) << 2) as usize
}

pub(crate) fn each(strips: u16) -> impl Iterator<Item = usize> {
    (0..STRIPS).filter(move |nth| strips >> nth & 1 == 1)
}

impl Facts {
    pub const NONE: Self = Self { cells: 0, bounds: None, seen: Window::NEVER, changed: Window::NEVER };

    /// Those of both together.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let corners = other.bounds.into_iter().flat_map(|it| [(it.left, it.top), (it.right, it.bottom)]);
        Self {
            cells: self.cells + other.cells,
            bounds: corners.fold(self.bounds, |bounds, (x, y)| Some(Bounds::including(bounds, x, y))),
            seen: self.seen.union(other.seen),
            changed: self.changed.union(other.changed),
        }
    }

    pub(crate) fn with_cell(self, (x, y): (i32, i32)) -> Self {
        Self { cells: self.cells + 1, bounds: Some(Bounds::including(self.bounds, x, y)), ..self }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        put_uint(out, self.cells);
        let edges = self.bounds.into_iter().flat_map(|it| [it.left, it.top, it.right, it.bottom]);
        edges.for_each(|edge| put_int(out, edge.into()));
        [self.seen, self.changed].into_iter().for_each(|window| put_window(out, window));
    }

    pub fn decode(input: &mut Cursor<'_>) -> Result<Self, DecodeError> {
        let cells = input.count(STRIPS * TRACKS)? as u64;
        let mut edge = || input.int().map(|edge| edge as i32);
        let bounds = if cells > 0 {
            Some(Bounds { left: edge()?, top: edge()?, right: edge()?, bottom: edge()? })
        } else {
            None
        };
        Ok(Self { cells, bounds, seen: window(input)?, changed: window(input)? })
    }
}

impl Strip {
    const EMPTY: Self = Self { bytes: 0, checksum: 0, changed: Window::NEVER };

    pub fn of(tracks: &[Track], stored: &[u8]) -> Self {
        let changed = tracks.iter().map(Track::changed).fold(Window::NEVER, Window::union);
        Self { bytes: stored.len(), checksum: crc32fast::hash(stored), changed }
    }
}

impl Reel {
    pub fn empty(part: u32, from_ms: i64) -> Self {
        Self { part, from_ms, seen: Window::NEVER, strips: [Strip::EMPTY; STRIPS] }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        put_uint(out, self.part.into());
        put_int(out, self.from_ms);
        put_window(out, self.seen);
        for strip in &self.strips {
            put_uint(out, strip.bytes as u64);
            if strip.bytes > 0 {
                out.extend(strip.checksum.to_le_bytes());
                put_window(out, strip.changed);
            }
        }
    }

    fn decode(input: &mut Cursor<'_>) -> Result<Self, DecodeError> {
        let mut reel = Self::empty(input.count(u32::MAX as usize)? as u32, input.int()?);
        reel.seen = window(input)?;
        for strip in &mut reel.strips {
            strip.bytes = input.count(u32::MAX as usize)?;
            if strip.bytes > 0 {
                (strip.checksum, strip.changed) = (u32::from_le_bytes(input.array()?), window(input)?);
            }
        }
        Ok(reel)
    }
}

impl Head {
    /// That of a region in which nothing has been charted.
    pub fn empty(id: TileId) -> Self {
        let (reels, tail) = (vec![Reel::empty(HEAD + 1, i64::MIN)], Reel::empty(HEAD + 2, i64::MIN));
        Self { id, reels, tail, tail_strips: Default::default(), charted: [0; STRIPS] }
    }

    /// Whoever stores it adds the version and the checksum.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        put_uint(&mut out, self.reels.len() as u64);
        self.reels.iter().chain([&self.tail]).for_each(|reel| reel.encode(&mut out));
        self.charted.iter().for_each(|cells| put_uint(&mut out, *cells));
        self.tail_strips.iter().for_each(|strip| put_bytes(&mut out, strip));
        out
    }

    pub fn decode(id: TileId, stored: &[u8]) -> Result<Self, DecodeError> {
        let (mut input, mut head) = (Cursor::new(stored), Self::empty(id));
        let count = input.count(stored.len())?.max(1);
        head.reels = (0..count).map(|_| Reel::decode(&mut input)).collect::<Result<_, _>>()?;
        head.tail = Reel::decode(&mut input)?;
        for cells in &mut head.charted {
            *cells = input.uint()?;
        }
        for strip in &mut head.tail_strips {
            *strip = input.bytes()?.to_vec();
        }
        Ok(head)
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.reels[..]) + self.tail_strips.iter().map(Vec::len).sum::<usize>()
    }

    pub fn facts(&self) -> Facts {
        let mut facts = Facts::NONE;
        for reel in self.reels.iter().chain([&self.tail]) {
            facts.seen = facts.seen.union(reel.seen);
            facts.changed = reel.strips.iter().map(|strip| strip.changed).fold(facts.changed, Window::union);
        }
        let cells = (0..STRIPS * TRACKS).filter(|cell| self.charted[cell / TRACKS] >> (cell % TRACKS) & 1 == 1);
        cells.fold(facts, |facts, cell| facts.with_cell(self.place(cell / TRACKS, cell % TRACKS)))
    }

    /// Where a cell lies among those of its level.
    pub(crate) fn place(&self, strip: usize, slot: usize) -> (i32, i32) {
        let (column, row) = (strip & 1 | strip >> 1 & 2, strip >> 1 & 1 | strip >> 2 & 2);
        (self.id.x * 32 + (column * 8 + slot % 8) as i32, self.id.y * 32 + (row * 8 + slot / 8) as i32)
    }

    pub(crate) fn reel_at(&self, time_ms: i64) -> usize {
        self.reels.partition_point(|reel| reel.from_ms <= time_ms).saturating_sub(1)
    }

    pub(crate) fn is_last(&self, reel: usize) -> bool {
        reel + 1 == self.reels.len()
    }

    /// The time that a reel covers. The last has that of the tail too.
    pub(crate) fn span(&self, reel: usize) -> Window {
        let to_ms = self.reels.get(reel + 1).map_or(i64::MAX, |next| next.from_ms - 1);
        Window { from_ms: self.reels[reel].from_ms, to_ms }
    }

    pub(crate) fn want(&self, reel: usize, strips: u16) -> Wanted {
        let (mut ranges, mut start) = (Vec::<Range<u64>>::new(), 0);
        for (nth, strip) in self.reels[reel].strips.iter().enumerate() {
            let end = start + strip.bytes as u64;
            match ranges.last_mut() {
                _ if strips >> nth & 1 == 0 || start == end => {}
                Some(last) if last.end == start => last.end = end,
                _ => ranges.push(start..end),
            }
            start = end;
        }
        Wanted { part: self.reels[reel].part, ranges, reel, strips, is_for_tail: false }
    }

    /// Checks what was read, and parts it into strips. Those that were not wanted are empty.
    pub(crate) fn strips<'a>(&self, wanted: &Wanted, read: &'a [u8]) -> Result<[&'a [u8]; STRIPS], DecodeError> {
        let (mut input, mut strips) = (Cursor::new(read), [&read[..0]; STRIPS]);
        for nth in each(wanted.strips) {
            let Strip { bytes, checksum, .. } = self.reels[wanted.reel].strips[nth];
            strips[nth] = input.take(bytes)?;
            if crc32fast::hash(strips[nth]) != checksum {
                return Err(DecodeError::damaged("a strip's checksum does not match"));
            }
        }
        Ok(strips)
    }

    /// Those of a reel's `nth` strip, with what the tail adds to them.
    pub(crate) fn tracks(&self, reel: usize, nth: usize, stored: &[u8]) -> Result<Vec<Track>, DecodeError> {
        let mut tracks = strip::decode(stored)?;
        if self.is_last(reel) {
            tracks.iter_mut().zip(strip::decode(&self.tail_strips[nth])?).for_each(|(track, tail)| track.append(&tail));
        }
        Ok(tracks)
    }
}

/// Its length comes first, and is 0 for one without any time.
fn put_window(out: &mut Vec<u8>, Window { from_ms, to_ms }: Window) {
    if from_ms > to_ms {
        return out.push(0);
    }
    put_uint(out, to_ms.abs_diff(from_ms) + 1);
    put_int(out, from_ms);
}

fn window(input: &mut Cursor<'_>) -> Result<Window, DecodeError> {
    let Some(length) = input.uint()?.checked_sub(1) else { return Ok(Window::NEVER) };
    input.int().map(|from_ms| Window { from_ms, to_ms: from_ms.saturating_add_unsigned(length) })
}
