//! What is kept of a session: who and when, and its path in one piece or several.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use spoor_model::{BackfillKey, Kind, PlayerId, Point, Window, stable_hash};

use crate::{Grid, Rules};

/// Names a session for good. It is written as 16 hexadecimal digits, which sort as the number does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct SessionId(pub u64);

impl SessionId {
    /// The id of a session that is made from this one. It is the same whenever the same `salt` is given.
    #[must_use]
    pub fn derived(self, salt: u64) -> Self {
        Self(stable_hash(&[&self.0.to_le_bytes(), &salt.to_le_bytes()]))
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for SessionId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl TryFrom<String> for SessionId {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<SessionId> for String {
    fn from(id: SessionId) -> Self {
        id.to_string()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum EndReason {
    /// The player left, or closed remote view.
    Left,
    SurfaceChange,
    InstanceStop,
    /// The game tick ran backwards: a save was reloaded.
    Rewind,
    /// Wall time ran backwards by more than can be clamped.
    ClockStep,
    /// Nothing was heard for too long.
    Timeout,
    /// What followed was erased.
    Erased,
}

impl EndReason {
    /// Its name in JSON and in metrics.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct End {
    /// The wall time of its last sample.
    pub time_ms: i64,
    pub reason: EndReason,
}

/// What every piece of a session repeats.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionInfo {
    pub id: SessionId,
    pub player: PlayerId,
    pub kind: Kind,
    /// The wall time of its first sample.
    pub start_ms: i64,
    /// The backfill that brought it. Live play has none, and neither has anything that version 0.1 stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backfill: Option<BackfillKey>,
}

/// A stretch of a session's path. Each piece begins with the point that the one before it ended on.
#[derive(Debug, Clone, PartialEq)]
pub struct Piece {
    pub session: SessionInfo,
    /// How many of the session's points come before this piece's first.
    pub offset: u64,
    /// Set on the last piece.
    pub end: Option<End>,
    /// What `.track` rounds the points to. The simplifier has allowed for it.
    pub grid: Grid,
    /// At least one leg, each of at least one point.
    pub legs: Vec<Vec<Point>>,
}

impl Piece {
    pub fn points(&self) -> impl DoubleEndedIterator<Item = &Point> + Clone {
        self.legs.iter().flatten()
    }

    pub fn point_count(&self) -> usize {
        self.legs.iter().map(Vec::len).sum()
    }

    /// From its first point to its last.
    pub fn window(&self) -> Window {
        let time = |point: Option<&Point>| point.map_or(self.session.start_ms, |point| point.time_ms);
        Window { from_ms: time(self.points().next()), to_ms: time(self.points().next_back()) }
    }

    /// The times between its legs that are too long for a jump. Nobody knows where the player went in them.
    pub fn holes(&self) -> impl Iterator<Item = Window> {
        let between =
            |legs: &[Vec<Point>]| Some(Window { from_ms: legs[0].last()?.time_ms, to_ms: legs[1].first()?.time_ms });
        self.legs.windows(2).filter_map(between).filter(|hole| hole.to_ms - hole.from_ms > Rules::default().gap_ms)
    }

    /// What is left of it without the points before `time_ms`, if anything is.
    pub fn since(mut self, time_ms: i64) -> Option<Self> {
        for leg in &mut self.legs {
            self.offset += leg.drain(..leg.partition_point(|point| point.time_ms < time_ms)).len() as u64;
        }
        self.legs.retain(|leg| !leg.is_empty());
        (!self.legs.is_empty()).then_some(self)
    }

    /// Cuts it into pieces of at most `limit` points, which is at least 2.
    pub fn split(&self, limit: usize) -> Vec<Self> {
        let part = |offset, legs| Self { session: self.session.clone(), offset, end: None, grid: self.grid, legs };
        let mut parts = Vec::new();
        let (mut offset, mut legs, mut count) = (self.offset, Vec::<Vec<Point>>::new(), 0);
        for leg in &self.legs {
            for (place, point) in leg.iter().enumerate() {
                if count == limit {
                    let boundary = legs.iter().flatten().next_back().copied();
                    parts.push(part(offset, std::mem::replace(&mut legs, vec![Vec::from_iter(boundary)])));
                    (offset, count) = (offset + limit as u64 - 1, 1);
                }
                match legs.last_mut() {
                    Some(current) if place > 0 => current.push(*point),
                    _ => legs.push(vec![*point]),
                }
                count += 1;
            }
        }
        parts.push(Self { end: self.end, ..part(offset, legs) });
        parts
    }

    /// The legs of one session's pieces, in any order, as if the session had been written whole.
    /// Where a piece is missing, the leg breaks.
    pub fn join(mut pieces: Vec<Self>) -> Vec<Vec<Point>> {
        pieces.sort_by_key(|piece| (piece.offset, piece.point_count()));
        let mut joined: Vec<Vec<Point>> = Vec::new();
        let mut boundary = None;
        for piece in pieces {
            let follows = boundary == Some(piece.offset);
            boundary = Some(piece.offset + piece.point_count() as u64 - 1);
            let mut legs = piece.legs.into_iter();
            if let Some(last) = joined.last_mut().filter(|_| follows) {
                last.extend(legs.next().into_iter().flatten().skip(1));
            }
            joined.extend(legs);
        }
        joined
    }
}
