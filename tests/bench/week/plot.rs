//! One chunk of the factory, and the jobs that players and their robots do in it.

use std::{array, ops::Range};

use rand::{
    RngExt,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

use super::land::{self, ORES, WATERS, color};

const MACHINES: [u16; 4] = [color(0, 96, 145), color(0, 128, 192), color(41, 125, 173), color(8, 77, 123)];
const BELTS: [u16; 2] = [color(204, 161, 71), color(168, 128, 48)];
const INSERTER: u16 = color(16, 85, 115);
const POLE: u16 = color(0, 158, 163);
const PIPE: u16 = color(69, 130, 165);
const PANEL: u16 = color(31, 33, 36);
const ACCUMULATOR: u16 = color(122, 122, 122);
const RAIL: u16 = color(140, 140, 140);
const PAVINGS: [u16; 3] = [color(86, 82, 74), color(63, 61, 59), color(49, 48, 45)];

/// A rectangle of tiles in one colour. What lies outside the chunk is left out.
#[derive(Clone, Copy, PartialEq)]
pub struct Thing {
    corner: [i32; 2],
    size: [i32; 2],
    color: u16,
}

pub enum Step {
    /// Does nothing if water or another thing is in the way.
    Build(Thing),
    Remove(Thing),
    /// Also fills in water.
    Pave(Thing),
    /// A tree is felled, or ore runs out.
    Bare(usize),
}

pub struct Plot {
    pub x: i32,
    pub y: i32,
    /// RGB565, row by row.
    pub colors: [u16; 1024],
    /// A bit for each tile, highest first.
    pub blocked: [u8; 128],
    /// What shows when a thing is removed.
    floor: [u16; 1024],
    occupied: [bool; 1024],
    things: Vec<Thing>,
}

impl Thing {
    fn tiles(self) -> impl Iterator<Item = usize> {
        let [columns, rows] = [0, 1].map(|axis| self.span(axis));
        rows.flat_map(move |y| columns.clone().map(move |x| (y * 32 + x) as usize))
    }

    fn span(self, axis: usize) -> Range<i32> {
        self.corner[axis].max(0)..(self.corner[axis] + self.size[axis]).min(32)
    }

    fn touches(self, other: Self) -> bool {
        (0..2).all(|axis| self.span(axis).start < other.span(axis).end && other.span(axis).start < self.span(axis).end)
    }

    fn turned(self) -> Self {
        Self { corner: [self.corner[1], self.corner[0]], size: [self.size[1], self.size[0]], ..self }
    }
}

fn square(x: i32, y: i32, side: i32, color: u16) -> Thing {
    Thing { corner: [x, y], size: [side; 2], color }
}

fn any(colors: &[u16], random: &mut StdRng) -> u16 {
    *colors.choose(random).expect("a colour")
}

impl Plot {
    pub fn new(x: i32, y: i32) -> Self {
        let spots: [_; 1024] = array::from_fn(|tile| land::spot(x * 32 + tile as i32 % 32, y * 32 + tile as i32 / 32));
        let (colors, floor) = (spots.each_ref().map(|spot| spot.shown), spots.each_ref().map(|spot| spot.ground));
        let mut plot = Self { x, y, colors, blocked: [0; 128], floor, occupied: [false; 1024], things: Vec::new() };
        (0..1024).for_each(|tile| plot.show(tile, colors[tile], WATERS.contains(&floor[tile])));
        plot
    }

    pub fn take(&mut self, step: &Step) {
        match *step {
            Step::Build(thing) => {
                let is_free = |tile: usize| !self.occupied[tile] && !WATERS.contains(&self.floor[tile]);
                if thing.tiles().next().is_some() && thing.tiles().all(is_free) {
                    self.things.push(thing);
                    for tile in thing.tiles() {
                        self.occupied[tile] = true;
                        self.show(tile, thing.color, thing.color != RAIL);
                    }
                }
            }
            Step::Remove(thing) => {
                let Some(place) = self.things.iter().position(|known| *known == thing) else { return };
                self.things.remove(place);
                for tile in thing.tiles() {
                    self.occupied[tile] = false;
                    self.show(tile, self.floor[tile], false);
                }
            }
            Step::Pave(paving) => paving.tiles().for_each(|tile| {
                self.floor[tile] = paving.color;
                self.take(&Step::Bare(tile));
            }),
            Step::Bare(tile) if !self.occupied[tile] => self.show(tile, self.floor[tile], false),
            Step::Bare(_) => {}
        }
    }

    fn show(&mut self, tile: usize, color: u16, is_blocked: bool) {
        let bit = 128 >> (tile % 8);
        self.colors[tile] = color;
        self.blocked[tile / 8] = self.blocked[tile / 8] & !bit | if is_blocked { bit } else { 0 };
    }

    /// The steps of some job, in order. Robots work in no order that shows.
    pub fn job(&self, random: &mut StdRng) -> Vec<Step> {
        let size = [(); 2].map(|()| random.random_range(8..=32));
        let area = Thing { corner: size.map(|side| random.random_range(-4..=36 - side)), size, color: 0 };
        let (by_robots, is_turned) = (random.random_bool(0.6), random.random_bool(0.5));
        let standing = self.things.iter().copied().filter(|thing| thing.touches(area));
        let wild = area.tiles().filter(|tile| !self.occupied[*tile] && self.colors[*tile] != self.floor[*tile]);
        let (ore, trees): (Vec<_>, Vec<_>) = wild.partition(|tile| ORES.contains(&self.colors[*tile]));
        let mut clearing = Vec::from_iter(standing.clone().map(Step::Remove).chain(trees.into_iter().map(Step::Bare)));
        let build = |things: Vec<Thing>| {
            Vec::from_iter(things.into_iter().map(|thing| Step::Build(if is_turned { thing.turned() } else { thing })))
        };
        let site = if is_turned { area.turned() } else { area };
        let mut steps = match random.random_range(0..100) {
            0..25 => build(machines(site, random)),
            25..30 => build(solar(site)),
            30..38 => return build(rails(random)),
            38..68 => return build(line(random)),
            68..76 => return paving(area, any(&PAVINGS, random)),
            76..86 => {
                let better = any(&MACHINES, random);
                let swap = |old: Thing| [Step::Remove(old), Step::Build(Thing { color: better, ..old })];
                return standing.filter(|thing| MACHINES.contains(&thing.color)).flat_map(swap).collect();
            }
            86..93 => std::mem::take(&mut clearing),
            _ => {
                clearing.clear();
                ore.into_iter().filter(|_| random.random_bool(0.3)).map(Step::Bare).collect()
            }
        };
        if by_robots {
            clearing.shuffle(random);
            steps.shuffle(random);
        }
        clearing.into_iter().chain(steps).collect()
    }
}

/// Rows of machines between belts, with their inserters and poles.
fn machines(Thing { corner: [left, top], size: [width, height], .. }: Thing, random: &mut StdRng) -> Vec<Thing> {
    let (side, gap) = ([2, 3, 3, 3, 5][random.random_range(0..5)], random.random_range(0..=2));
    let (machine, belt, lanes) = (any(&MACHINES, random), any(&BELTS, random), random.random_range(1..=3));
    let (arm, mut things) = (random.random_range(0..side), Vec::new());
    for y in (top..top + height - side).step_by((lanes + side + 2) as usize) {
        for lane in 0..lanes {
            things.extend((left..left + width).map(|x| square(x, y + lane, 1, belt)));
        }
        for (nth, x) in (left..=left + width - side).step_by((side + gap) as usize).enumerate() {
            things.push(square(x, y + lanes + 1, side, machine));
            things.extend([0, side + 1].map(|down| square(x + arm, y + lanes + down, 1, INSERTER)));
            things.extend((nth % 2 == 0).then(|| square(x + (arm + 1) % side, y + lanes, 1, POLE)));
        }
    }
    things
}

fn solar(Thing { corner: [left, top], size: [width, height], .. }: Thing) -> Vec<Thing> {
    let mut things = Vec::new();
    for y in (top..top + height).step_by(8) {
        things.extend((left..left + width).step_by(3).flat_map(|x| [0, 3].map(|down| square(x, y + down, 3, PANEL))));
        things.extend((left..left + width).step_by(2).map(|x| square(x, y + 6, 2, ACCUMULATOR)));
    }
    things
}

/// A track across the chunk, straight or diagonal.
fn rails(random: &mut StdRng) -> Vec<Thing> {
    let (y, slope) = (2 * random.random_range(0..16), [0, 0, 0, 1, -1][random.random_range(0..5)]);
    (0..32).step_by(2).map(|x| square(x, y + slope * x, 2, RAIL)).collect()
}

/// A belt or a pipe that is laid by hand, round a few corners.
fn line(random: &mut StdRng) -> Vec<Thing> {
    let color = if random.random_bool(0.25) { PIPE } else { any(&BELTS, random) };
    let (mut place, mut things) = ([(); 2].map(|()| random.random_range(0..32)), Vec::new());
    for leg in 0..random.random_range(1..=4) {
        let forwards = if random.random_bool(0.5) { 1 } else { -1 };
        for _ in 0..random.random_range(2..20) {
            place[leg % 2] += forwards;
            things.push(square(place[0], place[1], 1, color));
        }
    }
    things
}

/// With a brush of three tiles by three.
fn paving(Thing { corner: [left, top], size: [width, height], .. }: Thing, color: u16) -> Vec<Step> {
    let row = |y| (left..left + width).step_by(3).map(move |x| Step::Pave(square(x, y, 3, color)));
    (top..top + height).step_by(3).flat_map(row).collect()
}
