//! The two clocks of a sample. Wall time is a plain `i64` of Unix milliseconds; game time is a [`Tick`].

use serde::{Deserialize, Serialize};

/// The latest wall time that can be stored: `.positions` holds Unix seconds in 32 bits.
pub const MAX_TIME_MS: i64 = u32::MAX as i64 * 1000 + 999;

/// Game time. It is exact, but it pauses, slows down and rewinds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub struct Tick(u64);

impl Tick {
    pub const PER_SECOND: u64 = 60;
    /// The last tick of second 2³² − 1.
    pub const MAX: Self = Self(u32::MAX as u64 * Self::PER_SECOND + 59);

    /// `None` beyond [`Tick::MAX`].
    pub fn new(ticks: u64) -> Option<Self> {
        (ticks <= Self::MAX.0).then_some(Self(ticks))
    }

    /// Stops at [`Tick::MAX`].
    pub fn saturating(ticks: u64) -> Self {
        Self(ticks.min(Self::MAX.0))
    }

    /// The first tick of a second.
    pub fn from_second(second: u32) -> Self {
        Self(u64::from(second) * Self::PER_SECOND)
    }

    /// The nearest tick of a game that has run at full speed since 1970.
    pub fn from_wall_time(time_ms: i64) -> Self {
        Self::saturating((time_ms.clamp(0, MAX_TIME_MS) as u64 * 3 + 25) / 50)
    }

    pub fn get(self) -> u64 {
        self.0
    }

    /// The whole second that this tick lies in.
    pub fn second(self) -> u32 {
        (self.0 / Self::PER_SECOND) as u32
    }

    /// Milliseconds from `earlier` to this tick at full speed; negative if `earlier` is later.
    pub fn millis_since(self, earlier: Self) -> i64 {
        (self.0 as i64 - earlier.0 as i64) * 50 / 3
    }
}

impl TryFrom<u64> for Tick {
    type Error = &'static str;

    fn try_from(ticks: u64) -> Result<Self, Self::Error> {
        Self::new(ticks).ok_or("game time is beyond 2^32 - 1 seconds")
    }
}

/// What a game server said about a sample's game time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GameTime {
    /// The exact tick.
    Tick(Tick),
    /// Only the whole second. Consecutive samples that share it are spread over it.
    Second(u32),
    /// Nothing, so game time follows wall time.
    Unknown,
}

impl GameTime {
    /// The earliest tick that this can mean for a sample taken at `time_ms`.
    #[inline]
    pub fn earliest(self, time_ms: i64) -> Tick {
        match self {
            Self::Tick(tick) => tick,
            Self::Second(second) => Tick::from_second(second),
            Self::Unknown => Tick::from_wall_time(time_ms),
        }
    }
}

/// A stretch of wall time that includes both of its ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Window {
    /// The first millisecond.
    pub from_ms: i64,
    /// The last millisecond.
    pub to_ms: i64,
}

impl Window {
    pub const ALL: Self = Self { from_ms: i64::MIN, to_ms: i64::MAX };

    pub const NEVER: Self = Self { from_ms: i64::MAX, to_ms: i64::MIN };

    pub fn at(time_ms: i64) -> Self {
        Self { from_ms: time_ms, to_ms: time_ms }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.from_ms <= other.to_ms && other.from_ms <= self.to_ms
    }

    /// Whether it has every millisecond of `other`.
    pub fn covers(self, other: Self) -> bool {
        self.from_ms <= other.from_ms && other.to_ms <= self.to_ms
    }

    /// The milliseconds that the two share, if any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let shared = Self { from_ms: self.from_ms.max(other.from_ms), to_ms: self.to_ms.min(other.to_ms) };
        (shared.from_ms <= shared.to_ms).then_some(shared)
    }

    /// What lies outside `others`, which are in order. The parts share their edges with those.
    pub fn outside(self, others: &[Self]) -> Vec<Self> {
        let (mut parts, mut from_ms) = (Vec::new(), self.from_ms);
        let others = &others[others.partition_point(|other| other.to_ms < self.from_ms)..];
        for other in others.iter().take_while(|other| other.from_ms <= self.to_ms) {
            parts.push(Self { from_ms, to_ms: other.from_ms });
            from_ms = other.to_ms;
        }
        parts.push(Self { from_ms, ..self });
        parts.retain(|part| part.from_ms < part.to_ms);
        parts
    }

    /// The shortest window that covers both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { from_ms: self.from_ms.min(other.from_ms), to_ms: self.to_ms.max(other.to_ms) }
    }
}
