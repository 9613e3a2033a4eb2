//! Where the buildings and the ore of a planet are.

use std::ops::Range;

use rand::{RngExt, rngs::Xoshiro256PlusPlus};

use super::{
    area::{Area, Tile, middle},
    patterns::{self, Pattern},
};
use crate::{
    factory::{BASE, BLOCK, Factory, Site},
    route::{Spot, distance},
};

const AISLES: i32 = BLOCK as i32;
/// Tiles from a site's last aisle to its edge. Players stray up to ten.
const VERGE: i32 = 14;
/// An array of the solar field is added this often during live play.
const BUILDING_MS: i64 = 10_000;
/// A factory with a past grows in this many steps, of which the first are over when that past begins.
const STAGES: i64 = 100;
const FIRST_STAGES: i64 = 10;

/// An area that is filled with a pattern.
#[derive(Debug)]
pub struct Building {
    pub area: Area,
    pattern: Pattern,
    /// Whether the pattern's rows run north to south.
    turned: bool,
    /// When it is there, in milliseconds since live play began.
    pub stands: Range<i64>,
}

impl Building {
    /// The letter of a tile in its area.
    pub fn letter(&self, [x, y]: Tile) -> u8 {
        let (east, south) = ((x - self.area.x.start) as usize, (y - self.area.y.start) as usize);
        let (column, row) = if self.turned { (south, east) } else { (east, south) };
        let row = self.pattern[row % self.pattern.len()].as_bytes();
        row[column % row.len()]
    }
}

/// A patch of one of the planet's four ores.
#[derive(Debug)]
pub struct Patch {
    pub middle: Spot,
    pub radius: f64,
    pub ore: usize,
}

/// Coordinates from a station: along its track, and across it.
#[derive(Clone, Copy)]
struct Frame {
    origin: Tile,
    turned: bool,
    /// 1 or −1, which mirrors the layout in the track.
    side: i32,
}

impl Frame {
    const MAP: Self = Self { origin: [0, 0], turned: false, side: 1 };

    fn area(self, along: Range<i32>, across: Range<i32>) -> Area {
        let across = if self.side > 0 { across } else { -across.end..-across.start };
        let (x, y) = if self.turned { (across, along) } else { (along, across) };
        let [east, south] = self.origin;
        Area { x: x.start + east..x.end + east, y: y.start + south..y.end + south }
    }

    fn building(self, along: Range<i32>, across: Range<i32>, pattern: Pattern) -> Building {
        Building { area: self.area(along, across), pattern, turned: self.turned, stands: i64::MIN..i64::MAX }
    }
}

/// All that stands or lies on a planet, apart from its tracks and roads.
#[derive(Debug, Default)]
pub struct Plan {
    /// Later ones cover earlier ones.
    pub buildings: Vec<Building>,
    pub patches: Vec<Patch>,
    /// Where there must be neither water nor trees.
    pub grounds: Vec<Area>,
}

impl Plan {
    /// The base and the outposts. The home planet has a solar field too.
    pub fn new(planet: usize, factory: &Factory, rng: &mut Xoshiro256PlusPlus) -> Self {
        let mut plan = Self::default();
        for site in &factory.sites {
            let corner = |sign: f64| [0, 1].map(|axis| site.station[axis] + sign * BLOCK * f64::from(site.reach[axis]));
            plan.grounds.push(Area::around([corner(-1.0), corner(1.0)], f64::from(VERGE)));
        }
        let reach = factory.sites[BASE].reach;
        for side in [-1, 1] {
            plan.add_half_base(Frame { side, ..Frame::MAP }, reach, rng);
        }
        for (ore, outpost) in factory.sites.iter().enumerate().skip(BASE + 1) {
            plan.add_outpost(outpost, ore % 4, rng);
        }
        if planet == 0 {
            plan.add_solar_field([reach[0] * AISLES + 2 * VERGE, -reach[1] * AISLES - VERGE]);
        }
        plan
    }

