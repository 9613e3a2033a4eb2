//! What admins have ordered: erasures, and who is hidden or untracked. A directive names a player by a hash alone, so
//! that the directive to forget a name does not keep it.

mod erasure;
mod list;
mod screen;

use std::collections::BTreeMap;

pub use erasure::Erasure;
pub use list::DirectiveList;
pub use screen::{Screen, Withheld};
use serde::{Deserialize, Serialize};

use spoor_model::PlayerId;

/// The first half of the SHA-256 of a name, written in hexadecimal. Whoever guesses the name can confirm it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct NameHash(u128);

impl NameHash {
    /// Hashes a player's name.
    pub fn of(name: &str) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
        Self(digest.as_ref().first_chunk().copied().map_or(0, u128::from_be_bytes))
    }
}

impl From<NameHash> for String {
    fn from(hash: NameHash) -> Self {
        format!("{:032x}", hash.0)
    }
}

impl TryFrom<String> for NameHash {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Self)
    }
}

/// Who may see a player.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// Everyone whose scope allows it.
    #[default]
    Visible,
    /// Admins only.
    Hidden,
    /// Nothing new is recorded, and what there is, is hidden.
    Untracked,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Directive {
    Erase(Erasure),
    /// Change a player's mode.
    Privacy {
        /// Whose.
        player: NameHash,
        /// To what.
        mode: Mode,
    },
}

impl Directive {
    /// One that only takes up a number. No player has an empty name.
    pub fn nothing() -> Self {
        Self::Privacy { player: NameHash::of(""), mode: Mode::Visible }
    }
}

/// The sum of the directives so far.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Directives {
    /// How many there have been. They are numbered from 1.
    pub count: u64,
    /// Oldest first.
    pub erasures: Vec<Erasure>,
    /// Everyone who is not visible.
    pub modes: BTreeMap<NameHash, Mode>,
}

impl Directives {
    pub fn apply(&mut self, directive: Directive) {
        self.count += 1;
        match directive {
            Directive::Erase(erasure) => self.erasures.push(erasure),
            Directive::Privacy { player, mode: Mode::Visible } => _ = self.modes.remove(&player),
            Directive::Privacy { player, mode } => _ = self.modes.insert(player, mode),
        }
    }

    /// A player's mode.
    pub fn mode(&self, player: NameHash) -> Mode {
        self.modes.get(&player).copied().unwrap_or_default()
    }

    /// Whether only admins may see a player.
    pub fn conceals(&self, player: &PlayerId) -> bool {
        !self.modes.is_empty() && self.modes.contains_key(&NameHash::of(player.as_str()))
    }
}
