//! A partition's state: the sum of its commits. It has no I/O, and is cheap to clone.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use object_store::{ObjectMeta, path::Path};
use spoor_datasets::DatasetId;
use spoor_model::{InstanceId, InstanceLog, Partition, ProducerId, wire::DecodeError};
use spoor_paths::Filter;

use crate::{
    Checkpoint, Commit, Erasing, Gap, Garbage, Inventory, Link, LogId, Loss, MergeGroup, ProducerMark, Recording,
    Segment, State, names,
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

    /// The segments of paths at the filter's instances and surfaces, whatever their time, each surface's in written order.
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

    /// The segments of each dataset, instance and surface, in written order.
    pub fn places(&self) -> impl Iterator<Item = &[Arc<Segment>]> {
        self.segments.values().map(|segments| segments.as_slice())
    }

    /// The removed segments that have yet to be deleted, oldest first.
    pub fn garbage(&self) -> &[Garbage] {
        &self.garbage
    }

    /// Every segment whose objects may rightly be in the store.
    pub fn referenced(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.places().flatten().chain(self.garbage.iter().map(|garbage| &garbage.segment))
    }

    /// The erasures that its owner has taken up, by their numbers.
    pub fn erasures(&self) -> &BTreeMap<u64, Erasing> {
        &self.erasures
    }

    fn update_garbage(&mut self, commit: &Commit) {
        let (garbage, deleted) = (Arc::make_mut(&mut self.garbage), HashSet::<_>::from_iter(&commit.deleted));
        garbage.retain(|garbage| !deleted.contains(&garbage.segment.name));
        garbage.extend_from_slice(&commit.garbage);
        let removed_ms = commit.time_ms;
        garbage.extend(commit.removed.iter().map(|segment| Garbage { removed_ms, segment: segment.clone() }));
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
        for removed in &commit.removed {
            Arc::make_mut(self.segments.entry(removed.group()).or_default())
                .retain(|segment| segment.name != removed.name);
        }
        for added in &commit.added {
            let segments = Arc::make_mut(self.segments.entry(added.group()).or_default());
            segments.insert(segments.partition_point(|segment| segment.rank() <= added.rank()), added.clone());
        }
        if !(commit.removed.is_empty() && commit.deleted.is_empty() && commit.garbage.is_empty()) {
            self.update_garbage(commit);
        }
        self.segments.retain(|_, segments| !segments.is_empty());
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
        Commit {
            partition: self.partition,
            link: self.link.clone(),
            time_ms: self.time_ms,
            added: self.items().cloned().collect(),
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
        }
    }

    fn unchanged(&self, link: Link) -> Commit {
        let checkpoint = self.checkpoint().clone();
        Commit { link, time_ms: self.time_ms, checkpoint, ..Self::empty(self.partition).snapshot() }
    }

    fn agrees_with(&self, snapshot: &Self) -> bool {
        self.places().eq(snapshot.places()) && self.checkpoint() == snapshot.checkpoint()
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
        let mut kept = Self { garbage: Arc::default(), ..self.clone() };
        kept.segments.retain(|_, segments| {
            Arc::make_mut(segments).retain(|segment| keeps(segment));
            !segments.is_empty()
        });
        kept
    }

    fn needed(&self) -> HashSet<&str> {
        self.referenced().map(|segment| segment.name.as_str()).collect()
    }

    /// What an orphan holds is committed later under another name, so its folder is among those that are listed.
    fn folders(&self) -> BTreeSet<Path> {
        self.referenced().map(|segment| names::folder(&segment.instance, &segment.surface)).collect()
    }

    fn spares(&self, object: &ObjectMeta) -> bool {
        names::is_set_aside(&object.location)
            || self.born_ms.is_none_or(|born_ms| object.last_modified.timestamp_millis() <= born_ms)
    }
}
