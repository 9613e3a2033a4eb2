//! Whatever is added, erased and folded, in whatever order, a sheet shows what replaying its chunks would.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use spoor_model::Window;
use spoor_terrain::{Changes, Chunk, Circle, Inflater, Layer, Limits, MAX_LEVEL, TileId, encode_blocked};

use super::{
    tests::{Inline, atlases, chunk, head, place, read, still},
    *,
};

type Place = (i32, i32);

/// Neighbours at every level, and on both sides of the origin.
const PLACES: [Place; 9] = [(0, 0), (1, 0), (7, 7), (9, 0), (20, 30), (33, 1), (-1, -1), (300, 2), (70_000, 9)];

/// Times are from 100 to 159.
const TIMES: std::ops::Range<i64> = 100..160;

/// Design 1 adds one pixel to design 0, and design 2 a square. Design 3 is noise.
fn color(design: u8, pixel: usize) -> u16 {
    match (design, pixel % 32, pixel / 32) {
        (1, 5, 5) => 0xffff,
        (2, 3..17, 8..30) => 0xf81f,
        (3, ..) => (pixel * 40_503) as u16,
        (_, x, _) => (x / 16 * 0x1234) as u16,
    }
}

/// A mask blocks every third pixel, from the one with its number on.
fn is_blocked(mask: u8, pixel: usize) -> bool {
    pixel % 3 == usize::from(mask)
}

/// A design, and a mask if there is one.
type Look = (u8, Option<u8>);

#[derive(Default)]
struct Replay {
    /// For each place, what was sent at each time, and what that stands for as a first state.
    events: BTreeMap<Place, BTreeMap<i64, (Look, Option<Look>)>>,
}

impl Replay {
    fn add(&mut self, place: Place, time_ms: i64, (design, mask): Look) {
        let events = self.events.entry(place).or_default();
        events.range_mut(time_ms + 1..).for_each(|(_, (_, first))| *first = None);
        let (look, _) = events.entry(time_ms).or_default();
        *look = (design, mask.or(look.1));
    }

    fn erase(&mut self, window: Window) {
        self.events.values_mut().for_each(|events| events.retain(|ms, _| !window.overlaps(Window::at(*ms))));
    }

    fn fold(&mut self, before_ms: i64) {
        let looks = self.at(before_ms - 1);
        for (place, events) in &mut self.events {
            let later = events.split_off(&before_ms);
            let last = events.pop_last().map(|(time_ms, _)| (time_ms, (looks[place], Some(looks[place]))));
            *events = last.into_iter().chain(later).collect();
        }
    }

    fn at(&self, time_ms: i64) -> BTreeMap<Place, Look> {
        let look = |events: &BTreeMap<i64, (Look, Option<Look>)>| {
            let sent = events.range(..=time_ms).map(|(_, (look, _))| *look);
            sent.reduce(|(_, known), (design, mask)| (design, mask.or(known))).or_else(|| events.values().next()?.1)
        };
        self.events.iter().filter_map(|(place, events)| Some((*place, look(events)?))).collect()
    }

    /// The designs of the chunks in a tile.
    fn designs(&self, id: TileId, time_ms: i64) -> Vec<(Place, u8)> {
        let within =
            self.at(time_ms).into_iter().filter(|((x, y), _)| TileId::of_chunk(*x, *y).at_level(id.level) == id);
        within.map(|(place, (design, _))| (place, design)).collect()
    }
}

type Pixels = Vec<(Place, u16)>;

/// Each design at the levels up to 5, where it is one pixel.
static PYRAMIDS: LazyLock<[Vec<Pixels>; 4]> = LazyLock::new(|| {
    [0, 1, 2, 3].map(|design| {
        let finest = Vec::from_iter((0..1024).map(|at| ((at % 32, at / 32), color(design, at as usize))));
        std::iter::successors(Some(finest), |finer| Some(halved(finer))).take(6).collect()
    })
});

