//! Mending a partition's commits and segments.
//!
//! A segment's name holds the commit that it was written for, so what lost commits listed is found among the objects.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use object_store::ObjectMeta;
use spoor_model::{InstanceId, Partition};
use spoor_privacy::Directives;
use spoor_store::{
    Appended, Catalog, Commit, Fault, Inventory, Log, LogId, Loss, Segment, State, StoreError, Walk, format_at, names,
    unless_damaged,
};

use super::{
    job::{ATTEMPTS, Repair, Repaired, too_busy},
    place::{Checked, Mending, Origin},
};
use crate::{label::Complete, verify::erased_leftovers};

impl Repair<'_> {
    pub(super) async fn history(
        &self,
        partition: Partition,
        backup: Option<&Complete>,
        directives: &Directives,
    ) -> Result<Repaired, StoreError> {
        let held = match self.backup.zip(backup) {
            Some((store, backup)) => backup.catalog(store, partition).await?.opened(store).await?,
            None => Catalog::empty(partition),
        };
        let (log, mut checked) = (Log::new(self.store.clone(), partition), Checked::default());
        for _ in 0..ATTEMPTS {
            // First, so that what a running compactor has written is committed by the time that the log is read.
            let objects = self.store.list_objects(&names::segments()).await?;
            let head = log.head().await?;
            let walk = Walk::of(&log).await?;
            let mend = async |part: &_| self.mend_part(part, &mut checked.mended_in_place).await;
            let catalog = Catalog::open(async || Ok(walk.state.clone()), mend).await?;
            let mut mending = Mending {
                repair: self,
                directives,
                catalog,
                held: &held,
                log_is_whole: walk.whole,
                backup,
                snapshot: Commit { added: Vec::new(), ..walk.state.snapshot() },
                copies: Vec::new(),
                found: HashMap::new(),
                repaired: Repaired::default(),
                checked: &mut checked,
            };
            let is_changed = mending.plan(walk, head, &objects).await?;
            if is_changed && !self.is_dry_run {
                mending.write().await?;
            }
            if !is_changed || self.install(&log, head, &mending.snapshot).await? == Appended::Won {
                mending.checked.mended_in_place.absorb(mending.repaired);
                return Ok(checked.mended_in_place);
            }
        }
        too_busy()
    }

    /// Deletes erased data that has come back, and the old commits that came with it.
    pub(super) async fn scrub(&self, partition: Partition, repaired: &mut Repaired) -> Result<(), StoreError> {
        let log = Log::new(self.store.clone(), partition);
        // After a dry run the log is still damaged.
        let Some(catalog) = unless_damaged(log.load().await)? else { return Ok(()) };
        let Some(leftovers) = unless_damaged(erased_leftovers(&log, &catalog).await)? else { return Ok(()) };
        let mended = leftovers.iter().map(|it| Fault::new(&it.objects[0].location, "cleared of what has been erased"));
        repaired.mended.extend(mended);
        if !self.is_dry_run {
            log.clear(&catalog, leftovers).await?;
            log.trim().await?;
        }
        Ok(())
    }
}

