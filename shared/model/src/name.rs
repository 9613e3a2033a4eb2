//! The names that users choose, checked once at the edge. Cloning one does not allocate.

use std::{
    borrow::{Borrow, Cow},
    cmp::Ordering,
    fmt,
    hash::{BuildHasher, Hash, Hasher},
    sync::{Arc, LazyLock},
};

use foldhash::quality::RandomState;
use serde::{Deserialize, Serialize, Serializer};

use crate::spelling;

/// Why a text cannot be a name. It reads as the rest of a sentence that starts with the field.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    /// Empty, or over the limit.
    #[error("must be 1 to {limit} bytes long, but has {length}")]
    Length {
        /// The most bytes that this kind of name may have.
        limit: usize,
        length: usize,
    },
    /// Holds a line break, a NUL or the like.
    #[error("must not contain control characters")]
    Control,
}

fn check(text: &str, limit: usize) -> Result<(), NameError> {
    if text.is_empty() || text.len() > limit {
        return Err(NameError::Length { limit, length: text.len() });
    }
    let printable_ascii = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if !printable_ascii && text.chars().any(char::is_control) {
        return Err(NameError::Control);
    }
    Ok(())
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $limit:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl PartialEq for $name {
            /// Most names that are compared are clones of each other.
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
            }
        }

        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        checked!($name, $limit);
    };
}

macro_rules! checked {
    ($name:ident, $limit:expr) => {
        impl $name {
            /// The longest name of this kind, in bytes of UTF-8.
            pub const MAX_BYTES: usize = $limit;

            /// Checks `text` without copying it.
            pub fn check(text: &str) -> Result<(), NameError> {
                check(text, Self::MAX_BYTES)
            }

            /// Checks `text` and copies it.
            pub fn new(text: &str) -> Result<Self, NameError> {
                Self::check(text).map(|()| Self(text.into()))
            }

            pub fn as_str(&self) -> &str {
                self.0.as_ref()
            }
        }

        impl TryFrom<String> for $name {
            type Error = NameError;

            fn try_from(text: String) -> Result<Self, NameError> {
                Self::new(&text)
            }
        }

        impl std::str::FromStr for $name {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                Self::new(text)
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

/// A player's name. As in the game, all its [spellings](spelling) are one player: they are equal, and sort and hash
/// alike. Each shows as it was spelled, so a table that must keep spellings apart goes by [`Self::as_str`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PlayerId(Caseless);

checked!(PlayerId, 255);

impl PlayerId {
    /// The spelling that stands for all of them.
    pub fn folded(&self) -> &str {
        self.0.folded()
    }

    /// A key that equals only what this gives for the same spelling.
    pub fn apart(&self) -> Self {
        // No name has a control character.
        Self(Caseless::new(self.as_str(), Some(format!("\0{self}").into())))
    }
}

/// Every sample is looked up by its player, and nearly always with a clone of the key. That reads no text.
#[derive(Clone)]
struct Caseless(Arc<Spelled>);

/// A text as it was given, and folded if that differs.
struct Spelled {
    given: Box<str>,
    folded: Option<Box<str>>,
    /// Of the folded text. It differs between processes.
    hash: u64,
}

impl Caseless {
    fn new(given: &str, folded: Option<Box<str>>) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let hash = HASHER.hash_one(folded.as_deref().unwrap_or(given));
        Self(Arc::new(Spelled { given: given.into(), folded, hash }))
    }

    #[inline]
    fn folded(&self) -> &str {
        self.0.folded.as_ref().unwrap_or(&self.0.given)
    }
}

impl From<&str> for Caseless {
    fn from(text: &str) -> Self {
        Self::new(text, Some(spelling::folded(text)).filter(|folded| folded != text).map(Cow::into))
    }
}

impl AsRef<str> for Caseless {
    fn as_ref(&self) -> &str {
        &self.0.given
    }
}

impl PartialEq for Caseless {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.hash == other.0.hash && self.folded() == other.folded()
    }
}

impl Eq for Caseless {}

impl PartialOrd for Caseless {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Caseless {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { self.folded().cmp(other.folded()) }
    }
}

impl Hash for Caseless {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl fmt::Debug for Caseless {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}

impl Serialize for Caseless {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_ref())
    }
}

