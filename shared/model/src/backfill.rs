//! What is remembered of each backfill, so that a later one can replace it, and an admin can list and undo it.

use std::{fmt, num::NonZeroU64, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{BackfillId, InstanceId, Window, stable_hash};

/// Stands for one backfill of one instance in each of its sessions. It is written as 16 hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct BackfillKey(pub NonZeroU64);

impl BackfillKey {
    /// The key of a backfill's share of an instance.
    pub fn of(backfill: &BackfillId, instance: &InstanceId) -> Self {
        Self::from_hash(stable_hash(&[backfill.as_str().as_bytes(), instance.as_str().as_bytes()]))
    }

    fn from_hash(hash: u64) -> Self {
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }
}

impl fmt::Display for BackfillKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for BackfillKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16);
        number.map(Self::from_hash).ok_or("must be 16 hexadecimal digits")
    }
}

impl TryFrom<String> for BackfillKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<BackfillKey> for String {
    fn from(key: BackfillKey) -> Self {
        key.to_string()
    }
}

/// One backfill of one instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backfill {
    /// What its sender called it.
    pub id: BackfillId,
    /// From when its first request was accepted to its latest, which may have been a repeat.
    pub sent: Window,
    /// From its first event to its last.
    pub window: Window,
    /// Whether it keeps every sample as it is.
    pub verbatim: bool,
}

impl Backfill {
    /// Adds what `other` knows of the same backfill.
    pub fn absorb(&mut self, other: &Self) {
        (self.sent, self.window) = (self.sent.union(other.sent), self.window.union(other.window));
    }
}

/// A file as `spoor send` names it in a backfill's id: `file-<contents>-<reading>[-<likeness>] <name>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SentFile<'a> {
    /// 32 hexadecimal digits that depend only on its bytes.
    pub contents: &'a str,
    /// 8 more that depend on the flags that it was read with. A later reading replaces an earlier one.
    pub reading: &'a str,
    /// What it has in common with its other versions, if it has positions.
    pub likeness: Option<Likeness<'a>>,
    /// For people.
    pub name: &'a str,
}

/// `<beginning>-<opening>-<positions>[-<ticks>]`, all in hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Likeness<'a> {
    /// Depends on its first positions as they are written, but not on its format or zone.
    pub beginning: &'a str,
    /// Depends on the time that its first position was given.
    pub opening: &'a str,
    /// How many it has.
    pub positions: u64,
    /// For a log without wall times: depends on all of its players and ticks, but not on its places.
    pub ticks: Option<&'a str>,
}

impl<'a> SentFile<'a> {
    /// The file that a backfill's id names, if it is of that form.
    pub fn of(id: &'a BackfillId) -> Option<Self> {
        let (hashes, name) = id.as_str().strip_prefix("file-")?.split_once(' ')?;
        let mut parts = hashes.split('-');
        let (contents, reading) = (parts.next()?, parts.next()?);
        let likeness = match parts.next() {
            Some(beginning) => {
                let (opening, positions) = (parts.next()?, u64::from_str_radix(parts.next()?, 16).ok()?);
                Some(Likeness { beginning, opening, positions, ticks: parts.next() })
            }
            None => None,
        };
        let is_hash = |text: &str, digits| text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hash(contents, 32) && is_hash(reading, 8)).then_some(Self { contents, reading, likeness, name })
    }

    /// Whether nothing of a file that was sent before it counts any more: it is the same file, or a version that is
    /// dated differently and no shorter. Versions that are dated alike merely overlap.
    pub fn replaces(&self, earlier: &Self) -> bool {
        let is_redated_version = |(own, other): (Likeness, Likeness)| {
            let is_correction = own.ticks.is_some() && own.ticks == other.ticks && self.name == earlier.name;
            let is_copy = own.beginning == other.beginning && own.positions >= other.positions;
            (is_copy || is_correction) && own.opening != other.opening
        };
        self.contents == earlier.contents || self.likeness.zip(earlier.likeness).is_some_and(is_redated_version)
    }
}

impl fmt::Display for SentFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "file-{}-{}", self.contents, self.reading)?;
        if let Some(Likeness { beginning, opening, positions, ticks }) = self.likeness {
            write!(f, "-{beginning}-{opening}-{positions:x}")?;
            ticks.map_or(Ok(()), |ticks| write!(f, "-{ticks}"))?;
        }
        // A producer's id is this and a run, and must fit in as many bytes.
        let name = &self.name[..self.name.floor_char_boundary(112)];
        write!(f, " {}", name.replace(char::is_control, "?"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_that_is_dated_differently_and_no_shorter_replaces_another_file() {
        let id =
            |contents: &str, rest| BackfillId::new(&format!("file-{}-00000000{rest}", contents.repeat(32))).unwrap();
        let earlier = id("a", "-b1-01-10-c1 log");
        for (rest, replaces) in [
            ("-b1-02-10 copy", true),
            ("-b1-02-20-c2 grown", true),
            ("-b2-02-10-c1 log", true),
            ("-b1-01-20-c2 log", false),
            ("-b1-02-f-c2 log", false),
            ("-b2-02-10-c1 other", false),
            (" log", false),
        ] {
            let later = id("b", rest);
            let file = SentFile::of(&later).unwrap();
            assert_eq!(file.to_string(), later.as_str());
            assert_eq!(file.replaces(&SentFile::of(&earlier).unwrap()), replaces, "{rest}");
        }
    }
}
