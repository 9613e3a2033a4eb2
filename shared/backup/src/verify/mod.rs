//! Checking a whole store, which may be in use: every log, and every object that it lists. Nothing is written.

pub mod continuity;
mod verdict;

use std::collections::HashSet;

use object_store::ObjectMeta;
use spoor_model::Partition;
use spoor_store::{
    Catalog, Fault, Inventory, Leftover, Log, LogId, Milestone, Object, Stage, State, Store, StoreError, Walk, names,
    terrain::Atlas,
};

pub use self::verdict::{Amount, RecordedGap, TerrainAmount, Verdict, terrain_amount};
use crate::{
    label::{Label, has_commits},
    survey::Survey,
};

/// Reads every commit, directive, zone, segment and pack that counts. It fails only if there is no store here, or it does
/// not answer.
pub async fn verify(store: &Store) -> Result<Verdict, StoreError> {
    let mut check = Check { store, is_backup: false, verdict: Verdict::default() };
    check.identity().await?;
    let (segments, packs) =
        (store.list_objects(&Catalog::ROOT.into()).await?, store.list_objects(&Atlas::ROOT.into()).await?);
    let mut catalogs = Vec::new();
    for partition in Partition::all(check.verdict.partitions) {
        catalogs.push(check.commits(partition, &segments).await?);
        let atlases = Log::atlases(store.clone(), partition);
        check.log(&atlases, async || Ok(Walk::of(&atlases).await?.state), &packs, |_, _| ()).await?;
    }
    check.orphans(&catalogs, segments);
    check.verdict.faults.extend(store.directive_faults().await?);
    if let Err(error) = store.waiting_beats().await {
        check.note(error).await?;
    }
    let zones = Walk::of(&Log::zones(store.clone())).await?;
    check.verdict.zones = zones.state.zones().len() as u64;
    check.verdict.faults.extend(zones.faults);
    check.verdict.terrain = terrain_amount(store, check.verdict.partitions).await?;
    Ok(check.verdict)
}

/// An object is written for the next entry, and never for one beyond it. So `objects`, which were listed before this
/// call, show a log that has lost its end.
pub async fn lost_end<I: Inventory>(log: &Log<I>, objects: &[ObjectMeta]) -> Result<Option<(u64, Fault)>, StoreError> {
    let latest = objects.iter().filter_map(|object| log.id.entry_for::<I>(&object.location)).max().unwrap_or_default();
    let (next, problem) =
        (log.head().await? + 1, format!("it is missing, although objects were written for number {latest}"));
    Ok((latest > next).then(|| (latest, Fault::new(names::entry(log.id, next), problem))))
}

/// Unlisted objects that hold what a finished erasure has taken, as after an old copy was laid over the store.
pub async fn erased_leftovers(log: &Log, catalog: &Catalog) -> Result<Vec<Leftover>, StoreError> {
    let done = catalog.erasures().values().filter(|erasing| erasing.stage == Stage::Done);
    let erasures: Vec<_> = done.map(|erasing| erasing.erasure.by_dates(catalog.instances())).collect();
    if erasures.is_empty() {
        return Ok(Vec::new());
    }
    log.leftovers(catalog, |commit| if commit <= catalog.number() { &erasures } else { &[] }).await
}

struct Check<'a> {
    store: &'a Store,
    is_backup: bool,
    verdict: Verdict,
}

