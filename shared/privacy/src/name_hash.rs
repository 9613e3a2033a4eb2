//! What a directive keeps of a player's name.

use serde::{Deserialize, Serialize};
use spoor_model::spelling;

/// Before the hexadecimal digits of a hash that stands for every spelling.
const FOLDED: &str = "~";

/// The first half of the SHA-256 of a name. Whoever guesses the name can confirm it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct NameHash {
    /// First, so that the hashes of one spelling sort before all others.
    is_folded: bool,
    digest: u128,
}

impl NameHash {
    /// The hash that all spellings of a player's name share.
    pub fn of(name: &str) -> Self {
        Self { is_folded: true, ..Self::of_spelling(&spelling::folded(name)) }
    }

    /// The hash of exactly this text, which is what version 0.1 stored.
    pub fn of_spelling(name: &str) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
        Self { is_folded: false, digest: digest.as_ref().first_chunk().copied().map_or(0, u128::from_be_bytes) }
    }

    /// Those that version 0.1 is likely to have stored for a player.
    pub fn of_usual_spellings(name: &str) -> impl Iterator<Item = Self> + use<> {
        spelling::usual(name).into_iter().map(|spelling| Self::of_spelling(&spelling))
    }

    /// All by which a directive may know a player. The usual spellings cost several hashes, so they have to be asked for.
    pub fn all_of(name: &str, with_spellings: bool) -> impl Iterator<Item = Self> + use<> {
        [Self::of(name)].into_iter().chain(with_spellings.then(|| Self::of_usual_spellings(name)).into_iter().flatten())
    }

    /// Whether it is of one spelling only.
    pub fn is_of_one_spelling(self) -> bool {
        !self.is_folded
    }

    /// What the index by player knows the name by, if this is the hash of all its spellings. Names may share it.
    pub fn key(self) -> u32 {
        (self.digest >> 96) as u32
    }

    /// Whether it was made from this name.
    pub fn is_of(self, name: &str) -> bool {
        self == if self.is_folded { Self::of(name) } else { Self::of_spelling(name) }
    }

    /// The same, or from another usual spelling of it.
    pub fn means(self, name: &str) -> bool {
        Self::all_of(name, !self.is_folded).any(|hash| hash == self)
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        self.digest.to_le_bytes().into_iter().chain(self.is_folded.then_some(1)).collect()
    }
}

impl From<NameHash> for String {
    fn from(hash: NameHash) -> Self {
        format!("{}{:032x}", if hash.is_folded { FOLDED } else { "" }, hash.digest)
    }
}

impl TryFrom<String> for NameHash {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let folded = text.strip_prefix(FOLDED);
        Ok(Self { is_folded: folded.is_some(), digest: u128::from_str_radix(folded.unwrap_or(&text), 16)? })
    }
}
