//! What admins have ordered: erasures, who is hidden or untracked, which backfills are undone, and which tokens count. A
//! directive names a player by a hash alone, so that the directive to forget a name does not keep it.

mod erasure;
mod list;
mod name_hash;
mod screen;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};

pub use erasure::Erasure;
pub use list::DirectiveList;
pub use name_hash::NameHash;
pub use screen::{Screen, Withheld};
use serde::{Deserialize, Serialize};
pub use tokens::{Maker, ShareRecord, TokenDirective, TokenRecord, Tokens};

use spoor_model::{Backfill, BackfillKey, InstanceId, PlayerId};

/// Who may see a player. The strictest is the greatest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// Everyone whose scope allows it.
    #[default]
    Visible,
    /// Moderators and admins only.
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
    /// Stop counting a backfill, until it is sent again.
    Undo(Undoing),
    /// List or revoke access tokens.
    Token(TokenDirective),
}

/// The undoing of one backfill of one instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Undoing {
    /// Which.
    pub backfill: BackfillKey,
    /// Of which instance.
    pub instance: InstanceId,
    /// A request of it that is accepted later than this brings it back.
    pub sent_ms: i64,
}

impl Undoing {
    /// Whether it still holds, by what is `known` of its backfill.
    pub fn holds(&self, known: Option<&Backfill>) -> bool {
        known.is_none_or(|known| known.sent.to_ms <= self.sent_ms)
    }
}

impl Directive {
    /// One that only takes up a number. No player has an empty name.
    pub fn nothing() -> Self {
        Self::Privacy { player: NameHash::of_spelling(""), mode: Mode::Visible }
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
    /// Those who were made visible while some modes were of one spelling. Any of those may be theirs, and does not count.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lifted: BTreeSet<NameHash>,
    /// The latest undoing of each backfill.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub undone: BTreeMap<BackfillKey, Undoing>,
    /// Only version 0.1 wrote a sum down, and it had none.
    #[serde(skip)]
    pub tokens: Tokens,
}

impl Directives {
    pub fn apply(&mut self, directive: Directive) {
        self.count += 1;
        match directive {
            Directive::Erase(erasure) => self.erasures.push(erasure),
            Directive::Undo(undoing) => _ = self.undone.insert(undoing.backfill, undoing),
            Directive::Token(directive) => self.tokens.apply(directive),
            Directive::Privacy { player, mode: Mode::Visible } => {
                self.modes.remove(&player);
                if !self.has_modes_of_one_spelling() {
                    self.lifted.clear();
                } else if !player.is_of_one_spelling() {
                    self.lifted.insert(player);
                }
            }
            Directive::Privacy { player, mode } => {
                self.modes.insert(player, mode);
                // One that is carried over from another store may be meant for any of them.
                self.lifted.retain(|lifted| *lifted != player && !player.is_of_one_spelling());
            }
        }
    }

    /// Grows with each directive that can change what an answer holds, which one on tokens cannot.
    pub fn revision(&self) -> u64 {
        self.count - self.tokens.count
    }

    /// The mode that is filed under a hash.
    pub fn mode(&self, player: NameHash) -> Mode {
        self.modes.get(&player).copied().unwrap_or_default()
    }

    /// A player's mode. Until one is set for all spellings, the strictest of those for one spelling holds.
    pub fn mode_of(&self, name: &str) -> Mode {
        if self.modes.is_empty() {
            return Mode::Visible;
        }
        let player = NameHash::of(name);
        if !self.has_modes_of_one_spelling() || self.modes.contains_key(&player) || self.lifted.contains(&player) {
            return self.mode(player);
        }
        NameHash::of_usual_spellings(name).map(|hash| self.mode(hash)).max().unwrap_or_default()
    }

    /// Whether only moderators may see a player.
    pub fn conceals(&self, player: &PlayerId) -> bool {
        self.mode_of(player.as_str()) != Mode::Visible
    }

    /// Whether any of the modes that version 0.1 stored are left.
    pub fn has_modes_of_one_spelling(&self) -> bool {
        self.modes.keys().next().is_some_and(|player| player.is_of_one_spelling())
    }

    /// Whether this spelling has a mode of its own that cannot be worked out from the player's other spellings.
    pub fn has_unusual_mode(&self, player: &PlayerId) -> bool {
        let hash = NameHash::of_spelling(player.as_str());
        self.modes.contains_key(&hash) && !hash.means(player.folded())
    }

    /// The directives that give a player one mode in every spelling. None if that is so already.
    pub fn to_set(&self, name: &str, mode: Mode) -> Vec<Directive> {
        let player = NameHash::of(name);
        let is_undecided = self.has_modes_of_one_spelling() && !self.lifted.contains(&player);
        let is_needed = self.mode(player) != mode || mode == Mode::Visible && is_undecided;
        let replaced = NameHash::of_usual_spellings(name).filter(|hash| self.modes.contains_key(hash));
        let own = is_needed.then_some(Directive::Privacy { player, mode });
        own.into_iter().chain(replaced.map(|player| Directive::Privacy { player, mode: Mode::Visible })).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(modes: &[(&str, Mode)]) -> Directives {
        let modes = modes.iter().map(|(name, mode)| (NameHash::of_spelling(name), *mode)).collect();
        Directives { modes, ..Directives::default() }
    }

    fn set(directives: &mut Directives, name: &str, mode: Mode) {
        directives.to_set(name, mode).into_iter().for_each(|directive| directives.apply(directive));
        assert_eq!(directives.to_set(name, mode), []);
    }

    #[test]
    fn a_mode_holds_in_every_spelling() {
        let mut directives = Directives::default();
        set(&mut directives, "zOë", Mode::Hidden);
        assert_eq!(["ZoE\u{308}", "Zoe"].map(|name| directives.mode_of(name)), [Mode::Hidden, Mode::Visible]);
        set(&mut directives, "ZOË", Mode::Visible);
        assert!(directives.modes.is_empty());
    }

    #[test]
    fn a_mode_of_version_1_covers_the_other_spellings_and_the_strictest_holds() {
        for spelling in ["zoë_b", "Zoë_b", "Zoë_B", "ZOË_B", "Zoe\u{308}_b"] {
            assert_eq!(stored(&[(spelling, Mode::Hidden)]).mode_of("zOË_b"), Mode::Hidden, "{spelling}");
        }
        assert_eq!(stored(&[("Ada", Mode::Hidden), ("ada", Mode::Untracked)]).mode_of("Ada"), Mode::Untracked);
    }

    #[test]
    fn visible_in_any_spelling_lifts_the_modes_of_version_1() {
        let mut directives = stored(&[("Ada", Mode::Hidden), ("McBo", Mode::Untracked)]);
        assert_eq!(["Ada", "McBo"].map(|name| directives.has_unusual_mode(&name.parse().unwrap())), [false, true]);
        set(&mut directives, "mcbo", Mode::Visible);
        assert_eq!(["Ada", "McBo"].map(|name| directives.mode_of(name)), [Mode::Hidden, Mode::Visible]);
        set(&mut directives, "aDA", Mode::Visible);
        assert_eq!(["Ada", "McBo"].map(|name| directives.mode_of(name)), [Mode::Visible; 2]);
        set(&mut directives, "McBo", Mode::Visible);
        assert!(directives.modes.is_empty() && directives.lifted.is_empty());
    }
}