fn halved(pixels: &Pixels) -> Pixels {
    let mut sums = BTreeMap::<_, [u16; 4]>::new();
    for ((x, y), color) in pixels {
        let sum = sums.entry((x >> 1, y >> 1)).or_default();
        *sum = [sum[0] + (color >> 11), sum[1] + (color >> 5 & 63), sum[2] + (color & 31), sum[3] + 1];
    }
    let means = sums.into_iter().map(|(at, sum)| (at, sum.map(|channel| (channel + sum[3] / 2) / sum[3])));
    means.map(|(at, [red, green, blue, _])| (at, red << 11 | green << 5 | blue)).collect()
}

/// The charted pixels that some chunks give at a level.
fn drawn(designs: &[(Place, u8)], level: u8) -> Pixels {
    let (mut pixels, known) = (Vec::new(), level.min(5));
    for ((x, y), design) in designs {
        let (own, side) = (&PYRAMIDS[usize::from(*design)][usize::from(known)], 32 >> known);
        pixels.extend(own.iter().map(|((east, south), color)| ((x * side + east, y * side + south), *color)));
    }
    (known..level).fold(pixels, |finer, _| halved(&finer))
}

async fn check(atlases: &Atlases, sheet: &Sheet, replay: &Replay, random: &mut StdRng) -> Result<(), String> {
    let index = atlases.read_index(sheet).await.unwrap().unwrap();
    for _ in 0..6 {
        let (x, y) = *PLACES.choose(random).unwrap();
        let level = if random.random() { random.random_range(0..6) } else { random.random_range(0..=MAX_LEVEL) };
        let (id, time_ms) =
            (TileId::of_chunk(x, y).at_level(level), random.random_range(TIMES.start - 5..TIMES.end + 5));
        let (shown, expected) =
            (still(atlases, sheet, &index, id, time_ms).await, drawn(&replay.designs(id, time_ms), level));
        let rgba = shown.tile.rgba();
        let is_shown = |((x, y), color): &(Place, u16)| {
            let [red, green, blue, alpha] = rgba.as_chunks().0[((y & 255) * 256 + (x & 255)) as usize];
            alpha == 255 && spoor_terrain::rgb565([red, green, blue]) == *color
        };
        let count: u32 = shown.tile.charted().iter().map(|bits| bits.count_ones()).sum();
        if count as usize != expected.len() || !expected.iter().all(is_shown) {
            return Err(format!("{id:?} at {time_ms}"));
        }
        let differs = |edge_ms| drawn(&replay.designs(id, edge_ms), level) != expected;
        let edges = [shown.holds.from_ms, shown.holds.to_ms];
        if !shown.holds.overlaps(Window::at(time_ms)) || edges.into_iter().any(differs) {
            return Err(format!("{id:?} at {time_ms} does not hold for {:?}", shown.holds));
        }
    }
    for time_ms in [random.random_range(TIMES), i64::MAX] {
        for ((x, y), (_, mask)) in replay.at(time_ms).into_iter().filter(|(place, _)| PLACES[..4].contains(place)) {
            let tile = still(atlases, sheet, &index, TileId::of_chunk(x, y), time_ms).await.tile;
            let first = tile.blocked()[((y & 7) * 32 * 32 + (x & 7) * 4) as usize];
            if (0..8).any(|pixel| (first & 128 >> pixel != 0) != mask.is_some_and(|mask| is_blocked(mask, pixel))) {
                return Err(format!("{x}, {y} lacks mask {mask:?} at {time_ms}"));
            }
        }
    }
    if sheet.chunks != replay.at(i64::MAX).len() as u64 {
        return Err(format!("it counts {} chunks", sheet.chunks));
    }

    // The circle holds all of the first two places, and nothing of the others.
    let (circle, id) = (Circle { x: 32.0, y: 16.0, radius: 40.0 }, TileId::of_chunk(0, 0).region());
    let (head, mut changes) = (head(atlases, sheet, &index, id).await, Changes::new(circle));
    for wanted in head.wanted_within(&[Window::ALL], Some(circle)) {
        changes.add(&head, &wanted, &read(atlases, sheet, &index, id, &wanted).await, &[Window::ALL]).unwrap();
    }
    let differing = |time_ms: i64, place: &Place| {
        let (old, new) = (replay.at(time_ms - 1).get(place)?.0, replay.at(time_ms).get(place)?.0);
        Some((0..1024).filter(|pixel| old != new && color(old, *pixel) != color(new, *pixel)).count() as u64)
    };
    let times = BTreeSet::from_iter(PLACES[..2].iter().filter_map(|it| replay.events.get(it)).flat_map(BTreeMap::keys));
    let expected = times.into_iter().flat_map(|ms| PLACES[..2].iter().filter_map(|place| differing(*ms, place)));
    let counted: u64 = changes.rows(9).into_iter().map(|(_, tiles)| tiles).sum();
    if counted == expected.sum::<u64>() { Ok(()) } else { Err(format!("it counts {counted} changed tiles")) }
}

