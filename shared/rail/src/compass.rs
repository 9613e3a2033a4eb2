//! Directions, the three ways to go on, and the end of a rail. North is towards smaller `y`, as in the game.

use std::{fmt, str::FromStr};

const NAMES: [&str; 16] =
    ["n", "nne", "ne", "ene", "e", "ese", "se", "sse", "s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Direction(u8);

impl Direction {
    /// So many sixteenths of a turn clockwise from north.
    pub const fn new(sixteenths: u8) -> Self {
        Self(sixteenths % 16)
    }

    /// Every direction, clockwise from north.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..16).map(Self)
    }

    /// The inverse of [`Self::new`].
    pub fn sixteenths(self) -> u8 {
        self.0
    }

    pub fn opposite(self) -> Self {
        Self::new(self.0 + 8)
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[usize::from(self.0)])
    }
}

impl FromStr for Direction {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |direction: &Self| NAMES[usize::from(direction.0)].eq_ignore_ascii_case(text.trim());
        Self::all().find(named).ok_or_else(|| format!("a direction must be one of {}", NAMES.join(", ")))
    }
}

/// How a line goes on from a rail's end, as its driver sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Move {
    /// In the same direction.
    Straight,
    /// Anticlockwise.
    Left,
    /// Clockwise.
    Right,
}

impl Move {
    pub const ALL: [Self; 3] = [Self::Straight, Self::Left, Self::Right];

    /// `S`, `L` or `R`.
    pub fn letter(self) -> char {
        ['S', 'L', 'R'][self as usize]
    }

    pub(crate) fn between(from: Direction, to: Direction) -> Self {
        match (to.0 + 16 - from.0) % 16 {
            0 => Self::Straight,
            1..8 => Self::Right,
            _ => Self::Left,
        }
    }

    /// The same piece, driven the other way.
    pub(crate) fn reversed(self) -> Self {
        [Self::Straight, Self::Right, Self::Left][self as usize]
    }
}

/// Where one rail joins the next, and the direction of travel there. This is the search's node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RailEnd {
    /// In tiles. Rails join on the corners of tiles.
    pub x: i32,
    /// In tiles.
    pub y: i32,
    /// The way that a train moves.
    pub direction: Direction,
}

impl RailEnd {
    /// The same place, driven the other way.
    pub fn reversed(self) -> Self {
        Self { direction: self.direction.opposite(), ..self }
    }

    /// The rail grid repeats every two tiles, so ends of one class go on in the same ways. There are 64.
    pub(crate) fn class(self) -> usize {
        usize::from(self.direction.0) << 2 | ((self.x & 1) << 1 | self.y & 1) as usize
    }
}

impl fmt::Display for RailEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{}", self.x, self.y, self.direction)
    }
}

impl FromStr for RailEnd {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, ',');
        let mut read = || {
            let (x, y) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            Some(Self { x, y, direction: parts.next()?.parse().ok()? })
        };
        read().ok_or("must be two whole numbers and a direction, as in 1,-20,n")
    }
}
