//! Who is asking, and which players are hidden from them.

use std::sync::Arc;

use foldhash::HashMap;
use spoor_api::access::Scope;
use spoor_model::{ActionTimes, InstanceLog, PlayerId, Reporting};
use spoor_privacy::{Directives, Mode};
use spoor_runtime::Grant;

/// Whom an answer is for. Only a grant can make it an admin, who sees hidden players and the seeds of worlds.
#[derive(Debug, Clone, Copy)]
pub struct Audience {
    is_admin: bool,
    sees_hidden: bool,
}

impl Audience {
    /// For a request that cannot carry a token.
    pub const PUBLIC: Self = Self { is_admin: false, sees_hidden: false };

    /// For query's own upkeep, which answers nobody.
    pub const ITSELF: Self = Self { is_admin: true, sees_hidden: true };

    pub fn of(grant: &Grant) -> Self {
        let is_admin = grant.allows(Scope::Admin);
        Self { is_admin, sees_hidden: is_admin }
    }

    /// The same with or without the hidden players, unless it may not see them.
    pub(super) fn with_hidden(self, sees_hidden: bool) -> Option<Self> {
        (self.sees_hidden || !sees_hidden).then_some(Self { sees_hidden, ..self })
    }

    pub(super) fn sees_hidden(self) -> bool {
        self.sees_hidden
    }

    pub(super) fn is_admin(self) -> bool {
        self.is_admin
    }
}

/// The directives as they apply to one audience.
#[derive(Clone)]
pub struct PrivacyFilter {
    pub audience: Audience,
    pub directives: Arc<Directives>,
}

impl PrivacyFilter {
    /// While this is false, as it usually is, nothing has to be filtered.
    pub fn hides_someone(&self) -> bool {
        !self.audience.sees_hidden && !self.directives.modes.is_empty()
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
