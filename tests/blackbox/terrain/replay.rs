//! What terrain should show, worked out from all of its chunks by brute force.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use spoor_tests::terrain::{dated, painted};

type Place = (i32, i32);

/// Colours by their place, which is in pixels of some level.
pub type Pixels = BTreeMap<Place, u16>;

/// A chunk of instance 7. Those with the same `design` have the same colours.
#[derive(Debug, Clone, Copy)]
pub struct Drawn {
    pub place: Place,
    pub time_ms: i64,
    pub design: i32,
}

/// In the order of their acceptance.
pub struct Replay(pub Vec<Drawn>);

impl Drawn {
    /// Stripes, and on them a square whose place and colour depend on the design.
    fn color(self, x: i32, y: i32) -> u16 {
        let square = 3 * self.design..3 * self.design + 11;
        if square.contains(&x) && square.contains(&y) { 0x39e7 * self.design as u16 } else { (x * 2049 + y / 4) as u16 }
    }

    pub fn event(self) -> Value {
        dated(painted("7", self.place.0, self.place.1, |x, y| self.color(x, y)), self.time_ms)
    }

    fn pixels(self) -> impl Iterator<Item = (Place, u16)> {
        let (left, top) = (self.place.0 * 32, self.place.1 * 32);
        (0..1024).map(move |tile| ((left + tile % 32, top + tile / 32), self.color(tile % 32, tile / 32)))
    }
}

impl Replay {
    pub fn moments(&self) -> BTreeSet<i64> {
        self.0.iter().map(|drawn| drawn.time_ms).collect()
    }

    /// The chunk that each place shows.
    pub fn at(&self, time_ms: i64) -> BTreeMap<Place, Drawn> {
        let mut begun = Vec::from_iter(self.0.iter().filter(|drawn| drawn.time_ms <= time_ms));
        begun.sort_by_key(|drawn| drawn.time_ms);
        begun.into_iter().fold(BTreeMap::new(), |mut shown, drawn| {
            shown.insert(drawn.place, *drawn);
            shown
        })
    }

    /// What is charted of a tile, by the place within it.
    pub fn tile(&self, z: u32, (x, y): Place, time_ms: i64) -> Pixels {
        let is_inside = |drawn: &Drawn| (drawn.place.0 >> (3 + z), drawn.place.1 >> (3 + z)) == (x, y);
        let finest = self.at(time_ms).into_values().filter(is_inside).flat_map(Drawn::pixels).collect();
        let pixels = (0..z).fold(finest, |finer, _| shrunk(&finer));
        pixels.into_iter().map(|((x, y), color)| ((x & 255, y & 255), color)).collect()
    }

    /// Each moment at which tiles with their middle in a circle changed colour, and how many did.
    pub fn changes(&self, [x, y, radius]: [f64; 3]) -> Vec<(i64, u64)> {
        let is_inside = |(east, south): Place| (f64::from(east) + 0.5 - x).hypot(f64::from(south) + 0.5 - y) <= radius;
        let count = |time_ms: i64| {
            let after = self.at(time_ms);
            let pairs = self.at(time_ms - 1).into_values().map(|old| (old, after[&old.place]));
            let pixels =
                pairs.filter(|(old, new)| old.design != new.design).flat_map(|(a, b)| a.pixels().zip(b.pixels()));
            (time_ms, pixels.filter(|(old, new)| old != new && is_inside(old.0)).count() as u64)
        };
        self.moments().into_iter().map(count).filter(|(_, tiles)| *tiles > 0).collect()
    }
}

/// Each pixel is the mean of those of its four that are charted, with halves rounded up.
fn shrunk(finer: &Pixels) -> Pixels {
    let mut fours = BTreeMap::<_, Vec<u16>>::new();
    finer.iter().for_each(|((x, y), color)| fours.entry((x >> 1, y >> 1)).or_default().push(*color));
    let mean = |colors: &[u16], (shift, mask): (u16, u16)| {
        let count = colors.len() as u16;
        ((colors.iter().map(|color| color >> shift & mask).sum::<u16>() + count / 2) / count) << shift
    };
    let color = |colors: &[u16]| [(11, 31), (5, 63), (0, 31)].into_iter().map(|channel| mean(colors, channel)).sum();
    fours.into_iter().map(|(place, colors)| (place, color(&colors))).collect()
}