impl Check<'_> {
    fn fault(&mut self, object: impl ToString, problem: impl ToString) {
        self.verdict.faults.push(Fault::new(object, problem));
    }

    async fn note(&mut self, error: StoreError) -> Result<(), StoreError> {
        self.verdict.faults.push(self.store.blame(error).await?);
        Ok(())
    }

    /// Finds out whether this is a store or a backup, and how many partitions it has.
    async fn identity(&mut self) -> Result<(), StoreError> {
        let label = Label::read(self.store).await;
        self.is_backup = !matches!(label, Ok(None));
        if self.is_backup && has_commits(self.store).await? {
            self.fault(names::backup_label(), "it lies in a store, and makes that pass for a backup");
            self.is_backup = false;
        }
        match label {
            Ok(Some(label)) if self.is_backup => self.backup(&label).await?,
            Ok(_) => {}
            Err(error) => self.note(error).await?,
        }
        let error = match self.store.manifest().await {
            Ok(Some(manifest)) => {
                self.verdict.partitions = manifest.partitions;
                self.verdict.faults.extend(manifest.check_whole().err().map(|why| Fault::new(names::manifest(), why)));
                return Ok(());
            }
            Ok(None) => None,
            Err(error) => Some(error),
        };
        let last = self.store.list(&names::logs()).await?.iter().filter_map(names::partition_of).max();
        if error.is_none() && last.is_none() && !self.is_backup {
            return Err(StoreError::not_a_store());
        }
        self.verdict.partitions = last.map_or(0, |last| last.saturating_add(1));
        self.note(error.unwrap_or_else(|| StoreError::missing(&names::manifest()))).await
    }

    async fn backup(&mut self, label: &Label) -> Result<(), StoreError> {
        self.verdict.unfinished_backup_ms = label.unfinished_ms;
        let Some(complete) = &label.complete else {
            self.fault(names::backup_label(), "the backup is not complete: run spoor backup again");
            return Ok(());
        };
        self.verdict.backup_ms = Some(complete.time_ms);
        for (partition, Milestone { number, .. }) in complete.partitions() {
            if Log::new(self.store.clone(), partition).head().await? < number {
                self.fault(names::snapshot(LogId::Commits(partition), number), "it is missing");
            }
        }
        if Log::zones(self.store.clone()).head().await? < complete.zones.number {
            self.fault(names::snapshot(LogId::Zones, complete.zones.number), "it is missing");
        }
        Ok(())
    }

    /// Checks one log and all that it lists. `objects` are all that lay in its folder before.
    async fn log<I: Inventory, T>(
        &mut self,
        log: &Log<I>,
        load: impl AsyncFn() -> Result<I, StoreError>,
        objects: &[ObjectMeta],
        learn: impl Fn(&Object<I>, &[u8]) -> T,
    ) -> Result<(Walk<I>, Survey<I, T>), StoreError> {
        let walk = Walk::of(log).await?;
        let survey = Survey::check(self.store, load, learn).await?;
        self.verdict.faults.extend(walk.faults.iter().cloned().chain(survey.faults()));
        // A backup gets its objects first, from however far on the store is.
        if !self.is_backup {
            self.verdict.faults.extend(lost_end(log, objects).await?.map(|(_, fault)| fault));
        }
        Ok((walk, survey))
    }

    /// Besides, the pieces of each session have to fit together.
    async fn commits(&mut self, partition: Partition, objects: &[ObjectMeta]) -> Result<Catalog, StoreError> {
        let pieces_in = |Object { item, nth, .. }: &Object<Catalog>, object: &[u8]| match (item.dataset, nth) {
            (None, 0) => item.format().spans(item, object).unwrap_or_default(),
            _ => Vec::new(),
        };
        let (store, log) = (self.store, Log::new(self.store.clone(), partition));
        let load = async || Ok(Walk::of(&log).await?.state);
        let open = async || Catalog::open(&load, async |part| store.check_part(part).await).await;
        let (walk, survey) = self.log(&log, open, objects, pieces_in).await?;
        let catalog = &survey.state;
        self.verdict.faults.extend(catalog.unreadable().iter().map(|(_, fault)| fault.clone()));
        let unopened = catalog.unopened();
        for segments in catalog.places() {
            let sound = segments.iter().filter(|segment| survey.is_sound(segment));
            let pieces = sound.clone().flat_map(|segment| survey.of(segment)).flatten().flatten();
            let joined = continuity::join(pieces.cloned().collect(), &catalog.losses);
            self.verdict.sessions += joined.sessions;
            self.verdict.points += joined.points;
            // What follows from a fault that has been named is not another.
            let lacks_a_page = unopened.iter().any(|page| page.outline.group() == segments[0].group());
            if walk.whole && sound.count() == segments.len() && !lacks_a_page {
                self.verdict.faults.extend(joined.overlaps);
                self.verdict.faults.extend(joined.holes.into_iter().map(|(fault, _)| fault));
            }
        }
        if walk.whole && !self.is_backup && unopened.is_empty() {
            let leftovers = erased_leftovers(&log, catalog).await?;
            for object in leftovers.iter().flat_map(|leftover| &leftover.objects) {
                self.fault(&object.location, "it holds what has been erased");
            }
        }
        self.verdict.commits += walk.sound;
        catalog.items().for_each(|segment| self.verdict.segments.add(segment));
        catalog.garbage().iter().for_each(|garbage| self.verdict.garbage.add(&garbage.segment));
        self.verdict.gaps.extend(catalog.gaps.iter().map(|gap| RecordedGap { partition, gap: gap.clone() }));
        Ok(survey.state)
    }

    /// Notes the objects that no commit lists, and that are not on their way either.
    fn orphans(&mut self, catalogs: &[Catalog], objects: Vec<ObjectMeta>) {
        let needed: HashSet<_> = catalogs.iter().flat_map(Catalog::needed).collect();
        let unopened = Vec::from_iter(catalogs.iter().flat_map(Catalog::unopened));
        for ObjectMeta { location, size, .. } in objects {
            let origin = Catalog::origin(&location).filter(|_| !self.is_backup);
            let is_ahead = origin.is_some_and(|(nth, commit)| catalogs.get(nth).is_some_and(|it| commit > it.number()));
            if !is_ahead
                && !needed.contains(names::stem(&location))
                && !unopened.iter().any(|it| it.may_have(&location))
            {
                self.verdict.orphan_bytes += size;
                self.verdict.orphans.push(location.to_string());
            }
        }
        self.verdict.orphans.sort();
    }
}
