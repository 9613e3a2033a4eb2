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
        let hash = stable_hash(&[backfill.as_str().as_bytes(), instance.as_str().as_bytes()]);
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
        number.and_then(NonZeroU64::new).map(Self).ok_or("must be 16 hexadecimal digits")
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

/// A file as `spoor send` names it in a backfill's id: `file-<contents>-<reading> <name>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SentFile<'a> {
    /// 32 hexadecimal digits that depend only on its bytes.
    pub contents: &'a str,
    /// 8 more that depend on the flags that it was read with. A later reading replaces an earlier one.
    pub reading: &'a str,
    /// For people.
    pub name: &'a str,
}

impl<'a> SentFile<'a> {
    /// The file that a backfill's id names, if it is of that form.
    pub fn of(id: &'a BackfillId) -> Option<Self> {
        let (hashes, name) = id.as_str().strip_prefix("file-")?.split_once(' ')?;
        let (contents, reading) = hashes.split_once('-')?;
        let is_hash = |text: &str, digits| text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hash(contents, 32) && is_hash(reading, 8)).then_some(Self { contents, reading, name })
    }
}

impl fmt::Display for SentFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A producer's id is this and a run, and must fit in as many bytes.
        let name = &self.name[..self.name.floor_char_boundary(160)];
        write!(f, "file-{}-{} {}", self.contents, self.reading, name.replace(char::is_control, "?"))
    }
}
