//! A partition's state: the sum of its commits. It has no I/O, and is cheap to clone.
//!
//! It holds the *loose* segments, and only an outline of each page of the others. The commands that go through a whole
//! store [open](Catalog::open) it, after which it holds them all.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use object_store::{ObjectMeta, path::Path};
use spoor_datasets::DatasetId;
use spoor_model::{InstanceId, InstanceLog, Partition, ProducerId, wire::DecodeError};
use spoor_paths::Filter;

use crate::{
    Checkpoint, Commit, Erasing, Fault, Gap, Garbage, Inventory, Link, LogId, Loss, MergeGroup, Page, Paging, Part,
    PlayerIndex, ProducerMark, Recording, Segment, State, Unlisted, names,
};

/// Past this many, the marks that were used longest ago are forgotten early, those of backfills last.
const MAX_MARKS: usize = 100_000;

const MAX_GAPS: usize = 1000;

/// A partition as of one commit.
#[derive(Debug, Clone, PartialEq)]
pub struct Catalog {
    partition: Partition,
    link: Link,
    time_ms: i64,
    checkpoint: Arc<Checkpoint>,
    segments: BTreeMap<MergeGroup, Arc<Vec<Arc<Segment>>>>,
    pages: BTreeMap<MergeGroup, Arc<Vec<Arc<Page>>>>,
    index: Arc<PlayerIndex>,
    retired: Arc<Vec<Part>>,
    pub(crate) unlisted: Unlisted,
    /// The segments of the pages that have been opened, by the pages' names. They are in `segments` too.
    opened: BTreeMap<String, Arc<[Arc<Segment>]>>,
    unreadable: Vec<(Part, Fault)>,
    marks: Arc<BTreeMap<ProducerId, ProducerMark>>,
    recordings: Arc<BTreeMap<ProducerId, Recording>>,
    instances: BTreeMap<InstanceId, Arc<InstanceLog>>,
    /// The latest losses from the stream.
    pub gaps: Vec<Gap>,
    /// What repairs have given up.
    pub losses: Vec<Loss>,
    garbage: Arc<Vec<Garbage>>,
    /// See [`Commit::born_ms`].
    pub born_ms: Option<i64>,
    erasures: Arc<BTreeMap<u64, Erasing>>,
}

impl Catalog {
    /// A partition before its first commit.
    pub fn empty(partition: Partition) -> Self {
        Self {
            partition,
            link: Link::default(),
            time_ms: 0,
            checkpoint: Arc::new(Checkpoint { resume: 1, ..Checkpoint::default() }),
            segments: BTreeMap::new(),
            pages: BTreeMap::new(),
            index: Arc::default(),
            retired: Arc::default(),
            unlisted: Unlisted::default(),
            opened: BTreeMap::new(),
            unreadable: Vec::new(),
            marks: Arc::default(),
            recordings: Arc::default(),
            instances: BTreeMap::new(),
            gaps: Vec::new(),
            losses: Vec::new(),
            garbage: Arc::default(),
            born_ms: None,
            erasures: Arc::default(),
        }
    }

    pub fn partition(&self) -> Partition {
        self.partition
    }

    /// Where to take up the stream.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// A producer's mark as of [`Checkpoint::resume`].
    pub fn mark(&self, producer: &ProducerId) -> Option<&ProducerMark> {
        self.marks.get(producer)
    }

    /// A recording's runs and holes as of [`Checkpoint::resume`].
    pub fn recording(&self, producer: &ProducerId) -> Option<&Recording> {
        self.recordings.get(producer)
    }

    /// Every instance that has sent anything.
    pub fn instances(&self) -> impl Iterator<Item = (&InstanceId, &InstanceLog)> {
        self.instances.iter().map(|(instance, log)| (instance, &**log))
    }

    /// Those of them in a range of ids.
    pub fn instances_in<R: std::ops::RangeBounds<InstanceId>>(
        &self,
        ids: R,
    ) -> impl Iterator<Item = (&InstanceId, &InstanceLog)> {
        self.instances.range(ids).map(|(instance, log)| (instance, &**log))
    }

    /// The loose segments of paths at the filter's places, whatever their time, each surface's in written order.
    pub fn segments<'a>(&'a self, filter: &'a Filter) -> impl Iterator<Item = &'a Arc<Segment>> {
        self.segments_of(None, filter)
    }

