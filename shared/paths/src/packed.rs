//! Points in memory at about four bytes each in place of 32. They come back bit for bit, and are never stored like this.

use std::{ops::Range, sync::Arc};

use spoor_model::{
    Point, Tick,
    wire::{Cursor, put_int},
};

/// The game's coordinates are multiples of 1/256 tile. Any others are kept as floats.
const SUBTILES: f64 = 256.0;

/// Bits of a point's first byte.
const CLOCKS: u8 = 1;
const FLOATS: u8 = 2;
const STARTS_LEG: u8 = 4;

/// Finding one point unpacks up to this many.
const CHUNK_POINTS: usize = 64;

/// What shared bytes take besides themselves: their counts, and the allocator's header and rounding.
pub const ALLOCATION_BYTES: usize = 32;

/// Expects each point to be one more step like the last, and writes only how it differs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Coder {
    time_ms: i64,
    tick: i64,
    ticks: i64,
    place: [i64; 2],
    step: [i64; 2],
    has_begun: bool,
}

impl Coder {
    #[inline]
    pub fn put(&mut self, out: &mut Vec<u8>, point: &Point, starts_leg: bool) {
        let place = [(point.x * SUBTILES) as i64, (point.y * SUBTILES) as i64];
        let is_exact = (tiles(place[0]).to_bits(), tiles(place[1]).to_bits()) == (point.x.to_bits(), point.y.to_bits());
        let ticks = point.tick.get() as i64 - self.tick;
        let drift = point.time_ms - self.time_ms - millis(ticks);
        let has_clocks = (ticks, drift) != (self.ticks, 0);
        out.push(
            (u8::from(has_clocks) * CLOCKS) | (u8::from(!is_exact) * FLOATS) | (u8::from(starts_leg) * STARTS_LEG),
        );
        if has_clocks {
            put_int(out, ticks - self.ticks);
            put_int(out, drift);
        }
        if is_exact {
            put_int(out, place[0] - self.place[0] - self.step[0]);
            put_int(out, place[1] - self.place[1] - self.step[1]);
        } else {
            out.extend_from_slice(&point.x.to_le_bytes());
            out.extend_from_slice(&point.y.to_le_bytes());
        }
        self.advance(ticks, drift, if is_exact { place } else { self.place });
    }

    #[inline(always)]
    fn take(&mut self, input: &mut Cursor) -> Option<(Point, bool)> {
        let flags = *input.rest().first()?;
        input.byte().ok()?;
        let (ticks, drift) =
            if flags & CLOCKS == 0 { (self.ticks, 0) } else { (self.ticks + input.int().ok()?, input.int().ok()?) };
        let mut place = self.place;
        let (x, y) = if flags & FLOATS == 0 {
            place = [place[0] + self.step[0] + input.int().ok()?, place[1] + self.step[1] + input.int().ok()?];
            (tiles(place[0]), tiles(place[1]))
        } else {
            (f64::from_le_bytes(input.array().ok()?), f64::from_le_bytes(input.array().ok()?))
        };
        self.advance(ticks, drift, place);
        Some((Point { time_ms: self.time_ms, tick: Tick::saturating(self.tick as u64), x, y }, flags & STARTS_LEG != 0))
    }

    #[inline]
    fn advance(&mut self, ticks: i64, drift: i64, place: [i64; 2]) {
        // The way from the origin to the first point says nothing of the next step.
        if self.has_begun {
            (self.ticks, self.step) = (ticks, [place[0] - self.place[0], place[1] - self.place[1]]);
        }
        (self.tick, self.time_ms) = (self.tick + ticks, self.time_ms + millis(ticks) + drift);
        (self.place, self.has_begun) = (place, true);
    }
}

fn tiles(subtiles: i64) -> f64 {
    subtiles as f64 / SUBTILES
}

fn millis(ticks: i64) -> i64 {
    ticks * 50 / 3
}

/// What one new [`Coder`] has written: each point, and whether it starts a leg.
pub fn unpack(bytes: &[u8]) -> impl Iterator<Item = (Point, bool)> {
    let (mut coder, mut input) = (Coder::default(), Cursor::new(bytes));
    std::iter::from_fn(move || coder.take(&mut input))
}

/// A list of points in order of time. A clone shares all but the latest few.
#[derive(Debug, Clone, Default)]
pub struct Samples {
    full: Arc<Vec<Chunk>>,
    full_bytes: usize,
    open: Vec<u8>,
    coder: Coder,
    /// It is packed when the next one comes, so a list of one takes no room.
    last: Option<Point>,
    len: usize,
}

