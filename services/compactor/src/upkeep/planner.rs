//! When upkeep is planned, and which kind goes first.

use std::{collections::HashMap, mem::take};

use spoor_store::{Catalog, Commit, Segment};

use super::{
    deletion::Deletion,
    erasure::{Progress, Unfinished},
    merging,
    plan::{Findings, Job, Upkeep},
    retention::Retention,
};

/// While an erasure is unfinished, upkeep is planned at least this often.
const ERASING_INTERVAL_MS: i64 = 1000;

/// A repair may mend a damaged segment in place, which only reading it again can tell. An erasure tries after the first
/// of these, and merging and retention, which are in no hurry, after the second.
const ERASING_RETRY_MS: i64 = 10_000;
const DAMAGE_RETRY_MS: i64 = 600_000;

#[derive(Debug, Clone, Copy)]
pub struct UpkeepPolicy {
    pub interval_ms: i64,
    pub grace_ms: i64,
    pub retention_ms: Option<i64>,
    pub audit_retention_ms: Option<i64>,
}

/// What an owner remembers between plans.
#[derive(Debug)]
pub struct Planner {
    policy: UpkeepPolicy,
    next_ms: i64,
    /// Segments that could not be read, and when that was last found.
    damaged: HashMap<String, i64>,
    /// These rewrite nothing in the next plan. Otherwise one that keeps failing could use up the room in every commit.
    failed: Vec<Job>,
    deletion: Deletion,
    pub erasures: Progress,
}

impl Planner {
    pub fn new(policy: UpkeepPolicy, now_ms: i64) -> Self {
        Self {
            policy,
            next_ms: now_ms + policy.interval_ms,
            damaged: HashMap::new(),
            failed: Vec::new(),
            deletion: Deletion::default(),
            erasures: Progress::default(),
        }
    }

    /// A commit is in the store.
    pub fn committed(&mut self, commit: &Commit, findings: Findings) {
        let has_changed = !(commit.removed.is_empty() && commit.deleted.is_empty() && commit.erasures.is_empty());
        if has_changed || !findings.damaged.is_empty() || !findings.scrubbed.is_empty() {
            // There may be a next step, or more than one commit could take.
            self.next_ms = commit.time_ms;
        }
        self.deletion.committed(commit);
        self.erasures.committed(commit, &findings);
        self.damaged.extend(findings.damaged.into_iter().map(|name| (name, commit.time_ms)));
        self.failed.extend(findings.failed);
    }

    /// Nothing, unless it is time to look again.
    pub fn plan(&mut self, catalog: &Catalog, now_ms: i64) -> Upkeep {
        let UpkeepPolicy { mut interval_ms, grace_ms, retention_ms, audit_retention_ms } = self.policy;
        if !Unfinished::of(catalog).is_empty() {
            interval_ms = interval_ms.min(ERASING_INTERVAL_MS);
        }
        let mut upkeep = Upkeep::default();
        self.next_ms = self.next_ms.min(now_ms + interval_ms);
        if now_ms < self.next_ms {
            return upkeep;
        }
        self.next_ms = now_ms + interval_ms;
        self.damaged.retain(|_, found_ms| now_ms - *found_ms < DAMAGE_RETRY_MS);
        let failed = take(&mut self.failed);

        self.deletion.plan(&mut upkeep, catalog, grace_ms, now_ms);
        self.erasures.plan(&mut upkeep, catalog, |segment| {
            failed.contains(&Job::Erasure)
                || self.damaged.get(&segment.name).is_some_and(|found_ms| now_ms - found_ms < ERASING_RETRY_MS)
        });
        // An erasure that has work has the commit to itself. One that only waits holds nothing up.
        if upkeep.changes_catalog() {
            return upkeep;
        }

        let is_damaged = |segment: &Segment| self.damaged.contains_key(&segment.name);
        let (audit, history): (Vec<_>, Vec<_>) = catalog.places().partition(|segments| segments[0].instance.is_audit());
        let retention = |kept_ms: Option<i64>| kept_ms.map(|it| Retention::new(it, now_ms)).unwrap_or_default();
        let kinds = [(history, retention(retention_ms)), (audit, retention(audit_retention_ms))];
        for (places, retention) in &kinds {
            retention.expire(&mut upkeep, places);
            if !failed.contains(&Job::Retention) {
                retention.cut(&mut upkeep, catalog, places, is_damaged);
            }
        }
        // Merging only takes the room that is left, so it can keep nothing else out.
        for (places, retention) in &kinds {
            merging::plan(&mut upkeep, catalog, places, *retention, is_damaged);
        }
        upkeep
    }
}