name! {
    /// One game server of a cluster.
    InstanceId, 64
}
name! {
    /// A planet, platform or other map within an instance.
    Surface, 255
}
name! {
    /// A recording that is sent after the fact. Its sessions run in a lane of their own.
    BackfillId, 255
}
name! {
    /// A sender that numbers its requests so that it can repeat them safely.
    ProducerId, 255
}
name! {
    /// One generation of an instance's map.
    WorldId, 255
}
name! {
    /// What people call an instance.
    InstanceName, 255
}

impl InstanceId {
    const AUDIT: &str = "spoor:audit";

    /// Where the audit log is stored. No game server may have this id.
    pub fn audit() -> Self {
        Self(Self::AUDIT.into())
    }

    pub fn is_audit(&self) -> bool {
        self.as_str() == Self::AUDIT
    }
}

impl Surface {
    /// What the game calls it, which for the platform `Aurora (platform-3)` is `platform-3`.
    pub fn game_name(&self) -> &str {
        let is_platform =
            |name: &&str| name.strip_prefix("platform-").is_some_and(|index| index.parse::<u32>().is_ok());
        let bracketed = self.as_str().strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
        bracketed.map(|(_, name)| name).filter(is_platform).unwrap_or(self.as_str())
    }

    /// Whether a filter with this name means `other`. Surfaces are stored apart by their exact names.
    pub fn matches(&self, other: &Self) -> bool {
        spelling::same(self.as_str(), other.as_str())
    }

    /// The game's spelling of one of its planets, if `name` is another.
    pub fn respelled(name: &str) -> Option<&'static str> {
        let planets = ["nauvis", "vulcanus", "gleba", "fulgora", "aquilo"];
        planets.into_iter().find(|planet| planet.eq_ignore_ascii_case(name) && *planet != name)
    }

    /// For what takes one stored surface: this name if it is `known`, or else the first that it matches.
    pub fn among<'a>(&'a self, known: impl IntoIterator<Item = &'a Self>) -> &'a Self {
        known.into_iter().filter(|it| self.matches(it)).min_by_key(|it| *it != self).unwrap_or(self)
    }
}

impl BackfillId {
    /// The producer id of one run of a command that sends this recording. All runs share one mark.
    pub fn producer_for(&self, run: u64) -> String {
        format!("{self}#{run:016x}")
    }

    /// The run that a producer id names, if it is of that form.
    pub fn run_of<'a>(&self, producer: &'a ProducerId) -> Option<&'a str> {
        producer.as_str().strip_prefix(self.as_str())?.strip_prefix('#')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_counts_bytes() {
        assert!(PlayerId::new(&"é".repeat(127)).is_ok());
        assert_eq!(PlayerId::new(&"é".repeat(128)), Err(NameError::Length { limit: 255, length: 256 }));
        assert_eq!(InstanceId::new(""), Err(NameError::Length { limit: 64, length: 0 }));
    }

    #[test]
    fn a_player_is_one_in_every_spelling_and_shows_as_spelled() {
        let [bo, zoe, loud] = ["bo", "Zoë", "ZOE\u{308}"].map(|name| PlayerId::new(name).unwrap());
        assert!(bo < zoe && zoe.cmp(&loud).is_eq());
        assert_eq!(std::collections::HashSet::from([&bo, &zoe, &loud]).len(), 2);
        assert_eq!([zoe.to_string(), loud.to_string()], ["Zoë", "ZOE\u{308}"]);
    }

    #[test]
    fn control_characters_are_refused_and_punctuation_is_not() {
        assert_eq!(Surface::new("a\nb"), Err(NameError::Control));
        assert_eq!(Surface::new("a\u{85}b"), Err(NameError::Control));
        assert!(Surface::new("../<b>*.>").is_ok());
    }
}
