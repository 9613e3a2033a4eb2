//! A simulated planet as the game's map view shows it. Any chunk can be painted by itself, and always comes out the
//! same. Times are milliseconds since live play began.

mod area;
mod land;
mod palette;
mod patterns;
mod plan;

use std::collections::{BTreeSet, HashSet};

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

#[cfg(test)]
pub use self::palette::PALETTES;
use self::{
    area::{Area, Tile, middle},
    land::{HORIZON, Land, Soil, speckle},
    palette::{Color, Palette},
    plan::Plan,
};
use super::{
    factory::Factory,
    route::{Spot, distance, distance_to_line},
};

/// Tiles along a chunk's side.
const SIDE: i32 = 32;
const TILES: usize = (SIDE * SIDE) as usize;
/// Tiles between the places where the soil is worked out.
const SOIL_STEP: i32 = 4;
/// A chunk whose middle is this near to where players go is charted.
const SIGHT: f64 = 84.0;

/// Chunks east and south.
pub type ChunkPlace = [i32; 2];
type Line = [Spot; 2];

/// A chunk's tiles, row by row.
pub struct Picture {
    pub colors: [Color; TILES],
    /// Water and buildings.
    pub blocked: [bool; TILES],
}

fn index([x, y]: Tile) -> usize {
    ((y & (SIDE - 1)) * SIDE + (x & (SIDE - 1))) as usize
}

fn area_of([x, y]: ChunkPlace) -> Area {
    Area { x: x * SIDE..(x + 1) * SIDE, y: y * SIDE..(y + 1) * SIDE }
}

/// The chunks that can be reached from one, side by side, through those that pass a test.
fn spread(from: ChunkPlace, is_open: impl Fn(ChunkPlace) -> bool) -> HashSet<ChunkPlace> {
    let (mut reached, mut frontier) = (HashSet::new(), vec![from]);
    while let Some(chunk @ [x, y]) = frontier.pop() {
        if !reached.contains(&chunk) && is_open(chunk) {
            reached.insert(chunk);
            frontier.extend([[x - 1, y], [x + 1, y], [x, y - 1], [x, y + 1]]);
        }
    }
    reached
}

/// Where players go.
struct Haunts {
    rails: Vec<Line>,
    roads: Vec<Line>,
    grounds: Vec<Area>,
}

impl Haunts {
    /// Those that matter within an area.
    fn near(&self, area: &Area) -> Self {
        let margin = HORIZON as i32;
        let Area { x, y } = area;
        let wider = Area { x: x.start - margin..x.end + margin, y: y.start - margin..y.end + margin };
        let lines =
            |all: &[Line]| all.iter().filter(|line| Area::around(**line, 0.0).overlaps(&wider)).copied().collect();
        let grounds = self.grounds.iter().filter(|ground| ground.overlaps(&wider)).cloned().collect();
        Self { rails: lines(&self.rails), roads: lines(&self.roads), grounds }
    }

    /// Tiles to the nearest, up to the horizon.
    fn clearance(&self, place: Spot) -> f64 {
        let lines = self.rails.iter().chain(&self.roads).map(|line| distance_to_line(place, *line));
        lines.chain(self.grounds.iter().map(|ground| ground.distance(place))).fold(HORIZON, f64::min)
    }
}

/// One planet.
pub struct Terrain {
    palette: &'static Palette,
    land: Land,
    plan: Plan,
    haunts: Haunts,
    /// Tiles from the base to the furthest track, east or west and north or south.
    extent: Spot,
    /// How much of that has been explored in every direction.
    explored: f64,
    /// How long it has been explored and built on before live play.
    past_ms: i64,
}

impl Terrain {
    /// The land around a factory.
    pub fn new(planet: usize, factory: &Factory) -> Self {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(factory.seed);
        let palette = &palette::PALETTES[planet];
        let land = Land::new(factory.lakes.clone(), palette.sea_level, rng);
        let mut plan = Plan::new(planet, factory, rng);
        let mut haunts = Haunts { rails: Vec::new(), roads: Vec::new(), grounds: plan.grounds.clone() };
        for track in factory.sites.iter().flat_map(|site| &site.departures) {
            haunts.rails.extend(track.points.windows(2).map(|pair| [pair[0], pair[1]]));
            haunts.roads.extend(track.road().windows(2).map(|pair| [pair[0], pair[1]]));
        }
        let extent = [0, 1].map(|axis| haunts.rails.iter().map(|[from, _]| from[axis].abs()).fold(0.0, f64::max));

        for attempt in 0..if planet == 0 { 100 } else { 30 } {
            let place = extent.map(|tiles| tiles * rng.random_range(-1.3..1.3));
            let clearance = haunts.clearance(place);
            if clearance < HORIZON / 2.0 || land.soil(place, clearance).depth > -40.0 {
                continue;
            }
            let is_remote = place[0].abs() > extent[0] || place[1].abs() > extent[1];
            if planet == 0 && is_remote && clearance == HORIZON && attempt % 3 > 0 {
                plan.add_nests(place, rng);
            } else {
                plan.add_wild_patch(place, rng);
            }
        }
        Self { palette, land, plan, haunts, extent, explored: if planet == 0 { 1.22 } else { 0.8 }, past_ms: 0 }
    }

    /// Has it explored and its factory built over so long before live play.
    pub fn give_past(&mut self, past_ms: i64) {
        self.past_ms = past_ms;
        self.plan.spread(past_ms);
    }

    /// Has what lies wholly between two corners built at a time, or else removed.
    pub fn rework(&mut self, corners: [Spot; 2], time_ms: i64, is_built: bool) {
        self.plan.rework(&Area::around(corners, 0.0), time_ms, is_built);
    }