#[derive(Debug, Clone)]
struct Chunk {
    last_ms: i64,
    bytes: Arc<[u8]>,
}

impl Samples {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn first(&self) -> Option<Point> {
        self.since_chunk(0).next()
    }

    pub fn last(&self) -> Option<&Point> {
        self.last.as_ref()
    }

    pub fn heap_bytes(&self) -> usize {
        self.full_bytes + self.open.capacity()
    }

    #[inline]
    pub fn push(&mut self, point: Point) {
        if let Some(before) = self.last.replace(point) {
            if self.len == 1 {
                self.open.reserve(CHUNK_POINTS);
            }
            self.coder.put(&mut self.open, &before, false);
            if self.len.is_multiple_of(CHUNK_POINTS) {
                self.close_chunk(before.time_ms);
            }
        }
        self.len += 1;
    }

    /// The points at these indexes.
    pub fn get(&self, range: Range<usize>) -> Vec<Point> {
        let mut points = Vec::with_capacity(range.len());
        let mut index = range.start - range.start % CHUNK_POINTS;
        // Every sample comes through here, and plain loops keep the coder in registers.
        for bytes in self.chunks_since(index / CHUNK_POINTS) {
            let (mut coder, mut input) = (Coder::default(), Cursor::new(bytes));
            while let Some((point, _)) = coder.take(&mut input) {
                if index >= range.end {
                    return points;
                }
                if index >= range.start {
                    points.push(point);
                }
                index += 1;
            }
        }
        points.extend(self.last.filter(|_| range.contains(&index)));
        points
    }

    /// How many points are from before a wall time.
    pub fn count_before(&self, time_ms: i64) -> usize {
        if self.last.is_none_or(|last| last.time_ms < time_ms) {
            return self.len;
        }
        let chunk = self.full.partition_point(|chunk| chunk.last_ms < time_ms);
        chunk * CHUNK_POINTS + self.since_chunk(chunk).take_while(|point| point.time_ms < time_ms).count()
    }

    fn since_chunk(&self, chunk: usize) -> impl Iterator<Item = Point> {
        self.chunks_since(chunk).flat_map(unpack).map(|(point, _)| point).chain(self.last)
    }

    fn chunks_since(&self, chunk: usize) -> impl Iterator<Item = &[u8]> {
        self.full.iter().skip(chunk).map(|chunk| &*chunk.bytes).chain([&*self.open])
    }

    #[cold]
    fn close_chunk(&mut self, last_ms: i64) {
        // The list of chunks may be half empty.
        self.full_bytes += self.open.len() + ALLOCATION_BYTES + 2 * size_of::<Chunk>();
        Arc::make_mut(&mut self.full).push(Chunk { last_ms, bytes: self.open[..].into() });
        self.open.clear();
        self.coder = Coder::default();
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn packed_points_are_found_and_come_back_bit_for_bit(
            steps in prop::collection::vec((0..3_i64, 0..3_u64, coordinate(), coordinate()), 0..200),
            first_tick in prop_oneof![Just(0), Just(Tick::MAX.get() - 1000)],
        ) {
            let (mut samples, mut points) = (Samples::default(), Vec::new());
            let (mut time_ms, mut tick) = (1_790_000_000_000, first_tick);
            for (millis, ticks, x, y) in steps {
                (time_ms, tick) = (time_ms + millis * 250, tick + ticks * 15);
                points.push(Point { time_ms, tick: Tick::saturating(tick), x, y });
                samples.push(points[points.len() - 1]);
            }
            let bits = |points: &[Point]| Vec::from_iter(points.iter().map(|p| (p.time_ms, p.tick, p.x.to_bits(), p.y.to_bits())));
            for (index, point) in points.iter().enumerate() {
                let range = index..points.len().min(index + 70);
                prop_assert_eq!(bits(&samples.get(range.clone())), bits(&points[range]));
                for time_ms in [point.time_ms, point.time_ms + 1] {
                    prop_assert_eq!(samples.count_before(time_ms), points.partition_point(|p| p.time_ms < time_ms));
                }
            }
        }
    }

    fn coordinate() -> impl Strategy<Value = f64> {
        prop_oneof![4 => any::<i32>().prop_map(|it| tiles(it.into())), 1 => -8e6..8e6, 1 => Just(-0.0)]
    }
}