    /// Has the factory grow from its middle outwards, over the `past_ms` before live play.
    pub fn spread(&mut self, past_ms: i64) {
        let is_old = |building: &&mut Building| building.stands.start < 0 && building.pattern != patterns::NEST;
        let mut old = Vec::from_iter(self.buildings.iter_mut().filter(is_old));
        old.sort_by_key(|building| building.area.distance([0.0; 2]) as i64);
        let count = old.len() as i64;
        for (rank, building) in (0..).zip(old) {
            building.stands.start = (rank * STAGES / count - STAGES) * past_ms / (STAGES - FIRST_STAGES);
        }
    }

    /// Has what lies wholly within an area built at a time, or else removed.
    pub fn rework(&mut self, area: &Area, time_ms: i64, is_built: bool) {
        for Building { stands, .. } in self.buildings.iter_mut().filter(|building| area.contains(&building.area)) {
            *if is_built { &mut stands.start } else { &mut stands.end } = time_ms;
        }
    }

    fn build(&mut self, frame: Frame, along: Range<i32>, across: Range<i32>, pattern: Pattern) {
        self.buildings.push(frame.building(along, across, pattern));
    }

    /// Like `build`, with the pattern's rows running across the track.
    fn build_across(&mut self, frame: Frame, along: Range<i32>, across: Range<i32>, pattern: Pattern) {
        self.buildings.push(Building { turned: !frame.turned, ..frame.building(along, across, pattern) });
    }

    /// One side of the main line: a bus of belts, columns of machines that draw from it, a wall, and two mines.
    fn add_half_base(&mut self, frame: Frame, [columns, rows]: [i32; 2], rng: &mut Xoshiro256PlusPlus) {
        let (width, depth) = (columns * AISLES, rows * AISLES);
        self.build(frame, -width - 2..width + 2, 0..AISLES + 2, patterns::CONCRETE);
        for column in -columns..columns {
            let west = column * AISLES;
            let mut pattern = match columns - column {
                1 | 2 if frame.side > 0 => patterns::REFINERIES,
                1 | 2 => patterns::LABS,
                _ if column < -columns / 2 => patterns::SMELTERS,
                _ => patterns::ASSEMBLERS[rng.random_range(0..patterns::ASSEMBLERS.len())],
            };
            let last_row = rows - rng.random_range(1..=rows / 2 + 1);
            self.build(frame, west..west + AISLES + 1, AISLES..(last_row + 1) * AISLES + 1, patterns::CONCRETE);
            self.build_across(frame, west + 2..west + 3, 12..(last_row + 1) * AISLES - 2, patterns::BELTS);
            for row in 1..=last_row {
                let period = pattern.len() as i32;
                let length = (if row == last_row { rng.random_range(12..=21) } else { 21 }) / period * period;
                self.build(frame, west + 2..west + 23, row * AISLES + 2..row * AISLES + 2 + length, pattern);
                if patterns::ASSEMBLERS.contains(&pattern) && rng.random_bool(0.4) {
                    pattern = patterns::ASSEMBLERS[rng.random_range(0..patterns::ASSEMBLERS.len())];
                }
            }
        }
        self.build(frame, -width + 2..width - AISLES, 12..16, patterns::BELTS);
        self.build(frame, -width + 2..width / 3, 18..22, patterns::BELTS);

        let (end, back) = (width + VERGE, depth + VERGE);
        self.build(frame, -end..end, back - 2..back, patterns::WALL);
        self.build(frame, -end + 4..end - 4, back - 6..back - 4, patterns::TURRETS);
        for (wall, turrets) in [(-end, -end + 4), (end - 2, end - 6)] {
            self.build(frame, wall..wall + 2, 0..back, patterns::WALL);
            self.build_across(frame, turrets..turrets + 2, 14..back - 8, patterns::TURRETS);
        }

        // Iron and copper lie by the smelters, and coal and stone behind the wall.
        let ore = usize::from(frame.side > 0);
        let (along, across) = (-end - rng.random_range(36..46), depth + rng.random_range(-8..16));
        self.add_mine(frame, [along, across], rng.random_range(26..32), ore);
        self.build_across(frame, along..along + 2, depth - 2 * AISLES..across, patterns::BELTS);
        self.build(frame, along..-width + 2, depth - 2 * AISLES..depth - 2 * AISLES + 2, patterns::BELTS);
        let (along, across) = (rng.random_range(-1..=1) * AISLES, back + rng.random_range(28..36));
        self.add_mine(frame, [along, across], rng.random_range(19..24), 2 + ore);
        self.build_across(frame, along..along + 2, 22..across, patterns::BELTS);
    }