    /// The chunks that have been charted, from the base outwards.
    pub fn charted(&self) -> Vec<ChunkPlace> {
        // Spreading from the base leaves no islands, and taking all that the outside does not reach leaves no holes.
        let explored = spread([0, 0], |chunk| self.is_charted(chunk));
        let edge = explored.iter().flatten().fold(0, |edge, coordinate| coordinate.abs().max(edge)) + 1;
        let outside = spread([edge; 2], |chunk @ [x, y]| x.abs().max(y.abs()) <= edge && !explored.contains(&chunk));
        let all = (-edge..=edge).flat_map(|y| (-edge..=edge).map(move |x| [x, y]));
        let mut charted = Vec::from_iter(all.filter(|chunk| !outside.contains(chunk)));
        charted.sort_by_key(|[x, y]| x * x + y * y);
        charted
    }

    fn is_charted(&self, chunk: ChunkPlace) -> bool {
        self.remoteness(chunk) < 1.0
    }

    /// 0 in sight of where players go. Elsewhere it rises from the base, to 1 at the edge of what has been explored.
    fn remoteness(&self, chunk: ChunkPlace) -> f64 {
        let place = chunk.map(|chunks| f64::from(chunks * SIDE + SIDE / 2));
        if self.haunts.near(&area_of(chunk)).clearance(place) < SIGHT {
            return 0.0;
        }
        let outwards = [0, 1].map(|axis| (place[axis] / self.extent[axis]).abs().powi(3)).iter().sum::<f64>().cbrt();
        outwards / (self.explored * (1.0 + 0.2 * self.land.raggedness(place)))
    }

    /// When a chunk is charted, and then each time that it changes.
    pub fn moments(&self, chunk: ChunkPlace) -> Vec<i64> {
        let charted_ms = ((self.remoteness(chunk).min(1.0).powi(3) * 0.9 - 1.0) * self.past_ms as f64) as i64;
        let buildings = self.plan.buildings.iter().filter(|building| building.area.overlaps(&area_of(chunk)));
        let changes = buildings.flat_map(|building| [building.stands.start, building.stands.end]);
        let later = changes.filter(|time_ms| (charted_ms..i64::MAX).contains(time_ms));
        BTreeSet::from_iter(later.chain([charted_ms])).into_iter().collect()
    }

    /// A chunk as it is at a time.
    pub fn paint(&self, chunk: ChunkPlace, time_ms: i64) -> Picture {
        let area = area_of(chunk);
        let haunts = self.haunts.near(&area);
        let soils = self.soils(&area, &haunts);
        let mut picture = Picture { colors: [[0; 3]; TILES], blocked: [false; TILES] };
        for (tile, soil) in area.shared_with(&area).zip(&soils) {
            picture.colors[index(tile)] = soil.color(tile, self.palette);
            picture.blocked[index(tile)] = soil.is_water();
        }

        for patch in &self.plan.patches {
            for tile in Area::around([patch.middle; 2], patch.radius * 1.4).shared_with(&area) {
                let soil = &soils[index(tile)];
                let richness = 1.0 + 0.35 * soil.roughness - distance(middle(tile), patch.middle) / patch.radius;
                if !soil.is_water() && speckle(tile) < (richness * 6.0).min(0.85) {
                    picture.colors[index(tile)] = self.palette.ores[patch.ore];
                }
            }
        }

        // Nothing is built on a way. Belts pass under it, and walls have a gate.
        let mut is_way = [false; TILES];
        let ways = [
            (&haunts.roads, 2.0, palette::ROAD),
            (&haunts.rails, 2.2, palette::BALLAST),
            (&haunts.rails, 1.1, palette::RAIL),
        ];
        for (lines, half_width, color) in ways {
            for line in lines {
                for tile in Area::around(*line, half_width).shared_with(&area) {
                    if distance_to_line(middle(tile), *line) < half_width {
                        (picture.colors[index(tile)], is_way[index(tile)]) = (color, true);
                    }
                }
            }
        }

        let buildings = self.plan.buildings.iter().filter(|building| building.stands.contains(&time_ms));
        for building in buildings.filter(|building| building.area.overlaps(&area)) {
            for tile in building.area.shared_with(&area) {
                let (letter, index) = (building.letter(tile), index(tile));
                if let Some(color) = palette::built(letter).filter(|_| !is_way[index] && !soils[index].is_water()) {
                    (picture.colors[index], picture.blocked[index]) = (color, letter != b'.');
                }
            }
        }
        picture
    }

    /// The soil of each tile of a chunk, row by row.
    fn soils(&self, area: &Area, haunts: &Haunts) -> Vec<Soil> {
        let row_at = |y: i32| {
            let places = (area.x.start..=area.x.end).step_by(SOIL_STEP as usize).map(|x| middle([x, y]));
            Vec::from_iter(places.map(|place| self.land.soil(place, haunts.clearance(place))))
        };
        let rows = Vec::from_iter((area.y.start..=area.y.end).step_by(SOIL_STEP as usize).map(row_at));
        let shares = Vec::from_iter((0..SOIL_STEP).map(|step| f64::from(step) / f64::from(SOIL_STEP)));
        let mut soils = Vec::with_capacity(TILES);
        for pair in rows.windows(2) {
            for &down in &shares {
                let row = Vec::from_iter(pair[0].iter().zip(&pair[1]).map(|(above, below)| above.towards(below, down)));
                for pair in row.windows(2) {
                    soils.extend(shares.iter().map(|&across| pair[0].towards(&pair[1], across)));
                }
            }
        }
        soils
    }
}
