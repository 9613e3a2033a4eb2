//! Choosing the segments of one dataset, instance and surface. Of segments that cover one another the newest counts, since that
//! is the merged, expired or erased form of the others.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use spoor_model::Window;
use spoor_paths::{Filter, SessionId};
use spoor_privacy::{Directives, Erasure};
use spoor_store::{
    Catalog, Commit, Covered, Cut, Fault, Garbage, Inventory, Kept, Loss, MergeGroup, NewSegment, Segment, Source,
    Span, Stage, State, StoreError, names, unless_damaged,
};

use super::{
    job::{Repair, Repaired},
    selection::Selection,
};
use crate::{label::Complete, verify::continuity};

/// The stream holds only the latest minutes, so only the latest pieces can be read from it a second time.
const MAX_COVERED: usize = 10_000;

/// A segment that may count.
type Candidate = (Arc<Segment>, Origin);

/// Where a segment that may count was found, most trusted first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Listed,
    Unlisted,
    Backup,
}

/// One attempt to mend a partition.
pub struct Mending<'a> {
    pub repair: &'a Repair<'a>,
    pub directives: &'a Directives,
    /// What the log adds up to, as far as it can be read, and what the backup has.
    pub catalog: Catalog,
    pub held: &'a Catalog,
    pub log_is_whole: bool,
    pub backup: Option<&'a Complete>,
    /// The new state, and the segments that it needs from the backup.
    pub snapshot: Commit,
    pub copies: Vec<Arc<Segment>>,
    /// The sessions that go on beyond the checkpoint, each with the lowest offset and the latest time found there.
    pub found: HashMap<SessionId, (u64, i64)>,
    pub repaired: Repaired,
    pub checked: &'a mut Checked,
}

/// What outlasts an attempt, so that the next reads only what is new.
#[derive(Default)]
pub struct Checked {
    /// The segments that have been found sound, with the pieces of those of paths.
    sound: HashMap<String, Vec<Span>>,
    pub mended_in_place: Repaired,
}