    /// The same for any dataset.
    pub fn segments_of<'a>(
        &'a self,
        dataset: Option<DatasetId>,
        filter: &'a Filter,
    ) -> impl Iterator<Item = &'a Arc<Segment>> {
        let is_asked =
            move |(own, instance, surface): &MergeGroup| *own == dataset && filter.has_place(instance, surface);
        self.segments.iter().filter(move |(group, _)| is_asked(group)).flat_map(|(_, segments)| segments.iter())
    }

    /// The loose segments of each dataset, instance and surface, in written order.
    pub fn places(&self) -> impl Iterator<Item = &[Arc<Segment>]> {
        self.segments.values().map(|segments| segments.as_slice())
    }

    /// The pages of each dataset, instance and surface, in written order.
    pub fn pages(&self) -> impl Iterator<Item = &Arc<Page>> {
        self.pages.values().flat_map(|pages| pages.iter())
    }

    /// Those of one dataset at the filter's instances and surfaces.
    pub fn pages_of<'a>(
        &'a self,
        dataset: Option<DatasetId>,
        filter: &'a Filter,
    ) -> impl Iterator<Item = &'a Arc<Page>> {
        let is_asked =
            move |(own, instance, surface): &MergeGroup| *own == dataset && filter.has_place(instance, surface);
        self.pages.iter().filter(move |(group, _)| is_asked(group)).flat_map(|(_, pages)| pages.iter())
    }

    /// Those of a segment's dataset, instance and surface.
    pub fn pages_beside(&self, segment: &Segment) -> &[Arc<Page>] {
        self.pages.get(&segment.group()).map_or(&[], |pages| pages.as_slice())
    }

    pub fn index(&self) -> &Arc<PlayerIndex> {
        &self.index
    }

    /// How many segments count, loose or not.
    pub fn segment_count(&self) -> usize {
        self.places().map(<[_]>::len).chain(self.unopened().iter().map(|page| page.count)).sum()
    }

    /// The pages and runs that no longer count, and have yet to be deleted.
    pub fn retired(&self) -> &[Part] {
        &self.retired
    }

    /// The pages and runs that could not be read when it was opened.
    pub fn unreadable(&self) -> &[(Part, Fault)] {
        &self.unreadable
    }

    /// The same with the segments of its pages in memory, given what came of reading each page and run, by name.
    /// No commit can be applied to it.
    pub(crate) fn with_pages(&self, mut read: HashMap<String, Result<Vec<Arc<Segment>>, Fault>>) -> Self {
        let mut opened = self.clone();
        for part in self.pages().map(|page| page.part()).chain(self.index.runs().map(|run| run.part.clone())) {
            match read.remove(part.name()) {
                Some(Ok(segments)) if part.is_page() => _ = opened.opened.insert(part.name().into(), segments.into()),
                Some(Err(fault)) => opened.unreadable.push((part, fault)),
                _ => {}
            }
        }
        // After lost commits, a segment may be listed twice, or still be in a page although it was removed.
        let mut known = HashSet::<_>::from_iter(self.referenced().map(|segment| &segment.name));
        let paged = opened.opened.values().flat_map(|segments| segments.iter());
        opened.segments = grouped(paged.filter(|segment| known.insert(&segment.name)).chain(self.items()).cloned());
        opened
    }

    /// An opened catalog with other segments in place of its own. It keeps the pages that still hold, and the index if
    /// that does and `is_trusted`. Upkeep makes the rest anew.
    pub fn relisting(&self, segments: Vec<Arc<Segment>>, is_trusted: bool) -> Self {
        let mut new = Self { unreadable: Vec::new(), ..self.clone() };
        let listed = HashSet::<_>::from_iter(segments.iter().map(|segment| &segment.name));
        let (mut loose, retired) = (listed.clone(), Arc::make_mut(&mut new.retired));
        for pages in new.pages.values_mut() {
            Arc::make_mut(pages).retain(|page| {
                let own = self.opened.get(page.name()).filter(|own| own.iter().all(|it| loose.contains(&it.name)));
                own.iter().flat_map(|own| own.iter()).for_each(|segment| _ = loose.remove(&segment.name));
                if own.is_none() {
                    new.opened.remove(page.name());
                    retired.push(page.part());
                }
                own.is_some()
            });
        }
        new.pages.retain(|_, pages| !pages.is_empty());

        let before = HashSet::<_>::from_iter(self.items().map(|segment| &segment.name));
        let would_be_missed = listed.difference(&before).any(|name| self.index.indexed.has_passed(name));
        if is_trusted && self.unreadable.is_empty() && !would_be_missed {
            let gone = self.items().filter(|segment| !listed.contains(&segment.name));
            gone.for_each(|segment| Arc::make_mut(&mut new.index).remove(segment, self.number()));
        } else {
            retired.extend(self.index.runs().map(|run| run.part.clone()));
            new.index = Arc::default();
        }
        Self { segments: grouped(segments.iter().cloned()), ..new }
    }

    /// The removed segments that have yet to be deleted, oldest first.
    pub fn garbage(&self) -> &[Garbage] {
        &self.garbage
    }

    /// Every segment whose objects may rightly be in the store, but for those of unopened pages.
    pub fn referenced(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.places().flatten().chain(self.garbage.iter().map(|garbage| &garbage.segment))
    }

    /// The erasures that its owner has taken up, by their numbers.
    pub fn erasures(&self) -> &BTreeMap<u64, Erasing> {
        &self.erasures
    }

    fn update_garbage(&mut self, commit: &Commit) {
        let (garbage, deleted) =
            (Arc::make_mut(&mut self.garbage), HashSet::<_>::from_iter(commit.deleted.iter().map(String::as_str)));
        garbage.retain(|garbage| !deleted.contains(garbage.segment.name.as_str()));
        Arc::make_mut(&mut self.retired).retain(|part| !deleted.contains(part.name()));
        garbage.extend_from_slice(&commit.garbage);
        let removed_ms = commit.time_ms;
        garbage.extend(commit.removed.iter().map(|segment| Garbage { removed_ms, segment: segment.clone() }));
    }

    fn update_segments(&mut self, Commit { added, removed, paging, link, .. }: &Commit) {
        let gone = HashSet::<_>::from_iter(removed.iter().map(|segment| &segment.name).chain(&paging.paged));
        let changed = removed.iter().chain(paging.pages.iter().map(|page| &page.outline));
        for group in BTreeSet::from_iter(changed.map(|segment| segment.group())) {
            Arc::make_mut(self.segments.entry(group).or_default()).retain(|segment| !gone.contains(&segment.name));
        }
        for added in paging.loosened.iter().chain(added) {
            let segments = Arc::make_mut(self.segments.entry(added.group()).or_default());
            segments.insert(segments.partition_point(|segment| segment.rank() <= added.rank()), added.clone());
        }
        self.segments.retain(|_, segments| !segments.is_empty());
        if self.index.is_begun() {
            removed.iter().for_each(|segment| Arc::make_mut(&mut self.index).remove(segment, link.number));
        }
    }

    fn update_paging(&mut self, paging: &Paging) {
        let retired = HashSet::<_>::from_iter(paging.retired.iter().map(Part::name));
        let is_retired = |page: &Arc<Page>| retired.contains(page.name());
        for pages in self.pages.values_mut().filter(|pages| pages.iter().any(is_retired)) {
            Arc::make_mut(pages).retain(|page| !is_retired(page));
        }
        for new in &paging.pages {
            let pages = Arc::make_mut(self.pages.entry(new.outline.group()).or_default());
            pages.insert(pages.partition_point(|page| page.outline.rank() <= new.outline.rank()), new.clone());
        }
        self.pages.retain(|_, pages| !pages.is_empty());
        Arc::make_mut(&mut self.retired).extend_from_slice(&paging.retired);
        Arc::make_mut(&mut self.index).apply(paging);
        if !paging.unlisted.is_empty() {
            self.unlisted = paging.unlisted.clone();
        }
    }

    fn update_marks(&mut self, commit: &Commit) {
        let marks = Arc::make_mut(&mut self.marks);
        marks.extend(commit.marks.iter().map(|(producer, mark)| (producer.clone(), mark.clone())));
        let newest = commit.marks.values().map(|mark| mark.accepted_ms).max().unwrap_or_default();
        spoor_model::forget_old_marks(marks, newest, MAX_MARKS);
    }
}

