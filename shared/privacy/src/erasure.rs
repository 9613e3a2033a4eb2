//! An erasure, and what it covers.

use serde::{Deserialize, Serialize};

use super::NameHash;
use spoor_model::{InstanceId, InstanceLog, Surface, Window, spelling};

/// A directive to remove a player's, an instance's or a surface's history. It covers what was accepted before it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    /// Its place among the directives.
    pub number: u64,
    pub ordered_ms: i64,
    /// Only this player.
    pub player: Option<NameHash>,
    /// Only this instance.
    pub instance: Option<InstanceId>,
    /// Only this surface of it.
    pub surface: Option<Surface>,
    /// Only this time.
    pub window: Window,
}

impl Erasure {
    /// Put in a stream within this time of the directive, its place there tells what was accepted before it.
    pub const PROMPT_MS: i64 = 5000;

    /// Whether it concerns an instance's surface. Only a player's concerns the audit log, from which it takes names.
    pub fn has_place(&self, instance: &InstanceId, surface: &Surface) -> bool {
        self.instance.as_ref().is_none_or(|own| own == instance)
            && (self.player.is_some() || !instance.is_audit())
            && self.surface.as_ref().is_none_or(|own| own == surface)
    }

    /// Whether it takes what is stored under a name. One of version 0.1 took a single spelling, and must not take more
    /// when a restore or a repair applies it again.
    pub fn has_player(&self, name: &str) -> bool {
        self.player.is_none_or(|own| own.is_of(name))
    }

    /// A player's erasure also covers their samples from before it that arrive later, from a spool or an import.
    /// This is for a sample of a player whom its hash [means](NameHash::means).
    pub fn covers_late(&self, instance: &InstanceId, time_ms: i64) -> bool {
        self.player.is_some()
            && self.instance.as_ref().is_none_or(|own| own == instance)
            && time_ms <= self.ordered_ms
            && self.window.overlaps(Window::at(time_ms))
    }

    /// The same where its place in the stream is not known, so that only dates can spare what came after it. The
    /// instances' `logs` tell how far a fast clock has dated what came before it.
    pub fn by_dates<'a>(&self, logs: impl Iterator<Item = (&'a InstanceId, &'a InstanceLog)>) -> Self {
        let here = logs.filter(|(instance, _)| self.instance.as_ref().is_none_or(|own| own == *instance));
        let latest_ms = here.map(|(_, log)| log.latest_date(self.ordered_ms)).fold(self.ordered_ms, i64::max);
        let to_ms = self.window.to_ms.min(latest_ms).max(self.window.from_ms);
        Self { window: Window { to_ms, ..self.window }, ..self.clone() }
    }

    /// Whether the two were ordered as one, as those for each run of a world, or each spelling of a surface, are.
    pub fn goes_with(&self, other: &Self) -> bool {
        let surface = |it: &Self| it.surface.as_ref().map(|name| spelling::folded(name.as_str()).into_owned());
        (self.ordered_ms, self.player, &self.instance) == (other.ordered_ms, other.player, &other.instance)
            && surface(self) == surface(other)
    }

    /// Whether it leaves nothing of what lies within `span` at a place that it concerns, which then need not be read.
    pub fn takes_all_of(&self, span: Window) -> bool {
        self.player.is_none() && self.window.union(span) == self.window
    }

    /// The instance of which it leaves nothing, not even a name, if there is one.
    pub fn whole_instance(&self) -> Option<&InstanceId> {
        self.instance.as_ref().filter(|_| self.is_of_all_time() && self.surface.is_none() && self.player.is_none())
    }

    /// Whether it covers all the time before it.
    pub fn is_of_all_time(&self) -> bool {
        self.window.from_ms <= 0 && self.window.to_ms >= self.ordered_ms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn erasure(player: &str, window: Window) -> Erasure {
        Erasure {
            number: 1,
            ordered_ms: 50_000,
            player: Some(NameHash::of(player)),
            instance: None,
            surface: None,
            window,
        }
    }

    #[test]
    fn a_late_sample_is_covered_only_if_it_is_from_before_the_directive() {
        let [here, there]: [InstanceId; 2] = ["7", "8"].map(|id| id.parse().unwrap());
        assert_eq!([50_000, 50_001].map(|ms| erasure("ada", Window::ALL).covers_late(&here, ms)), [true, false]);
        let on_one = Erasure { instance: Some(here.clone()), ..erasure("ada", Window::ALL) };
        assert_eq!([&here, &there].map(|id| on_one.covers_late(id, 0)), [true, false]);
    }

    #[test]
    fn it_takes_every_spelling_unless_version_1_ordered_it() {
        let new = erasure("Ada", Window::ALL);
        let old = Erasure { player: Some(NameHash::of_spelling("Ada")), ..new.clone() };
        assert_eq!(["Ada", "aDa", "bo"].map(|name| new.has_player(name)), [true, true, false]);
        assert_eq!(["Ada", "aDa", "bo"].map(|name| old.has_player(name)), [true, false, false]);
        assert_eq!(["Ada", "aDa", "bo"].map(|name| old.player.unwrap().means(name)), [true, true, false]);
    }
}