impl Mending<'_> {
    /// Chooses the segments of one dataset, instance and surface.
    pub async fn place(&mut self, group: MergeGroup, mut candidates: Vec<Candidate>) -> Result<(), StoreError> {
        let ((dataset, instance, surface), log_is_whole) = (group.clone(), self.log_is_whole);
        let is_here = |loss: &Loss| (loss.dataset, &loss.instance, &loss.surface) == (dataset, &instance, &surface);
        let mut unreadable = Vec::new();
        for (segment, _) in candidates.iter().filter(|(_, origin)| *origin == Origin::Listed) {
            if !self.checked.sound.contains_key(&segment.name) && !self.mend_in_place(segment).await? {
                unreadable.push(segment.clone());
            }
        }
        // A merged segment can be put together again from those that it was made of.
        let wanted: Vec<_> = (unreadable.iter().map(|segment| Loss::of(segment)))
            .chain(self.snapshot.losses.iter().filter(|loss| is_here(loss)).cloned())
            .collect();
        let garbage = self.catalog.garbage().iter().map(|garbage| (garbage.segment.clone(), Origin::Unlisted));
        let sources = garbage.chain(self.held.items().map(|segment| (segment.clone(), Origin::Backup)));
        candidates.extend(sources.filter(|(segment, _)| wanted.iter().any(|loss| loss.was_made_of(segment))));
        // A writer whose commits were lost may have cut a session elsewhere than the one that went on, and its later
        // piece is then no form of the listed one. Only an erasure's rewrite has to come before what a whole log lists.
        let is_done = |it: &Erasure| self.catalog.erasures().get(&it.number).is_some_and(|it| it.stage == Stage::Done);
        let mut here = self.directives.erasures.iter().filter(|erasure| erasure.has_place(&instance, &surface));
        let is_settled = log_is_whole && here.all(is_done);
        // Records are known only by what they say, and two that say the same may both count.
        let is_trusted = |origin| origin == Origin::Listed && log_is_whole && dataset.is_some();
        candidates.sort_by_key(|(segment, origin)| {
            let is_first = is_trusted(*origin) || is_settled && *origin == Origin::Listed;
            (!is_first, Reverse(segment.written_for()), *origin, Reverse(segment.bytes))
        });

        let (mut selection, mut read) = (Selection::default(), HashSet::new());
        let is_contested = candidates.iter().any(|(_, origin)| *origin != Origin::Listed) || !log_is_whole;
        for (segment, origin) in candidates {
            let erasures = self.erasures_for(&segment, origin);
            let sound = self.checked.sound.get(&segment.name);
            let mut spans = sound.filter(|_| origin == Origin::Listed && erasures.is_empty()).cloned();
            // There may be too many records to remember, so they are read again where they matter.
            if let Some(spans) = spans.as_mut().filter(|_| dataset.is_some() && is_contested) {
                let head = unless_damaged(self.repair.store.read_for_spans(&segment).await)?.unwrap_or_default();
                *spans = segment.format().spans(&segment, &head).unwrap_or_default();
            }
            if let Some(spans) = spans.filter(|spans| is_trusted(origin) || spans.iter().all(|it| selection.lacks(it)))
            {
                selection.add(spans);
                read.insert(segment.name.clone());
                self.snapshot.added.push(segment);
            } else if !read.contains(&segment.name) && self.take(&segment, origin, &erasures, &mut selection).await? {
                read.insert(segment.name.clone());
            }
        }
        let spans = selection.into_spans();
        self.close_found_sessions();

        for segment in unreadable.iter().filter(|segment| !read.contains(&segment.name)) {
            self.set_aside(segment, &spans);
        }
        for loss in self.snapshot.losses.iter_mut().filter(|loss| is_here(loss)) {
            loss.sought_in.extend(self.backup.filter(|backup| backup.may_have(self.held, loss)).map(|it| it.time_ms));
        }
        let holes = continuity::join(spans, &self.snapshot.losses).holes;
        for (fault, window) in holes {
            self.repaired.lost.push(Fault::new(fault.object, format_args!("{}, which are in no copy", fault.problem)));
            self.snapshot.losses.push(Loss::during(group.clone(), window));
        }
        Ok(())
    }

    /// Whether the objects of a listed segment are sound, or have been replaced by the backup's.
    async fn mend_in_place(&mut self, segment: &Arc<Segment>) -> Result<bool, StoreError> {
        let mut objects = Vec::new();
        for object in self.catalog.objects_of(segment) {
            objects.push(self.repair.mend(&object, &mut self.checked.mended_in_place).await?);
        }
        let Some(objects) = objects.into_iter().collect::<Option<Vec<_>>>() else { return Ok(false) };
        let pieces = if segment.dataset.is_none() { spans(segment, &objects[0])? } else { Vec::new() };
        self.checked.sound.insert(segment.name.clone(), pieces);
        Ok(true)
    }

    /// Lists what a segment holds beyond the selection: itself if that is all of it, and else a new one. False if it
    /// cannot be read.
    async fn take(
        &mut self,
        segment: &Arc<Segment>,
        origin: Origin,
        erasures: &[Erasure],
        selection: &mut Selection,
    ) -> Result<bool, StoreError> {
        let from = self.repair.backup.filter(|_| origin == Origin::Backup).unwrap_or(self.repair.store);
        let (path, format, mut objects) = (segment.path(), segment.format(), Vec::new());
        for object in self.catalog.objects_of(segment) {
            objects.push(unless_damaged(object.read(from).await)?);
        }
        let Some(main) = objects[0].clone() else { return Ok(false) };
        // It may be from a writer that lost the race, and hold what the winner has left to the stream.
        let may_have_lost = origin == Origin::Unlisted && segment.written_for() <= self.catalog.number();
        let here =
            Filter { instance: Some(segment.instance.clone()), surface: Some(segment.surface.clone()), ..Filter::ALL };
        let is_listed = |chosen: &Span| self.catalog.segments(&here).any(|it| it.name == chosen.segment.name);
        let keeps = |span: &Span| {
            let mut open =
                self.catalog.checkpoint().open.iter().filter(|open| may_have_lost && open.session.id == span.session);
            if !open.all(|open| open.progress.is_some_and(|progress| span.last <= progress.offset)) {
                return Kept::Apart(Vec::new());
            } else if selection.lacks(span) {
                return Kept::All;
            }
            // What a chosen piece lacks may have been erased from it. And a listed one is the writer's that went on.
            let is_erased = self.directives.erasures.iter().any(|erasure| {
                erasure.has_place(&segment.instance, &segment.surface)
                    && erasure.has_player(span.player.as_ref().map_or("", |player| player.as_str()))
                    && erasure.ordered_ms >= span.window.from_ms
            });
            Kept::Apart(selection.between(span, |chosen| !is_erased && !is_listed(chosen)))
        };

        let mut taken = spans(segment, &main)?;
        let is_whole = objects.iter().all(Option::is_some)
            && !names::is_set_aside(&path)
            && taken.iter().all(|span| keeps(span) == Kept::All)
            && erasures.iter().all(|erasure| format.is_touched(&main, erasure) == Ok(false));
        if is_whole {
            self.copies.extend((origin == Origin::Backup).then(|| segment.clone()));
            self.snapshot.added.push(segment.clone());
        } else {
            // An erasure waits for the garbage from before its rewriting has ended. Any other's data goes at once.
            let is_awaited = |erasure: &Erasure| {
                matches!(self.snapshot.erasures.get(&erasure.number).map(|it| it.stage), Some(Stage::Rewriting { .. }))
            };
            let is_replaced = origin != Origin::Backup
                && taken.iter().all(|span| keeps(span) == Kept::All || selection.holds(span))
                && erasures.iter().all(|erasure| is_awaited(erasure) || format.is_touched(&main, erasure) == Ok(false));
            let source = Source { segment: segment.clone(), objects: vec![main] };
            let left = format.rewrite(&[source], &Cut { keep_from_s: 0, erasures, keeps: &keeps });
            let left = left.map_err(|error| error.cause)?;
            // Unlisted, it would never be swept, and so would outlive retention.
            if is_replaced && self.catalog.garbage().iter().all(|it| it.segment.name != segment.name) {
                self.snapshot.garbage.push(Garbage { removed_ms: self.repair.now_ms, segment: segment.clone() });
            }
            let Some(left) = left else {
                if origin == Origin::Listed {
                    self.repaired.mended.push(Fault::new(path, "unlisted, since a later segment holds the same"));
                }
                return Ok(true);
            };
            let new = NewSegment::listed(&mut self.snapshot, left, Some(segment.rank()));
            taken = spans(&new.segment, &new.objects[0])?;
            // At once, since there may be more of them than fit in memory.
            if !self.repair.is_dry_run {
                self.repair.store.write_segment(&new).await?;
            }
        }
        let how = match origin {
            Origin::Backup => "taken from the backup",
            _ if is_whole => "listed again",
            _ => "listed again as a new segment, with all that is sound in it",
        };
        self.repaired.mended.push(Fault::new(path, how));
        if origin != Origin::Listed {
            self.note_found(segment, origin, &taken);
        }
        selection.add(taken);
        Ok(true)
    }

    /// The erasures that have passed a segment by, and that no compactor will apply to it.
    fn erasures_for(&self, segment: &Segment, origin: Origin) -> Vec<Erasure> {
        let stage = |catalog: &Catalog, erasure: &Erasure| catalog.erasures().get(&erasure.number).map(|it| it.stage);
        let is_missed = |erasure: &&Erasure| match (origin, stage(&self.catalog, erasure)) {
            (Origin::Backup, _) => stage(self.held, erasure) != Some(Stage::Done),
            // The store is older than the backup, whose word that the erasure has been carried out is taken over.
            (_, own) if own != self.snapshot.erasures.get(&erasure.number).map(|it| it.stage) => {
                segment.written_for() <= self.held.number() || erasure.player.is_some()
            }
            (Origin::Listed, _) if self.log_is_whole => false,
            (Origin::Listed, Some(Stage::Deleting { commit })) => segment.written_for() <= commit,
            // Its name does not tell a rewrite of what came before the erasure from what came after.
            // Once it is done, only an instance's past may have been sent again.
            (Origin::Unlisted, Some(stage)) => stage != Stage::Done || erasure.player.is_some(),
            _ => false,
        };
        let here =
            self.directives.erasures.iter().filter(|erasure| erasure.has_place(&segment.instance, &segment.surface));
        let logs = || self.catalog.instances().chain(self.held.instances()).filter(|(id, _)| **id == segment.instance);
        here.filter(is_missed).map(|erasure| erasure.by_dates(logs())).collect()
    }

    /// What the commit of a segment that was found again would have said.
    fn note_found(&mut self, segment: &Segment, origin: Origin, spans: &[Span]) {
        if !segment.dataset.is_some_and(|dataset| dataset.is_own()) {
            let log = self.snapshot.instances.entry(segment.instance.clone()).or_default();
            spans.iter().for_each(|span| log.reported(span.window));
        }
        let is_later = segment.written_for() > self.catalog.number();
        if !is_later && origin == Origin::Backup {
            return;
        }
        let mut windows = BTreeMap::<_, Window>::new();
        for span in spans {
            // A player's records in one segment are covered together.
            let session = segment.dataset.is_none().then_some(span.session);
            let window = windows.entry((session, span.player.clone(), span.kind)).or_insert(span.window);
            *window = window.union(span.window);
            if let Some(session) = session.filter(|_| is_later) {
                let (first, last_ms) = self.found.entry(session).or_insert((span.first, span.window.to_ms));
                (*first, *last_ms) = (span.first.min(*first), span.window.to_ms.max(*last_ms));
            }
        }
        // Its writer may have read beyond the checkpoint, and then the stream brings its events a second time.
        let checkpoint = &mut self.snapshot.checkpoint;
        let room = MAX_COVERED.saturating_sub(checkpoint.covered.len());
        checkpoint.covered.extend(windows.into_iter().take(room).map(|((_, player, kind), window)| Covered {
            dataset: segment.dataset,
            instance: segment.instance.clone(),
            player,
            kind,
            window,
            repaired_ms: self.repair.now_ms,
        }));
    }

    /// A session that was found to go on beyond the checkpoint is no longer open. If samples lie between the two, only
    /// the stream has them, and they become a session of their own.
    fn close_found_sessions(&mut self) {
        let (branch, read_ms) = (self.snapshot.link.branch, self.snapshot.checkpoint.stored_ns / 1_000_000);
        self.snapshot.checkpoint.open.retain_mut(|open| {
            let Some((first, last_ms)) = self.found.get(&open.session.id) else { return true };
            // A writer with a copy of the stream may have had fewer of its samples than the checkpoint's.
            let has_hole = *first > open.progress.map_or(0, |progress| progress.offset) || *last_ms < read_ms;
            open.session.id = open.session.id.derived(branch);
            open.progress = None;
            has_hole && open.first_unwritten.is_some()
        });
    }

    fn set_aside(&mut self, segment: &Segment, kept: &[Span]) {
        let loss = Loss::of(segment);
        let replaces =
            |other: &Segment| other.written_for() > segment.written_for() && other.window.covers(loss.window);
        if kept.iter().any(|span| replaces(&span.segment)) {
            return self.repaired.mended.push(Fault::new(segment.path(), "unlisted, since it has been merged"));
        }
        let found = kept.iter().filter(|span| loss.was_made_of(&span.segment)).count();
        let cost = format_args!(
            "set aside. It held play on {} of instance {} from {} to {} (Unix ms), of which {found} pieces were found elsewhere",
            segment.surface, segment.instance, loss.window.from_ms, loss.window.to_ms
        );
        self.repaired.lost.push(Fault::new(segment.path(), cost));
        self.snapshot.losses.push(loss);
    }
}

fn spans(segment: &Arc<Segment>, main: &[u8]) -> Result<Vec<Span>, StoreError> {
    segment.format().spans(segment, main).map_err(|cause| StoreError::unreadable(&segment.path(), cause))
}
