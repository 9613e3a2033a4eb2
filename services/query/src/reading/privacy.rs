//! Which players are hidden from an audience.

use std::sync::Arc;

use foldhash::HashMap;
use spoor_model::{ActionTimes, InstanceLog, PlayerId, Reporting};
use spoor_privacy::{Directives, Mode};

use super::audience::Audience;

/// The directives as they apply to one audience.
#[derive(Clone)]
pub struct PrivacyFilter {
    pub audience: Audience,
    pub directives: Arc<Directives>,
}

impl PrivacyFilter {
    /// While this is false, as it usually is, nothing has to be filtered.
    pub fn hides_someone(&self) -> bool {
        !self.audience.sees_hidden() && !self.directives.modes.is_empty()
    }

    pub fn shows_name(&self, name: &str) -> bool {
        !self.hides_someone() || self.directives.mode_of(name) == Mode::Visible
    }

    /// [`Self::shows_name`] for a loop. Directives know a player by a hash that is slow to work out, so this remembers
    /// each player that it meets.
    pub fn shows(&self) -> impl FnMut(&PlayerId) -> bool {
        // By spelling, since a mode of version 0.1 may be known for one only.
        let mut known = HashMap::<Box<str>, bool>::default();
        move |player| {
            let name = player.as_str();
            !self.hides_someone()
                || known
                    .get(name)
                    .copied()
                    .unwrap_or_else(|| *known.entry(name.into()).or_insert(self.shows_name(name)))
        }
    }

    /// When an instance was reporting. That could tell when a hidden or erased player was on, so while there is such a
    /// player, only the signs of life count that the instance would have given with nobody on.
    pub fn reporting(&self, log: &InstanceLog) -> Reporting {
        if self.withholds_someone() { log.apart_from_players() } else { log.reporting() }
    }

    /// When it was recording actions, with the same care.
    pub fn action_times(&self, log: &InstanceLog) -> ActionTimes {
        let mut times = log.actions.clone();
        if self.withholds_someone() {
            times.keep_only_heartbeats();
        }
        times
    }

    fn withholds_someone(&self) -> bool {
        self.hides_someone() || self.directives.erasures.iter().any(|erasure| erasure.player.is_some())
    }
}
