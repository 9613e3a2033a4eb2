//! Takes a partition's erasures through their stages: rewrite the segments, delete the old ones, scrub what is left.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use spoor_privacy::Erasure;
use spoor_store::{Catalog, Commit, Erasing, Indexed, MergeGroup, Page, Rewrite, Run, Segment, Stage, State};

use super::{
    indexing::Indexing,
    paging::{self, Sizes, Taking},
    plan::{Findings, Job, MOST_SOURCES, Upkeep},
};

/// Where an erasure has to look.
#[derive(Debug, Clone)]
pub struct Search {
    pub erasure: Erasure,
    /// It covers what was stored up to this commit.
    commit: u64,
    /// The index has spoken for the segments with names up to this one.
    up_to: String,
    /// Those of them that name the player, or that the index has skipped.
    named: BTreeMap<MergeGroup, BTreeSet<String>>,
}

impl Search {
    fn new(erasure: &Erasure, commit: u64) -> Self {
        Self { erasure: erasure.clone(), commit, up_to: String::new(), named: BTreeMap::new() }
    }

    /// What the index knows its player by. A hash of version 0.1, which is of one spelling, does not tell that.
    pub fn key(&self) -> Option<u32> {
        self.erasure.player.filter(|hash| !hash.is_of_one_spelling()).map(|hash| hash.key())
    }

    /// The same, given the segments in which an index has found the player.
    pub fn narrowed(&self, indexed: &Indexed, found: &[Arc<Segment>]) -> Self {
        let mut narrowed = Self { up_to: indexed.up_to.clone(), ..self.clone() };
        for segment in found.iter().chain(&indexed.skipped) {
            narrowed.named.entry(segment.group()).or_default().insert(segment.name.clone());
        }
        narrowed
    }

    /// Whether the erasure may change a segment.
    pub fn suspects(&self, segment: &Segment) -> bool {
        self.suspects_among(segment, &segment.name, &segment.name)
    }

    fn suspects_page(&self, page: &Page) -> bool {
        self.suspects_among(&page.outline, &page.names.0, &page.names.1)
    }

    /// Whether only its head can tell that a segment is without the player.
    pub fn needs_head(&self, name: &str) -> bool {
        self.erasure.player.is_some() && name > self.up_to.as_str()
    }

    fn suspects_among(&self, outline: &Segment, first: &String, last: &String) -> bool {
        let has_one = |names: &BTreeSet<String>| names.range::<String, _>(first..=last).next().is_some();
        outline.rank() <= self.commit
            && self.erasure.has_place(&outline.instance, &outline.surface)
            && self.erasure.window.overlaps(outline.reach())
            && (*last > self.up_to || self.named.get(&outline.group()).is_some_and(has_one))
    }
}

/// What an owner knows of its erasures beyond the catalog. One that starts afresh only repeats some work.
#[derive(Debug, Default)]
pub struct Progress {
    /// Segments and pages that need no rewrite for the erasure with that number.
    clean: HashSet<(u64, String)>,
    /// What the index has told, by the erasures' numbers.
    searches: HashMap<u64, Arc<Search>>,
    /// Erasures of which the store has no trace left.
    scrubbed: HashSet<u64>,
    /// The stream holds nothing from before the latest erasure.
    pub is_stream_purged: bool,
}

impl Progress {
    pub fn committed(&mut self, commit: &Commit, findings: &Findings) {
        self.clean.extend(findings.clean.iter().cloned());
        self.clean.retain(|(number, _)| !commit.erasures.contains_key(number));
        self.searches.extend(findings.searches.iter().map(|search| (search.erasure.number, search.clone().into())));
        self.searches.retain(|number, _| !commit.erasures.contains_key(number));
        self.scrubbed.extend(&findings.scrubbed);
        self.scrubbed.retain(|number| !commit.erasures.contains_key(number));
        if commit.erasures.values().any(|erasing| matches!(erasing.stage, Stage::Rewriting { .. })) {
            self.is_stream_purged = false;
        }
    }