    /// A platform on the side that has no road, and a mine behind it. Some smelt their ore across the road.
    fn add_outpost(&mut self, site: &Site, ore: usize, rng: &mut Xoshiro256PlusPlus) {
        let [[x, y], next] = [site.station, site.departures[0].points[1]];
        let turned = (next[1] - y).abs() > (next[0] - x).abs();
        let side = if turned { (next[1] - y).signum() } else { (x - next[0]).signum() };
        let frame = Frame { origin: [x as i32, y as i32], turned, side: side as i32 };
        let radius = rng.random_range(24..38);
        self.build(frame, -24..24, -10..9, patterns::CONCRETE);
        self.build(frame, -21..21, 3..6, patterns::PLATFORM);
        self.add_mine(frame, [0, radius + 14], radius, ore);
        self.build_across(frame, -1..1, 6..radius * 3 / 2 + 14, patterns::BELTS);
        if ore < 2 {
            self.build(frame, -24..24, -38..-10, patterns::CONCRETE);
            self.build(frame, -21..20, -35..-14, patterns::SMELTERS);
            self.build(frame, -21..20, -14..-12, patterns::BELTS);
            self.grounds.push(frame.area(-24..24, -38..0));
        }
    }

    /// A patch with rows of miners, which leave its rim free.
    fn add_mine(&mut self, frame: Frame, [along, across]: Tile, radius: i32, ore: usize) {
        let spot = frame.area(along..along + 1, across..across + 1);
        let middle = middle([spot.x.start, spot.y.start]);
        self.patches.push(Patch { middle, radius: f64::from(radius), ore });
        self.grounds.push(Area::around([middle; 2], f64::from(radius) * 0.8));
        let mined = radius * 3 / 4;
        for row in (-mined + 4..mined - 4).step_by(patterns::MINERS.len()) {
            let half = (mined * mined - row * row).isqrt() / 5 * 5;
            self.build(frame, along - half + 1..along + half, across + row - 3..across + row + 4, patterns::MINERS);
        }
    }

    /// A field that spreads north and east from its corner, and is not finished yet.
    fn add_solar_field(&mut self, [west, south]: Tile) {
        let (size, [columns, rows]) = (patterns::SOLAR_ARRAY.len() as i32, [12, 10]);
        // A gap after every second array leaves room to walk.
        let offset = |index: i32| index * size + index / 2 * 2;
        let mut cells = Vec::from_iter((0..rows).flat_map(|row| (0..columns).map(move |column| [column, row])));
        cells.sort_by_key(|[column, row]| (*column.max(&(row * columns / rows)), *row));
        let mut added_ms = 0;
        for (index, [column, row]) in cells.into_iter().enumerate() {
            let (x, y) = (west + offset(column), south - offset(row));
            let mut array = Frame::MAP.building(x..x + size, y - size..y, patterns::SOLAR_ARRAY);
            if self.patches.iter().all(|patch| array.area.distance(patch.middle) > patch.radius) {
                if index >= 64 {
                    added_ms += BUILDING_MS;
                    array.stands.start = added_ms;
                }
                self.buildings.push(array);
            }
        }
        self.grounds.push(Area { x: west..west + offset(columns), y: south - offset(rows)..south });
    }

    /// Ore that nobody mines yet, unless there is some nearby.
    pub fn add_wild_patch(&mut self, middle: Spot, rng: &mut Xoshiro256PlusPlus) {
        if self.patches.iter().all(|patch| distance(patch.middle, middle) > 120.0) {
            self.patches.push(Patch { middle, radius: rng.random_range(14.0..32.0), ore: rng.random_range(0..4) });
        }
    }

    /// A few nests of biters.
    pub fn add_nests(&mut self, middle: Spot, rng: &mut Xoshiro256PlusPlus) {
        for _ in 0..rng.random_range(3..9) {
            let [x, y] = middle.map(|tiles| tiles as i32 + rng.random_range(-16..16));
            self.build(Frame::MAP, x..x + 5, y..y + 4, patterns::NEST);
        }
    }
}