async fn play(seed: u64, designs: &[Chunk], masks: &[Vec<u8>]) {
    let sent = |(x, y): Place, time_ms, (design, mask): Look| {
        let blocked = mask.map(|mask| masks[usize::from(mask)].clone());
        Chunk { x, y, time_ms, blocked, ..designs[usize::from(design)].clone() }
    };
    let (atlases, mut random, mut replay) = (atlases(), StdRng::seed_from_u64(seed), Replay::default());
    let limits = Limits {
        reel_weight: *[6, 500, 3000, 700_000].choose(&mut random).unwrap(),
        tail_bytes: *[0, 400, 9000].choose(&mut random).unwrap(),
    };
    let (mut sheet, places) = (None, &PLACES[..random.random_range(2..=PLACES.len())]);
    for round in 1..=10 {
        let mut editor = Editor::open(&atlases, &Inline, sheet.take(), (Target::Store(round), 1)).await.unwrap();
        editor.limits = limits;
        if random.random_ratio(1, 4) {
            let from_ms = random.random_range(TIMES);
            let window = Window { from_ms, to_ms: from_ms + random.random_range(0..25) };
            editor.erase(&[window]).await.unwrap();
            replay.erase(window);
        }
        // Every third seed sends most of its chunks on time.
        let on_time = TIMES.start + 6 * (round as i64 - 1)..TIMES.start + 6 * round as i64;
        let mut chunks = Vec::new();
        for _ in 0..random.random_range(0..12) {
            let times = if seed.is_multiple_of(3) && random.random_ratio(9, 10) { on_time.clone() } else { TIMES };
            let (place, time_ms) = (*places.choose(&mut random).unwrap(), random.random_range(times));
            let look = (random.random_range(0..4), [None, None, Some(0), Some(0), Some(1)][random.random_range(0..5)]);
            chunks.push(sent(place, time_ms, look));
            replay.add(place, time_ms, look);
        }
        editor.add(chunks).await.unwrap();
        if random.random_ratio(1, 6) {
            // Retention passes over a region in which nothing has changed before its limit, so each gets such a change.
            let before_ms = random.random_range(TIMES);
            for (time_ms, look) in [(98, (1, None)), (99, (0, None))] {
                editor.add(places.iter().map(|place| sent(*place, time_ms, look)).collect()).await.unwrap();
                places.iter().for_each(|place| replay.add(*place, time_ms, look));
            }
            editor.fold(before_ms, before_ms).await.unwrap();
            replay.fold(before_ms);
        }
        sheet = editor.finish(place(None)).await.unwrap().sheet.map(Arc::new);
        match &sheet {
            Some(sheet) => {
                assert_eq!(check(&atlases, sheet, &replay, &mut random).await, Ok(()), "seed {seed}, round {round}")
            }
            None => assert!(replay.at(i64::MAX).is_empty(), "seed {seed}, round {round}"),
        }
    }
}

#[tokio::test]
async fn any_tile_at_any_time_is_a_replay_of_the_chunks() {
    let designs = [0, 1, 2, 3].map(|design| chunk(0, 0, 0, |pixel| color(design, pixel)));
    let masks = [0, 1].map(|mask| encode_blocked(&std::array::from_fn(|pixel| is_blocked(mask, pixel))));
    let masks = masks.map(|text| Inflater::default().check(Layer::Blocked, &text).unwrap());
    let seeds = std::env::var("SPOOR_SEEDS").unwrap_or("0..24".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        play(seed, &designs, &masks).await;
    }
}
