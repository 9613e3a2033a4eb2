//! Whom an answer is for, and so which instances, times and kinds of data it may tell of.

use std::time::Duration;

use spoor_api::access::Scope;
use spoor_model::{InstanceId, Window};
use spoor_runtime::{Grant, Problem, Reach, now_ms};
use spoor_store::{Segment, terrain::Sheet};

/// The limit moves in steps, so that the questions of one moment agree with each other.
const STEP_MS: i64 = 1000;

/// How long a delayed audience may go on with an answer that late data has outdated.
const PERIOD_MS: i64 = 300_000;

/// Only a grant can make it an admin, who sees the seeds of worlds and the details of damage.
#[derive(Debug, Clone)]
pub struct Audience {
    is_admin: bool,
    sees_actions: bool,
    reach: Reach,
    /// The latest time that a delay lets it see.
    limit_ms: Option<i64>,
}

impl Audience {
    /// For a request that cannot carry a token. It sees all but the hidden players.
    pub const PUBLIC: Self = Self::unlimited(false);

    /// For query's own upkeep, which answers nobody.
    pub const ITSELF: Self = Self::unlimited(true);

    const fn unlimited(is_admin: bool) -> Self {
        let reach = Reach { instances: None, delay: Duration::ZERO, cameras: true, hidden: is_admin };
        Self { is_admin, sees_actions: true, reach, limit_ms: None }
    }

    /// [`Self::ITSELF`] for some instances, so that only their partitions are read.
    pub fn itself_on(instances: Vec<InstanceId>) -> Self {
        Self { reach: Reach { instances: Some(instances.into()), ..Reach::ALL }, ..Self::ITSELF }
    }

    /// For a question that needs `scope`.
    pub fn of(grant: &Grant, scope: Scope) -> Self {
        if grant.allows(Scope::Admin) {
            return Self::ITSELF;
        }
        Self { is_admin: false, sees_actions: grant.sees_actions(), reach: grant.reach(scope), limit_ms: None }
            .renewed()
    }

    /// For a request that another service makes for its caller. It sees neither hidden players nor actions.
    pub fn within(reach: Reach) -> Self {
        Self { is_admin: false, sees_actions: false, reach: Reach { hidden: false, ..reach }, limit_ms: None }.renewed()
    }

    /// The same with its limit moved on to the present.
    pub(super) fn renewed(self) -> Self {
        Self { limit_ms: self.reach.until_ms(now_ms()).map(|ms| ms - ms.rem_euclid(STEP_MS)), ..self }
    }

    /// The same with or without the hidden players, unless it may not see them.
    pub(super) fn with_hidden(&self, hidden: bool) -> Option<Self> {
        (self.reach.hidden || !hidden).then(|| Self { reach: Reach { hidden, ..self.reach.clone() }, ..self.clone() })
    }

    /// All that it may see, apart from how far its delay has come.
    pub(super) fn rights(&self) -> String {
        format!("{:?}", Self { limit_ms: None, ..self.clone() })
    }

    pub(super) fn is_admin(&self) -> bool {
        self.is_admin
    }

    pub(super) fn sees_hidden(&self) -> bool {
        self.reach.hidden
    }

    pub(super) fn sees_cameras(&self) -> bool {
        self.reach.cameras
    }

    pub(super) fn sees_actions(&self) -> bool {
        self.sees_actions
    }

    /// The only instances that it may know of, if it is limited.
    pub(super) fn instances(&self) -> Option<&[InstanceId]> {
        self.reach.instances.as_deref()
    }

    pub(super) fn has(&self, instance: &InstanceId) -> bool {
        self.reach.has(instance)
    }

    pub(super) fn refuse(&self, instance: &InstanceId) -> Result<(), Problem> {
        self.reach.refuse(instance)
    }

    pub(super) fn limit_ms(&self) -> Option<i64> {
        self.limit_ms
    }

    /// All the time that it may see.
    pub(super) fn past(&self) -> Window {
        Window { to_ms: self.limit_ms.unwrap_or(i64::MAX), ..Window::ALL }
    }

    /// A revision that followed the data would tell a delayed audience when something new arrives. So it gets this
    /// count instead, which follows only the clock.
    pub(super) fn period(&self) -> Option<u64> {
        self.limit_ms.map(|ms| ms.max(0) as u64 / PERIOD_MS as u64)
    }

    /// Whether it may see any of a segment.
    pub(super) fn has_segment(&self, segment: &Segment) -> bool {
        self.has(&segment.instance) && self.past().overlaps(segment.window)
    }

    /// Whether it may see any of a sheet. A first state stands for all earlier time, so it cannot be cut at the limit.
    pub(super) fn has_sheet(&self, sheet: &Sheet) -> bool {
        let is_past = |limit_ms| sheet.since_ms <= limit_ms && sheet.past().first_until_ms <= Some(limit_ms);
        self.has(&sheet.place.instance) && self.limit_ms.is_none_or(is_past)
    }
}