impl State for Catalog {
    type Entry = Commit;

    fn log(&self) -> LogId {
        LogId::Commits(self.partition)
    }

    fn link(&self) -> &Link {
        &self.link
    }

    fn apply(&mut self, commit: &Commit) {
        let follows = self.link.number + 1 == commit.link.number && self.link.leads_to(&commit.link);
        self.checkpoint = Arc::new(commit.checkpoint.after(follows.then_some(&*self.checkpoint)));
        self.link.advance(&commit.link);
        self.time_ms = commit.time_ms;
        self.born_ms = commit.born_ms.or(self.born_ms);
        if !commit.paging.is_empty() {
            self.update_paging(&commit.paging);
        }
        self.update_segments(commit);
        if !(commit.removed.is_empty() && commit.deleted.is_empty() && commit.garbage.is_empty()) {
            self.update_garbage(commit);
        }
        for (number, erasing) in &commit.erasures {
            let is_new = Arc::make_mut(&mut self.erasures).insert(*number, erasing.clone()).is_none();
            if let Some(instance) = erasing.erasure.whole_instance().filter(|_| is_new) {
                self.instances.remove(instance);
                self.losses.retain(|loss| loss.instance != *instance);
            }
        }
        for (instance, before_ms) in &commit.forgotten {
            match (self.instances.get_mut(instance), before_ms) {
                (Some(log), Some(before_ms)) => _ = Arc::make_mut(log).worlds.forget_before(*before_ms),
                _ => _ = self.instances.remove(instance),
            }
        }
        for (instance, log) in &commit.instances {
            Arc::make_mut(self.instances.entry(instance.clone()).or_default()).absorb(log);
        }
        self.losses.extend_from_slice(&commit.losses);
        self.gaps.extend_from_slice(&commit.gaps);
        self.gaps.drain(..self.gaps.len().saturating_sub(MAX_GAPS));
        if !commit.marks.is_empty() {
            self.update_marks(commit);
        }
        if !commit.recordings.is_empty() {
            let recordings = Arc::make_mut(&mut self.recordings);
            recordings.extend(commit.recordings.clone());
            recordings.retain(|producer, _| self.marks.contains_key(producer));
        }
    }

