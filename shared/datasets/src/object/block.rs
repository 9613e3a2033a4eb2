//! A block of records. Each field is a column of its own, because like values side by side compress best.

use std::{borrow::Cow, collections::BTreeSet, io, sync::Arc};

use foldhash::HashMap;
use spoor_model::{
    BackfillKey, PlayerId, Tick, Window,
    wire::{Cursor, DecodeError, put_bytes, put_int, put_uint},
};
use zstd::bulk::{Compressor, Decompressor};

use super::index::{Block, Entry, Index, MAX_RECORDS};
use crate::{Area, DatasetRecord, Delivery, Location};

const COLUMNS: usize = 11;
const MAX_COLUMN_BYTES: usize = MAX_RECORDS * (DatasetRecord::MAX_PAYLOAD_BYTES + 2);

/// Things are built on half tiles, which are 2⁷ steps of the grid.
const HALF_TILE_BITS: u32 = 7;

/// Bits of a record's shape, which says what it has.
mod shape {
    pub const TICK: u8 = 1;
    pub const POINT: u8 = 2;
    pub const AREA: u8 = 4;
    /// Some coordinate is not on a half tile.
    pub const FINE: u8 = 8;
    pub const OTHER: u8 = 16;
    /// The other player is the record's own.
    pub const SELF: u8 = 32;
    pub const TWIN: u8 = 64;
    pub const DATED_ON_ARRIVAL: u8 = 128;
}

/// The entries of an object that is being written.
#[derive(Default)]
pub struct Entries<'a> {
    pub list: Vec<Entry>,
    numbers: HashMap<(Option<&'a str>, bool, Option<BackfillKey>), u32>,
}

impl<'a> Entries<'a> {
    /// The number of the entry for one of a record's names, which then covers that record.
    fn note(&mut self, record: &DatasetRecord, player: Option<&'a PlayerId>, is_mention: bool) -> u32 {
        let (backfill, window) = (record.delivery.backfill, Window::at(record.time_ms));
        let number = *self.numbers.entry((player.map(PlayerId::as_str), is_mention, backfill)).or_insert_with(|| {
            self.list.push(Entry { player: player.cloned(), is_mention, backfill, window });
            self.list.len() as u32 - 1
        });
        let entry = &mut self.list[number as usize];
        entry.window = entry.window.union(window);
        number
    }
}

/// The milliseconds that some ticks take at full speed.
fn millis(ticks: i64) -> i64 {
    ticks.wrapping_mul(50) / 3
}

/// Appends a block of 1 to [`MAX_RECORDS`] records, which are in order of time, and describes it.
pub fn encode<'a>(
    records: &[&'a DatasetRecord],
    entries: &mut Entries<'a>,
    compressor: &mut Compressor,
    out: &mut Vec<u8>,
) -> io::Result<Block> {
    let mut columns: [Vec<u8>; COLUMNS] = Default::default();
    let [shapes, players, others, ticks, drifts, xs, ys, areas, twins, choices, payloads] = &mut columns;
    let window = Window { from_ms: records[0].time_ms, to_ms: records[records.len() - 1].time_ms };
    let (mut last_ms, mut last_tick, mut last_points) = (window.from_ms, 0, HashMap::<u32, [i32; 2]>::default());
    let (mut named, mut known_payloads) = (BTreeSet::new(), HashMap::<&[u8], usize>::default());
    for &record in records {
        let mut flags = if record.delivery.is_dated_on_arrival { shape::DATED_ON_ARRIVAL } else { 0 };
        let player = entries.note(record, record.player.as_ref(), false);
        put_uint(players, player.into());
        named.insert(player);
        match &record.other {
            Some(other) if record.player.as_ref().is_some_and(|own| own.as_str() == other.as_str()) => {
                flags |= shape::SELF;
            }
            Some(other) => {
                let mention = entries.note(record, Some(other), true);
                flags |= shape::OTHER;
                put_uint(others, mention.into());
                named.insert(mention);
            }
            None => {}
        }
        if let Some(tick) = record.tick {
            let passed = tick.get() as i64 - last_tick;
            flags |= shape::TICK;
            put_int(ticks, passed);
            (last_tick, last_ms) = (last_tick + passed, last_ms + millis(passed));
        }
        put_int(drifts, record.time_ms - std::mem::replace(&mut last_ms, record.time_ms));
        if let Some(Location { point, area }) = record.location {
            let edges = area.iter().flat_map(|area| &area.0);
            let is_fine = point.iter().chain(edges.clone()).any(|steps| steps.trailing_zeros() < HALF_TILE_BITS);
            let bits = if is_fine { 0 } else { HALF_TILE_BITS };
            let delta = |steps: i32, from: i32| i64::from(steps >> bits) - i64::from(from >> bits);
            let last = last_points.insert(player, point).unwrap_or_default();
            flags |= shape::POINT | (u8::from(is_fine) * shape::FINE) | (u8::from(area.is_some()) * shape::AREA);
            put_int(xs, delta(point[0], last[0]));
            put_int(ys, delta(point[1], last[1]));
            edges.zip(point.iter().cycle()).for_each(|(edge, from)| put_int(areas, delta(*edge, *from)));
        }
        if record.delivery.twin > 0 {
            flags |= shape::TWIN;
            put_uint(twins, record.delivery.twin.into());
        }
        let next = known_payloads.len();
        let choice = *known_payloads.entry(&record.payload).or_insert(next);
        put_uint(choices, choice as u64);
        if choice == next {
            put_bytes(payloads, &record.payload);
        }
        shapes.push(flags);
    }

    let start = out.len();
    for plain in &columns {
        let packed = compressor.compress(plain)?;
        put_uint(out, plain.len() as u64);
        put_bytes(out, if packed.len() < plain.len() { &packed } else { plain });
    }
    Ok(Block {
        range: start as u64..out.len() as u64,
        checksum: crc32fast::hash(&out[start..]),
        records: records.len(),
        window,
        bounds: records.iter().filter_map(|record| Some(record.location?.bounds())).reduce(Area::union),
        entries: named.into_iter().collect(),
    })
}

