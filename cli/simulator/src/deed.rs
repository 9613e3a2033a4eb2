//! What a simulated player builds and removes in the course of honest work.

use std::ops::RangeInclusive;

use rand::{RngExt, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

use crate::route::Spot;

/// Something that a player did to some things of one kind.
#[derive(Debug, Clone, PartialEq)]
pub struct Deed {
    pub action: &'static str,
    pub target: &'static str,
    pub count: u32,
    /// The middle of them.
    pub place: Spot,
    /// Tiles east and south that they cover.
    pub size: Spot,
    pub owner: Option<String>,
    pub remote: bool,
}

/// Each thing, how many of it are handled at a time, and the tiles that one of them takes up in a row.
const THINGS: [(&str, RangeInclusive<u32>, Spot); 10] = [
    ("transport-belt", 3..=20, [1.0, 1.0]),
    ("fast-transport-belt", 3..=20, [1.0, 1.0]),
    ("underground-belt", 2..=2, [2.0, 1.0]),
    ("inserter", 1..=6, [3.0, 1.0]),
    ("fast-inserter", 1..=6, [3.0, 1.0]),
    ("assembling-machine-2", 1..=4, [3.0, 3.0]),
    ("steel-furnace", 1..=6, [2.0, 2.0]),
    ("medium-electric-pole", 1..=3, [7.0, 1.0]),
    ("pipe", 2..=12, [1.0, 1.0]),
    ("steel-chest", 1..=2, [1.0, 1.0]),
];

/// Now and then, what `player` does on stopping at `place`. Players build more than they remove, and what they remove is
/// their own, or else a piece or two of one of `everyone`'s.
pub fn tinker(
    player: &str,
    everyone: &[String],
    place: Spot,
    remote: bool,
    rng: &mut Xoshiro256PlusPlus,
) -> Option<Deed> {
    let (target, counts, [width, height]) = THINGS.choose(rng)?.clone();
    let count = rng.random_range(counts);
    let removal = if remote { "deconstructed" } else { "mined" };
    let (action, count, owner) = match rng.random_range(0..100) {
        0..18 => ("built", count, None),
        18..25 => (removal, count, Some(player.to_owned())),
        25 => (removal, count.min(2), everyone.choose(rng).cloned()),
        _ => return None,
    };
    let length = width * f64::from(count);
    let size = if rng.random() { [length, height] } else { [height, length] };
    // Things stand on whole tiles.
    let place = [0, 1].map(|axis| (place[axis] - size[axis] / 2.0).round() + size[axis] / 2.0);
    Some(Deed { action, target, count, place, size, owner, remote })
}

impl Deed {
    /// Left, top, right and bottom. One thing alone has no area.
    pub fn area(&self) -> Option<[f64; 4]> {
        let ([x, y], [east, south]) = (self.place, self.size.map(|tiles| tiles / 2.0));
        (self.count > 1).then_some([x - east, y - south, x + east, y + south])
    }
}
