//! A place in the order of sessions. It says nothing of where they are stored, so it survives merges.

use std::{fmt, str::FromStr};

use spoor_paths::{SessionId, SessionInfo};

const NOT_ONE: &str = "must be the `next` of an earlier answer";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub start_ms: i64,
    pub id: SessionId,
}

impl Cursor {
    pub const FIRST: Self = Self { start_ms: i64::MIN, id: SessionId(0) };

    pub fn of(session: &SessionInfo) -> Self {
        Self { start_ms: session.start_ms, id: session.id }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.start_ms, self.id)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('.').and_then(|(start_ms, id)| Some((start_ms.parse().ok()?, id.parse().ok()?)));
        parts.map(|(start_ms, id)| Self { start_ms, id }).ok_or(NOT_ONE)
    }
}

/// Where a page of paths begins.
#[derive(Debug, Clone, Copy)]
pub struct Start {
    pub session: Cursor,
    /// Set if the earlier points of that session were on earlier pages.
    pub from_ms: Option<i64>,
    /// How many of its legs ended on those.
    pub ended_legs: u32,
}

impl From<Cursor> for Start {
    fn from(session: Cursor) -> Self {
        Self { session, from_ms: None, ended_legs: 0 }
    }
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.from_ms {
            Some(from_ms) => write!(f, "{}_{from_ms}_{}", self.session, self.ended_legs),
            None => write!(f, "{}", self.session),
        }
    }
}

impl FromStr for Start {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let Some((session, inside)) = text.split_once('_') else { return text.parse::<Cursor>().map(Self::from) };
        let inside = inside.split_once('_').and_then(|(ms, legs)| Some((ms.parse().ok()?, legs.parse().ok()?)));
        let (from_ms, ended_legs) = inside.ok_or(NOT_ONE)?;
        Ok(Self { session: session.parse()?, from_ms: Some(from_ms), ended_legs })
    }
}
