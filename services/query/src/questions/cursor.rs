//! A place in the order of sessions. It says nothing of where they are stored, so it survives merges.

use std::{fmt, str::FromStr};

use spoor_paths::{SessionId, SessionInfo};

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
        parts.map(|(start_ms, id)| Self { start_ms, id }).ok_or("must be the `next` of an earlier answer")
    }
}
