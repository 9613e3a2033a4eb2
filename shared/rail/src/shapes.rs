//! The rails of each version of the game, as data. A new shape is a new row.
//!
//! A row draws its shape once, with the entity at (0, 0). `Geometry` turns it, mirrors it and drives it both ways.

use crate::{Direction, RailEnd, footprint::Hitbox};

/// One version's rails.
#[derive(Debug)]
pub struct Table {
    pub name: &'static str,
    /// The game version that its blueprints claim, as major and minor.
    pub game: [u16; 2],
    /// The directions in a full turn, as its blueprints count them.
    pub directions: u8,
    pub shapes: &'static [Shape],
}

#[derive(Debug)]
pub struct Shape {
    pub entity: &'static str,
    /// The entity's direction as drawn, in sixteenths. That of its mirror image, if it needs one, is two more.
    pub facing: u8,
    /// The remainders of the entity's coordinates by 2, where the game lets it be built.
    pub grid: [i32; 2],
    pub ends: [RailEnd; 2],
    pub length: f64,
    pub items: u32,
    pub hitboxes: &'static [Hitbox],
}

const N: u8 = 0;
const NE: u8 = 2;
const NW: u8 = 14;
const NNW: u8 = 15;

const fn end(x: i32, y: i32, direction: u8) -> RailEnd {
    RailEnd { x, y, direction: Direction::new(direction) }
}

const STRAIGHT: Shape = Shape {
    entity: "straight-rail",
    facing: 0,
    grid: [1, 1],
    ends: [end(0, 1, N), end(0, -1, N)],
    length: 2.0,
    items: 1,
    hitboxes: &[Hitbox { centre: [0.0, 0.0], half: [0.7, 0.99], degrees: 0.0 }],
};

pub const MODERN: Table = Table {
    name: "2.0",
    game: [2, 0],
    directions: 16,
    shapes: &[
        STRAIGHT,
        Shape {
            entity: "straight-rail",
            facing: 2,
            grid: [0, 0],
            ends: [end(-1, 1, NE), end(1, -1, NE)],
            length: 2.0 * std::f64::consts::SQRT_2,
            items: 1,
            hitboxes: &[Hitbox { centre: [0.0, 0.0], half: [0.7, 1.348], degrees: 45.0 }],
        },
        Shape {
            entity: "half-diagonal-rail",
            facing: 0,
            grid: [1, 1],
            ends: [end(1, 2, NNW), end(-1, -2, NNW)],
            length: 4.472_135_955,
            items: 2,
            hitboxes: &[Hitbox { centre: [0.0, 0.0], half: [0.75, 1.9], degrees: -26.565 }],
        },
        Shape {
            entity: "curved-rail-a",
            facing: 0,
            grid: [1, 0],
            ends: [end(0, 2, N), end(-1, -3, NNW)],
            length: 5.132_284_556,
            items: 3,
            hitboxes: &[Hitbox { centre: [-0.348, -0.527], half: [0.7, 2.516], degrees: -11.31 }],
        },
        Shape {
            entity: "curved-rail-b",
            facing: 0,
            grid: [1, 1],
            ends: [end(1, 2, NNW), end(-2, -2, NW)],
            length: 5.077_891_568,
            items: 3,
            hitboxes: &[Hitbox { centre: [-0.445, -0.066], half: [0.7, 2.441], degrees: -36.675 }],
        },
    ],
};

pub const LEGACY: Table = Table {
    name: "legacy",
    game: [1, 1],
    directions: 8,
    shapes: &[
        STRAIGHT,
        Shape {
            entity: "straight-rail",
            facing: 2,
            grid: [1, 1],
            ends: [end(1, 0, NW), end(0, -1, NW)],
            length: std::f64::consts::SQRT_2,
            items: 1,
            hitboxes: &[Hitbox { centre: [0.5, -0.5], half: [0.7, 0.7], degrees: -45.0 }],
        },
        Shape {
            entity: "curved-rail",
            facing: 0,
            grid: [0, 0],
            ends: [end(1, 4, N), end(-2, -3, NW)],
            length: 7.842_081_225,
            items: 4,
            hitboxes: &[
                Hitbox { centre: [1.0, 2.85], half: [0.75, 1.075], degrees: 0.0 },
                Hitbox { centre: [-0.375, -0.718], half: [0.7, 2.725], degrees: -35.0 },
            ],
        },
    ],
};