impl Index {
    /// The records of one of its blocks that are `wanted`, by their entry's number, their time and their location.
    /// The others cost no memory, and little time.
    pub fn decode_block(
        &self,
        block: &Block,
        bytes: &[u8],
        mut wanted: impl FnMut(usize, i64, Option<&Location>) -> bool,
    ) -> Result<Vec<DatasetRecord>, DecodeError> {
        block.check(bytes)?;
        let columns = inflate(bytes)?;
        let [shapes, players, others, ticks, drifts, xs, ys, areas, twins, choices, payloads] =
            &mut columns.each_ref().map(|column| Cursor::new(column));
        let last_entry = self.entries.len().checked_sub(1).ok_or_else(|| DecodeError::damaged("it has no entries"))?;
        let (mut time_ms, mut tick, mut points) = (block.window.from_ms, 0_i64, vec![[0_i32; 2]; self.entries.len()]);
        let (mut records, mut known_payloads) = (Vec::new(), Vec::<(&[u8], Option<Arc<[u8]>>)>::new());
        for _ in 0..block.records {
            let (flags, player) = (shapes.byte()?, players.count(last_entry)?);
            let has = |bit: u8| flags & bit != 0;
            let other = if has(shape::OTHER) { Some(others.count(last_entry)?) } else { None };
            let passed = if has(shape::TICK) { ticks.int()? } else { 0 };
            tick = tick.wrapping_add(passed);
            time_ms = time_ms.wrapping_add(millis(passed)).wrapping_add(drifts.int()?);
            let mut location = None;
            if has(shape::POINT) {
                let bits = if has(shape::FINE) { 0 } else { HALF_TILE_BITS };
                let moved = |column: &mut Cursor, from: i32| {
                    column.int().map(|delta| (i64::from(from >> bits).wrapping_add(delta) << bits) as i32)
                };
                let [x, y] = [moved(xs, points[player][0])?, moved(ys, points[player][1])?];
                points[player] = [x, y];
                let mut area = None;
                if has(shape::AREA) {
                    area = Some(Area([moved(areas, x)?, moved(areas, y)?, moved(areas, x)?, moved(areas, y)?]));
                }
                location = Some(Location { point: [x, y], area });
            }
            let twin = if has(shape::TWIN) { twins.count(u32::MAX as usize)? as u32 } else { 0 };
            let choice = choices.count(known_payloads.len())?;
            if choice == known_payloads.len() {
                known_payloads.push((payloads.bytes()?, None));
            }
            if wanted(player, time_ms, location.as_ref()) {
                let (Entry { player: name, backfill, .. }, (payload, shared)) =
                    (&self.entries[player], &mut known_payloads[choice]);
                let other = other.or(has(shape::SELF).then_some(player));
                records.push(DatasetRecord {
                    time_ms,
                    tick: has(shape::TICK).then(|| Tick::saturating(tick as u64)),
                    location,
                    player: name.clone(),
                    other: other.and_then(|other| self.entries[other].player.clone()),
                    payload: shared.get_or_insert_with(|| Arc::from(*payload)).clone(),
                    delivery: Delivery { backfill: *backfill, twin, is_dated_on_arrival: has(shape::DATED_ON_ARRIVAL) },
                });
            }
        }
        Ok(records)
    }
}

fn inflate(bytes: &[u8]) -> Result<[Cow<'_, [u8]>; COLUMNS], DecodeError> {
    let (mut input, mut columns) = (Cursor::new(bytes), <[Cow<[u8]>; COLUMNS]>::default());
    let mut decompressor = Decompressor::new().map_err(DecodeError::damaged)?;
    for column in &mut columns {
        let (length, stored) = (input.count(MAX_COLUMN_BYTES)?, input.bytes()?);
        *column = if stored.len() == length {
            stored.into()
        } else {
            decompressor.decompress(stored, length).map_err(DecodeError::damaged)?.into()
        };
    }
    Ok(columns)
}