impl Mending<'_> {
    /// Works out the new state. False if the old one can stay.
    async fn plan(&mut self, walk: Walk<Catalog>, head: u64, objects: &[ObjectMeta]) -> Result<bool, StoreError> {
        let mut candidates: Vec<_> = self.catalog.items().map(|it| (it.clone(), Origin::Listed)).collect();
        let (unlisted, last_written_ms) =
            self.unlisted(objects, if self.repair.unhides { 0 } else { walk.whole_up_to }).await?;
        // A lost commit may have written nothing but pages or runs.
        let parts = objects.iter().map(|object| &object.location).filter(|path| names::is_part(path));
        let last_part =
            parts.filter_map(|path| self.catalog.log().entry_for::<Catalog>(path)).max().unwrap_or_default();
        let highest = unlisted.iter().map(|segment| segment.written_for()).fold(head.max(last_part), u64::max);
        self.snapshot.link = self.catalog.link().leap_past(highest.max(self.held.number()));
        let is_behind_backup = walk.whole_up_to < self.held.number();
        let mut is_changed = !walk.faults.is_empty() || !unlisted.is_empty() || is_behind_backup;
        is_changed |= last_part > head + 1 || !self.catalog.unreadable().is_empty();
        let is_index_trusted = walk.whole && !is_behind_backup;
        self.note_unreadable_parts(&unlisted);
        candidates.extend(unlisted.into_iter().map(|segment| (segment, Origin::Unlisted)));
        if is_behind_backup {
            self.take_facts_from_backup();
            candidates.extend(self.held.items().map(|segment| (segment.clone(), Origin::Backup)));
        }
        let how = if walk.whole { "a snapshot holds what it did" } else { "what it listed was found by its segments" };
        self.repaired.mended.extend(walk.faults.iter().map(|fault| Fault::new(&fault.object, how)));

        let mut places = BTreeMap::<_, Vec<_>>::new();
        for loss in &self.snapshot.losses {
            places.entry((loss.dataset, loss.instance.clone(), loss.surface.clone())).or_default();
        }
        for (segment, origin) in candidates {
            places.entry(segment.group()).or_default().push((segment, origin));
        }
        for (place, candidates) in places {
            self.place(place, candidates).await?;
        }

        let listed: HashSet<_> = self.snapshot.added.iter().map(|segment| segment.name.clone()).collect();
        is_changed |= listed.len() != self.catalog.items().count()
            || self.catalog.items().any(|segment| !listed.contains(&segment.name))
            || self.snapshot.losses != self.catalog.losses;
        self.snapshot.garbage.retain(|garbage| !listed.contains(&garbage.segment.name));
        let relisted = self.catalog.relisting(std::mem::take(&mut self.snapshot.added), is_index_trusted);
        Commit { added: self.snapshot.added, paging: self.snapshot.paging, .. } = relisted.snapshot();
        let garbage = HashSet::<_>::from_iter(self.snapshot.garbage.iter().map(|it| it.segment.name.as_str()));
        let is_staying = |name: &str| !garbage.contains(name) && names::commit_of(name) < self.snapshot.link.number;
        let staying = objects.iter().map(|object| &object.location).filter(|it| is_staying(names::stem(it)));
        self.snapshot.paging.unlisted = relisted.unlisted_among(staying, &[]);
        let now_ms = self.repair.now_ms;
        (self.snapshot.time_ms, self.snapshot.born_ms) = (now_ms, Some(now_ms.max(last_written_ms)));
        self.snapshot.checkpoint.restored = true;
        Ok(is_changed)
    }

    /// What a damaged page listed is found by the names of the objects. If fewer are there, some are lost too.
    fn note_unreadable_parts(&mut self, unlisted: &[Arc<Segment>]) {
        for (part, _) in self.catalog.unreadable() {
            let how =
                if part.is_page() { "what it listed was found by its segments" } else { "the index is made anew" };
            self.repaired.mended.push(Fault::new(part.path(), how));
        }
        // After lost commits, it may have been replaced and deleted as usual.
        for page in self.catalog.unopened().into_iter().filter(|_| self.log_is_whole) {
            let found =
                unlisted.iter().filter(|it| page.may_list(&it.name) && it.group() == page.outline.group()).count();
            if found < page.count {
                let cost = format_args!("it listed {} segments, of which {found} are sound in the store", page.count);
                self.repaired.lost.push(Fault::new(page.part().path(), cost));
                self.snapshot.losses.push(Loss::of(&page.outline));
            }
        }
    }

    /// The log may have lost the only record of names, worlds and marks that the backup has.
    fn take_facts_from_backup(&mut self) {
        let Commit { instances, marks, checkpoint, erasures, link, .. } = self.held.snapshot();
        let is_erased = |id: &InstanceId| {
            let later = self.directives.erasures.iter().filter(|erasure| !erasures.contains_key(&erasure.number));
            later.into_iter().any(|erasure| erasure.whole_instance() == Some(id))
        };
        for (instance, log) in instances.iter().filter(|(id, _)| !is_erased(id)) {
            self.snapshot.instances.entry(instance.clone()).or_default().absorb(log);
        }
        marks.into_iter().for_each(|(producer, mark)| _ = self.snapshot.marks.entry(producer).or_insert(mark));
        if self.catalog.number() < self.held.number() {
            self.snapshot.checkpoint = checkpoint;
            self.snapshot.erasures.extend(erasures);
            // It may hold what those erasures have taken. Unlisted, it is searched for that.
            self.snapshot.garbage.clear();
            self.snapshot.link = link.leap(self.snapshot.link.number, self.snapshot.link.branch);
        }
    }

    /// The segments that were written for commits after `number` or that a damaged page may list, and that nothing else
    /// lists. With them, when the partition's last object was written.
    async fn unlisted(&self, objects: &[ObjectMeta], number: u64) -> Result<(Vec<Arc<Segment>>, i64), StoreError> {
        let (store, mut segments, mut last_written_ms) = (self.repair.store, Vec::new(), 0);
        let (log, needed) = (LogId::Commits(self.catalog.partition()), self.catalog.needed());
        let unopened = self.catalog.unopened();
        for ObjectMeta { location, last_modified, .. } in objects {
            let Some(commit) = log.entry_for::<Catalog>(location) else { continue };
            last_written_ms = last_written_ms.max(last_modified.timestamp_millis());
            let name = names::stem(location);
            let is_sought = commit > number || unopened.iter().any(|page| self.catalog.may_have_paged(page, location));
            if let Some(format) = format_at(location).filter(|_| is_sought && !needed.contains(name)) {
                let object = store.get(location).await?.unwrap_or_default();
                // One of a page's that is damaged too is not found, and so is told as lost.
                let counts = |segment: &Segment| commit > number || format.check(segment, 0, &object).is_ok();
                segments.extend(format.describe(name, &object).ok().filter(counts).map(Arc::new));
            }
        }
        Ok((segments, last_written_ms))
    }

    /// Copies the segments that the new state takes from the backup.
    async fn write(&self) -> Result<(), StoreError> {
        let Repair { store, backup, .. } = *self.repair;
        let Some(backup) = backup else { return Ok(()) };
        for object in self.copies.iter().flat_map(|segment| self.held.objects_of(segment)) {
            store.replace(&object.path, object.read(backup).await?).await?;
        }
        Ok(())
    }
}
