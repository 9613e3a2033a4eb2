//! The figures that decide where sessions and legs end and how closely a path is kept.

/// The settings of tracking. The defaults are the ones that the documentation promises.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rules {
    /// Every sample lies within this many tiles of the stored path. At least [`Rules::MIN_EPSILON`].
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
}

impl Rules {
    /// The smallest ε that the stored grid can hold. The game itself moves in steps of 1/256 tile.
    pub const MIN_EPSILON: f64 = 0.001;

    /// The spacing of stored coordinates: the largest power of two, up to a tile, that is no more than ε.
    /// Rounding then moves a point by at most 0.71 ε.
    pub fn grid(&self) -> f64 {
        self.epsilon.clamp(Self::MIN_EPSILON, 1.0).log2().floor().exp2()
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
        }
    }
}
