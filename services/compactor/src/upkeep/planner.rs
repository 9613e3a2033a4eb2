//! When upkeep is planned, and which kind goes first.

use std::{
    collections::{HashMap, HashSet},
    mem::take,
};

use spoor_store::{Catalog, Commit, Segment};

use super::{
    deletion::Deletion,
    erasure::{Progress, Unfinished},
    indexing::Indexing,
    merging,
    paging::{self, Sizes, Taking},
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
    pub sizes: Sizes,
}

/// What an owner remembers between plans.
#[derive(Debug)]
pub struct Planner {
    policy: UpkeepPolicy,
    next_ms: i64,
    /// When a few new segments are next worth a step of indexing.
    indexing_ms: i64,
    /// Segments and pages that could not be read, and when that was last found.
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
            indexing_ms: now_ms,
            damaged: HashMap::new(),
            failed: Vec::new(),
            deletion: Deletion::default(),
            erasures: Progress::default(),
        }
    }

    /// A commit is in the store.
    pub fn committed(&mut self, commit: &Commit, findings: Findings) {
        let has_changed = !(commit.removed.is_empty() && commit.deleted.is_empty() && commit.erasures.is_empty());
        let has_found = !(findings.searches.is_empty() && findings.clean.is_empty());
        if has_changed
            || has_found
            || !commit.paging.is_empty()
            || !findings.damaged.is_empty()
            || !findings.scrubbed.is_empty()
        {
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
        let UpkeepPolicy { mut interval_ms, grace_ms, retention_ms, audit_retention_ms, sizes } = self.policy;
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
        self.erasures.plan(&mut upkeep, catalog, (sizes, failed.contains(&Job::Erasure)), |segment| {
            self.damaged.get(&segment.name).is_some_and(|found_ms| now_ms - found_ms < ERASING_RETRY_MS)
        });
        // An erasure that has work has the commit to itself. One that only waits holds nothing up.
        if upkeep.changes_catalog() {
            return upkeep;
        }

        let is_damaged = |segment: &Segment| self.damaged.contains_key(&segment.name);
        let (audit, history): (Vec<_>, Vec<_>) = catalog.places().partition(|segments| segments[0].instance.is_audit());
        let retention = |kept_ms: Option<i64>| kept_ms.map(|it| Retention::new(it, now_ms)).unwrap_or_default();
        let mut kinds = [(history, retention(retention_ms)), (audit, retention(audit_retention_ms))];
        for ((places, retention), is_audit) in kinds.iter_mut().zip([false, true]) {
            let pages = catalog.pages().filter(|page| page.outline.instance.is_audit() == is_audit);
            let due = Vec::from_iter(pages.filter(|page| retention.is_due(page) && !is_damaged(&page.outline)));
            // A surface waits until all of its old segments are loose, so that its oldest points go first.
            let waiting = HashSet::<_>::from_iter(due.iter().map(|page| page.outline.group()));
            places.retain(|segments| waiting.is_empty() || !waiting.contains(&segments[0].group()));
            retention.expire(&mut upkeep, places);
            if !failed.contains(&Job::Retention) {
                paging::take_out(&mut upkeep, catalog, due.into_iter(), (Job::Retention, Taking::Old(*retention)));
                retention.cut(&mut upkeep, catalog, places, is_damaged);
            }
        }
        // Merging only takes the room that is left, so it can keep nothing else out.
        for (places, retention) in &kinds {
            merging::plan(&mut upkeep, catalog, places, *retention, is_damaged);
        }
        // An erasure that is rewriting would only have to take them out again.
        if !Unfinished::of(catalog).is_rewriting() {
            for (places, retention) in &kinds {
                paging::plan(&mut upkeep, catalog, places, (sizes, *retention), is_damaged);
            }
        }
        if !failed.contains(&Job::Indexing) {
            // What is being merged would only leave dead rows, so the index waits a while for that to end.
            let is_time = now_ms >= self.indexing_ms + if upkeep.rewrites.is_empty() { 0 } else { 2 * interval_ms };
            let stale_ms = now_ms - Retention::slack_ms(retention_ms.into_iter().chain(audit_retention_ms).min());
            let step = Indexing::plan(catalog, sizes, is_time, stale_ms, is_damaged);
            if is_time && step.as_ref().is_none_or(|step| !step.loose.is_empty()) {
                self.indexing_ms = now_ms + interval_ms;
            }
            upkeep.indexing = step.map(|step| (Job::Indexing, step));
        }
        upkeep
    }
}