    fn snapshot(&self) -> Commit {
        let paged = HashSet::<_>::from_iter(self.opened.values().flat_map(|own| own.iter()).map(|it| &it.name));
        let (pages, retired) = (self.pages().cloned().collect(), self.retired.to_vec());
        Commit {
            partition: self.partition,
            link: self.link.clone(),
            time_ms: self.time_ms,
            added: self.items().filter(|segment| !paged.contains(&segment.name)).cloned().collect(),
            removed: Vec::new(),
            deleted: Vec::new(),
            garbage: self.garbage.to_vec(),
            born_ms: self.born_ms,
            erasures: (*self.erasures).clone(),
            checkpoint: self.checkpoint().clone(),
            marks: (*self.marks).clone(),
            recordings: (*self.recordings).clone(),
            instances: self.instances().map(|(instance, log)| (instance.clone(), log.clone())).collect(),
            forgotten: BTreeMap::new(),
            gaps: self.gaps.clone(),
            losses: self.losses.clone(),
            paging: Paging { pages, retired, unlisted: self.unlisted.clone(), ..self.index.snapshot() },
        }
    }

    fn unchanged(&self, link: Link) -> Commit {
        let checkpoint = self.checkpoint().clone();
        Commit { link, time_ms: self.time_ms, checkpoint, ..Self::empty(self.partition).snapshot() }
    }

    fn agrees_with(&self, snapshot: &Self) -> bool {
        self.places().eq(snapshot.places())
            && (&self.pages, &self.index) == (&snapshot.pages, &snapshot.index)
            && self.checkpoint() == snapshot.checkpoint()
    }
}

impl Inventory for Catalog {
    type Item = Segment;

    const ROOT: &str = names::SEGMENTS;

    fn empty(partition: Partition) -> Self {
        Self::empty(partition)
    }

    fn origin(object: &Path) -> Option<(usize, u64)> {
        names::origin(names::segment_of(object)?)
    }

    fn items(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.places().flatten()
    }

    fn paths(&self, segment: &Segment) -> Vec<Path> {
        segment.paths()
    }

    fn check(segment: &Segment, nth: usize, object: &[u8]) -> Result<(), DecodeError> {
        segment.format().check(segment, nth, object)
    }

    fn keeping(&self, keeps: impl Fn(&Segment) -> bool) -> Self {
        let kept = self.relisting(self.items().filter(|segment| keeps(segment)).cloned().collect(), true);
        Self { garbage: Arc::default(), retired: Arc::default(), ..kept }
    }

    fn needed(&self) -> HashSet<&str> {
        let parts = self.index.runs().map(|run| &run.part).chain(self.retired.iter()).map(Part::name);
        let pages = self.pages().map(|page| page.name());
        self.referenced().map(|segment| segment.name.as_str()).chain(pages).chain(parts).collect()
    }

    fn unopened(&self) -> Vec<&Arc<Page>> {
        self.pages().filter(|page| !self.opened.contains_key(page.name())).collect()
    }

    /// What an orphan holds is committed later under another name, so its folder is among those that are listed.
    fn folders(&self) -> BTreeSet<Path> {
        let segments = self.referenced().chain(self.pages().map(|page| &page.outline));
        let runs = self.index.is_begun().then(|| names::runs(self.partition));
        segments.map(|segment| names::folder(&segment.instance, &segment.surface)).chain(runs).collect()
    }

    fn spares(&self, object: &ObjectMeta) -> bool {
        let is_older = self.born_ms.is_none_or(|born_ms| object.last_modified.timestamp_millis() <= born_ms);
        names::is_set_aside(&object.location) || is_older && !names::is_part(&object.location)
    }
}

fn grouped(segments: impl Iterator<Item = Arc<Segment>>) -> BTreeMap<MergeGroup, Arc<Vec<Arc<Segment>>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    segments.for_each(|segment| groups.entry(segment.group()).or_default().push(segment));
    groups.values_mut().for_each(|segments| segments.sort_by_cached_key(|segment| segment.rank()));
    groups.into_iter().map(|(group, segments)| (group, Arc::new(segments))).collect()
}
