//! The figures that decide where sessions and legs end and how closely a path is kept.

use spoor_model::Point;

/// The settings of tracking. The defaults are the ones that the documentation promises.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rules {
    /// Every sample lies within this many tiles of the stored path.
    pub epsilon: f64,
    /// A moving player's wall time is recovered within this.
    pub clock_tolerance_ms: i64,
    /// A session ends after this long without a sample.
    pub timeout_ms: i64,
    /// A session ends when wall time runs backwards by more than this. Smaller steps are clamped.
    pub clock_step_ms: i64,
    /// Anything faster, in tiles per game second, is a jump and starts a new leg.
    pub jump_speed: f64,
    /// A longer gap, on either clock, starts a new leg if it ends somewhere else.
    pub gap_ms: i64,
    /// Whether every sample is kept, even those of a standing player.
    pub keep_all: bool,
}

impl Rules {
    /// The smallest ε that the stored grid can hold. The game itself moves in steps of 1/256 tile.
    pub const MIN_EPSILON: f64 = 0.001;
    /// The largest ε that is within two steps of its grid, which is how a reader of stored data bounds it.
    pub const MAX_EPSILON: f64 = 2.0;

    /// The rules of a verbatim backfill: nothing is simplified, no clock is clamped, and a gap is a minute.
    #[must_use]
    pub fn verbatim(self) -> Self {
        Self { keep_all: true, clock_step_ms: 0, timeout_ms: 60_000, gap_ms: 60_000, ..self }
    }

    /// The coarsest grid whose spacing is no more than ε. Rounding to it moves a point by at most 0.71 ε.
    pub fn grid(&self) -> Grid {
        Grid((-self.epsilon.clamp(Self::MIN_EPSILON, 1.0).log2().floor()) as u8)
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            epsilon: 0.15,
            clock_tolerance_ms: 250,
            timeout_ms: 60_000,
            clock_step_ms: 2_000,
            jump_speed: 250.0,
            gap_ms: 15_000,
            keep_all: false,
        }
    }
}

/// The spacing of stored coordinates: a tile, halved some number of times.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grid(u8);

impl Grid {
    /// 1/1024 tile. A point on any other grid is on this one too.
    pub const FINEST: Self = Self(10);

    /// `None` if that is finer than [`Grid::FINEST`].
    pub fn new(halvings: u8) -> Option<Self> {
        (halvings <= Self::FINEST.0).then_some(Self(halvings))
    }

    pub fn halvings(self) -> u8 {
        self.0
    }

    /// The nearest grid line to a coordinate, counted from the origin.
    pub fn steps(self, tiles: f64) -> i64 {
        // This is `round`, which on plain x86-64 is a call into the C library.
        let steps = tiles * f64::from(1_u32 << self.0);
        let whole = steps as i64;
        whole.saturating_add(((steps - whole as f64) * 2.0) as i64)
    }

    /// The coordinate of a grid line.
    pub fn tiles(self, steps: i64) -> f64 {
        steps as f64 / f64::from(1_u32 << self.0)
    }

    /// The point as it will be stored.
    pub fn snap(self, point: Point) -> Point {
        Point { x: self.tiles(self.steps(point.x)), y: self.tiles(self.steps(point.y)), ..point }
    }
}
