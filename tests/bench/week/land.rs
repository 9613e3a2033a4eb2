//! The land before anything is built on it: lakes, grounds with ragged borders, forests and ore.

/// RGB565.
pub const fn color(red: u16, green: u16, blue: u16) -> u16 {
    red >> 3 << 11 | green >> 2 << 5 | blue >> 3
}

/// From the driest to the wettest.
const GROUNDS: [u16; 8] = [
    color(138, 103, 58),
    color(128, 93, 52),
    color(115, 83, 47),
    color(103, 72, 43),
    color(91, 63, 38),
    color(80, 72, 32),
    color(66, 66, 24),
    color(53, 52, 16),
];
pub const WATERS: [u16; 2] = [color(51, 83, 95), color(38, 64, 73)];
pub const ORES: [u16; 4] = [color(104, 132, 146), color(203, 97, 53), color(8, 8, 8), color(174, 154, 107)];

/// One of the game's tiles.
pub struct Spot {
    /// What shows once the trees and the ore are gone.
    pub ground: u16,
    pub shown: u16,
}

pub fn spot(x: i32, y: i32) -> Spot {
    let ragged = noise(x, y, 2, 1) * 0.03 + noise(x, y, 4, 2) * 0.08;
    let height = noise(x, y, 9, 3) * 0.6 + noise(x, y, 7, 4) * 0.3 + ragged;
    if height < 0.3 {
        let water = WATERS[usize::from(height < 0.26)];
        return Spot { ground: water, shown: water };
    }
    let moisture = noise(x, y, 8, 5) * 0.6 + noise(x, y, 5, 6) * 0.2 + ragged * 2.0;
    let ground = GROUNDS[((moisture * 12.0 - 2.0) as usize).min(GROUNDS.len() - 1)];
    let forest = ((noise(x, y, 7, 7) + moisture - 1.05) * 1.5).clamp(0.004, 0.45);
    let shown = if noise(x, y, 6, 8) + ragged > 0.95 && hash(x, y, 9) < 0.85 {
        ORES[(hash(x >> 8, y >> 8, 10) * 4.0) as usize]
    } else if hash(x, y, 11) < forest {
        // The map draws a tree as a shade over its ground.
        (ground >> 1 & 0x7bef) + color(8, 24, 0)
    } else {
        ground
    };
    Spot { ground, shown }
}

/// From 0 to 1, with features of 2^`size` tiles.
pub fn noise(x: i32, y: i32, size: u32, seed: u32) -> f32 {
    let [east, south] = [x, y].map(|at| (at & ((1 << size) - 1)) as f32 / (1 << size) as f32);
    let (x, y) = (x >> size, y >> size);
    let row = |y| hash(x, y, seed) * (1.0 - east) + hash(x + 1, y, seed) * east;
    row(y) * (1.0 - south) + row(y + 1) * south
}

/// From 0 to just under 1.
fn hash(x: i32, y: i32, seed: u32) -> f32 {
    let mixed = (x as u32).wrapping_mul(0x9e37_79b1) ^ (y as u32).wrapping_mul(0x85eb_ca6b) ^ seed << 24;
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x2c1b_3c6d);
    ((mixed ^ mixed >> 13).wrapping_mul(0x297a_2d39) >> 8) as f32 / (1 << 24) as f32
}