    /// Adds the next step of each unfinished erasure. A segment that `must_wait` is not rewritten now, and keeps its
    /// erasure from finishing, because the data may still be in it. After a failure, all rewriting waits.
    pub fn plan(
        &self,
        upkeep: &mut Upkeep,
        catalog: &Catalog,
        (sizes, has_failed): (Sizes, bool),
        must_wait: impl Fn(&Segment) -> bool,
    ) {
        for Erasing { erasure, stage } in catalog.erasures().values() {
            match *stage {
                // One at a time, so that no segment is rewritten twice by one commit.
                Stage::Rewriting { commit } if !upkeep.has_work() => {
                    let known = self.searches.get(&erasure.number).cloned();
                    let search = Search::new(erasure, commit);
                    if known.is_none() && search.key().is_some() && catalog.index().is_begun() {
                        upkeep.search = (!has_failed).then(|| (search, catalog.index().clone()));
                    } else {
                        let search = known.unwrap_or_else(|| search.into());
                        self.rewrite(upkeep, catalog, &search, (sizes, has_failed), |it| has_failed || must_wait(it));
                    }
                }
                Stage::Deleting { .. } if self.scrubbed.contains(&erasure.number) => {
                    upkeep.advanced.push(Erasing { erasure: erasure.clone(), stage: Stage::Done });
                }
                Stage::Deleting { commit }
                    if self.is_stream_purged
                        && catalog.garbage().iter().all(|garbage| garbage.segment.written_for() > commit)
                        && catalog.retired().iter().all(|part| part.written_for() > commit) =>
                {
                    upkeep.scrub.get_or_insert_with(|| (catalog.clone(), Vec::new())).1.push(erasure.number);
                }
                _ => {}
            }
        }
    }

    /// Rewrites the loose segments, then takes the next ones out of their pages, and lastly cleans the index.
    fn rewrite(
        &self,
        upkeep: &mut Upkeep,
        catalog: &Catalog,
        search: &Arc<Search>,
        (sizes, has_failed): (Sizes, bool),
        must_wait: impl Fn(&Segment) -> bool,
    ) {
        let (erasure, index) = (&search.erasure, catalog.index());
        let is_clean = |name: &str| self.clean.contains(&(erasure.number, name.to_owned()));
        let dirty = catalog.places().flatten().filter(|segment| search.suspects(segment) && !is_clean(&segment.name));
        let (whole, in_part): (Vec<_>, Vec<_>) = dirty.partition(|segment| erasure.takes_all_of(segment.window));
        let is_loose_clean = whole.is_empty() && in_part.is_empty();
        upkeep.expired.extend(whole.into_iter().cloned());
        for segment in in_part.into_iter().filter(|segment| !must_wait(segment)).take(MOST_SOURCES) {
            let (sources, erasure) = (vec![segment.clone()], Some(erasure.clone()));
            upkeep.rewrite(Job::Erasure, Rewrite { sources, keep_from_s: 0, erasure, fold: None });
        }
        if upkeep.has_work() {
            return;
        }
        let pages = Vec::from_iter(catalog.pages().filter(|page| search.suspects_page(page) && !is_clean(page.name())));
        // New sessions wait while the heads of a page's segments are read.
        let most = if pages.iter().any(|page| search.needs_head(&page.names.1)) { 1 } else { pages.len() };
        let next = pages.iter().copied().filter(|page| !must_wait(&page.outline)).take(most);
        paging::take_out(upkeep, catalog, next, (Job::Erasure, Taking::Erased(search.clone())));
        if !is_loose_clean || !pages.is_empty() {
            return;
        }
        let may_have_rows = |run: &&Arc<Run>| search.key().is_none_or(|key| run.frame_of(key).is_some());
        // Shards first, since writing one writes the recent rows too.
        match index.stale_runs().into_iter().filter(may_have_rows).max_by_key(|run| run.keys) {
            Some(_) if has_failed => {}
            Some(run) => upkeep.indexing = Some((Job::Erasure, Indexing::cleaning(index, run, sizes))),
            None => {
                let stage = Stage::Deleting { commit: catalog.number() };
                upkeep.advanced.push(Erasing { erasure: erasure.clone(), stage });
            }
        }
    }
}

/// The stages of the erasures that are not done, which the other kinds of upkeep have to respect.
pub struct Unfinished(Vec<Stage>);

impl Unfinished {
    pub fn of(catalog: &Catalog) -> Self {
        Self(catalog.erasures().values().map(|erasing| erasing.stage).filter(|stage| *stage != Stage::Done).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_rewriting(&self) -> bool {
        self.0.iter().any(|stage| matches!(stage, Stage::Rewriting { .. }))
    }

    /// Whether an erasure may be waiting for this removed segment to be deleted.
    pub fn awaits(&self, segment: &Segment) -> bool {
        self.0.iter().any(|stage| !is_after(segment, *stage))
    }

    /// Whether one segment is from before an erasure and the other from after it. Merged, both would be erased.
    pub fn divides(&self, one: &Segment, other: &Segment) -> bool {
        self.0.iter().any(|stage| is_after(one, *stage) != is_after(other, *stage))
    }
}

/// Whether a segment holds only what came after an erasure that is still rewriting.
fn is_after(segment: &Segment, stage: Stage) -> bool {
    matches!(stage, Stage::Rewriting { commit } if segment.rank() > commit)
}
