//! Putting a backup's state into a store: an empty one, or one that is damaged or has moved on.

use std::{collections::HashSet, sync::Arc};

use object_store::path::Path;
use spoor_model::Partition;
use spoor_store::{
    Appended, Catalog, Checkpoint, Commit, Inventory, Log, Manifest, Segment, State, Store, StoreError, Walk,
    format_at, names, terrain::Atlas, unless_damaged,
};

use crate::{
    label::{Complete, Label},
    newer::Newer,
    survey::Survey,
    transfer::{OnDamage, Transfer, Transferred},
};

/// A restore that has looked at both sides and has written nothing yet.
#[derive(Debug)]
pub struct Restore {
    /// When the backup was begun.
    pub backup_ms: i64,
    /// What only the store has.
    pub newer: Newer,
    /// The store is that of another deployment than the backup.
    pub is_foreign: bool,
    backup: Store,
    complete: Complete,
    store: Store,
    /// The backup's.
    manifest: Manifest,
    /// The store's, if it has one that can be read.
    own: Option<Manifest>,
    parts: Vec<Part>,
    /// The main objects of the store's segments that the backup does not list.
    others: Vec<Path>,
    /// By the store's clock, which is the one that the sweeper compares with.
    last_written_ms: i64,
}

#[derive(Debug)]
struct Part {
    catalog: Catalog,
    /// Where the store's log ended when it was looked at.
    head: u64,
    /// No commit or segment on either side has a higher number.
    highest: u64,
    /// The store's segments of the audit log that stay listed.
    audit: Vec<Arc<Segment>>,
}

#[derive(Debug)]
pub struct Restored {
    /// What the store lists now.
    pub segments: Transferred,
    /// The objects that it has besides. They are never swept.
    pub unlisted: u64,
}

impl Restore {
    /// Reads the backup's catalogs, and finds out what they would replace.
    pub async fn plan(backup: &Store, store: &Store) -> Result<Self, StoreError> {
        let label = Label::require(backup).await?;
        let complete = label.completed()?;
        let own = accept(store, &label.of).await?;
        let is_foreign = own.as_ref().is_some_and(|own| !own.is_of(&label.of));
        let objects = store.list_objects(&names::segments()).await?;

        let (mut newer, mut parts, mut others) = (Newer::default(), Vec::new(), Vec::new());
        for partition in Partition::all(label.of.partitions) {
            let backed_up = complete.partitions().find(|(it, _)| *it == partition).map(|(_, milestone)| milestone);
            let (catalog, log) = (complete.catalog(backup, partition).await?, Log::new(store.clone(), partition));
            let (head, opened) = (log.head().await?, catalog.opened(backup).await?);
            let written =
                objects.iter().filter_map(|it| Some((&it.location, log.id.entry_for::<Catalog>(&it.location)?)));
            let latest_segment = written.clone().map(|(_, commit)| commit).max().unwrap_or_default();
            let mut audit = Vec::new();
            let own = Catalog::open(async || log.load().await, async |part| store.check_part(part).await).await;
            let mut paths: Vec<_> = match unless_damaged(own)? {
                Some(own) if own.number() + 1 >= latest_segment && own.number() > 0 => {
                    // An older copy, or another deployment, may have names that the backup's erasures have taken.
                    if !is_foreign && backed_up.is_some_and(|milestone| own.link().has_passed(milestone)) {
                        audit = later_audit(store, &own, &opened).await?;
                    }
                    let unopened = own.unopened();
                    let is_paged =
                        |path: &&Path| format_at(path).is_some() && unopened.iter().any(|it| it.may_have(path));
                    let paged = written.clone().map(|(path, _)| path).filter(is_paged).cloned();
                    own.items().map(|segment| segment.path()).chain(paged).collect()
                }
                // Without a whole log, any object that is later than the backup may have counted.
                _ => written
                    .clone()
                    .filter(|(path, commit)| format_at(path).is_some() && (is_foreign || *commit > catalog.number()))
                    .map(|(path, _)| path.clone())
                    .collect(),
            };
            let mut listed = opened.needed();
            listed.extend(audit.iter().map(|segment| segment.name.as_str()));
            paths.retain(|path| !listed.contains(names::stem(path)));
            let is_other = |path: &&Path| format_at(path).is_some() && !listed.contains(names::stem(path));
            others.extend(written.map(|(path, _)| path).filter(is_other).cloned());
            newer.add(store, paths, backup, &opened).await?;
            parts.push(Part { head, highest: head.max(latest_segment).max(catalog.number()), catalog, audit });
        }
        let last_written_ms = objects.iter().map(|object| object.last_modified.timestamp_millis()).max();
        Ok(Self {
            backup_ms: complete.time_ms,
            newer,
            is_foreign,
            backup: backup.clone(),
            complete: complete.clone(),
            store: store.clone(),
            manifest: label.of,
            own,
            parts,
            others,
            last_written_ms: last_written_ms.unwrap_or_default(),
        })
    }

    /// Copies what is missing or damaged, and then has the backup's state count. No segment is deleted.
    /// After an interruption, plan and run it again.
    pub async fn run(self, on_damage: OnDamage, now_ms: i64) -> Result<Restored, StoreError> {
        if self.own.is_none() && !self.store.has_contents().await? {
            self.close_store(now_ms).await?;
        }
        let (mut transfer, mut snapshots, mut atlases) =
            (Transfer::new(&self.backup, &self.store), Vec::new(), Vec::new());
        let mut listed = HashSet::new();
        for Part { catalog, highest, audit, .. } in &self.parts {
            let copied = transfer.segments(async || Ok(catalog.clone())).await?;
            let restored = copied.relisting(copied.items().chain(audit).cloned().collect(), true);
            listed.extend(restored.items().map(|segment| segment.name.clone()));
            let mut snapshot = restored.snapshot();
            // While such a page stays listed, answers tell what they lack, and a repair looks for its segments.
            let mut unread = transfer.beside_unread().await?;
            snapshot.paging.unlisted = restored.unlisted_among(self.others.iter(), &unread);
            snapshot.paging.pages.append(&mut unread);
            snapshots.push(Commit {
                link: snapshot.link.leap_past(*highest),
                time_ms: now_ms,
                born_ms: Some(now_ms.max(self.last_written_ms)),
                checkpoint: Checkpoint { restored: true, ..snapshot.checkpoint.clone() },
                ..snapshot
            });
            atlases.extend(transfer.terrain(catalog.partition()).await?);
        }
        let zones = transfer.unless_damaged(self.complete.zones(&self.backup).await).await?.unwrap_or_default();
        let segments = transfer.finish(on_damage)?;
        self.backup.copy_directives(&self.store).await?;

        self.check_unused().await?;
        self.close_store(now_ms).await?;
        self.check_unused().await?;
        for snapshot in &snapshots {
            gave_way(Log::new(self.store.clone(), snapshot.partition).install(snapshot).await?)?;
        }
        self.backup.copy_waiting_beats(&self.store).await?;
        for atlas in &atlases {
            let (mended, log) = (self.mended(atlas).await?, Log::atlases(self.store.clone(), atlas.partition));
            let link = mended.link.leap_past(log.head().await?.max(atlas.number()));
            // The stream has moved on since, which is no loss to alert about.
            gave_way(log.install(&Atlas { link, read: None, ..mended }).await?)?;
        }
        // Zones are settings and not history, so a store that has sound and later ones keeps them.
        let log = Log::zones(self.store.clone());
        if let Some(salvaged) = log.salvage(&zones).await? {
            gave_way(log.install(&salvaged.snapshot).await?)?;
        }
        let own = unless_damaged(self.store.manifest().await)?.flatten();
        self.store.replace_manifest(&self.manifest.restored_over(own, now_ms)).await?;

        let objects = self.store.list(&names::segments()).await?;
        let unlisted =
            objects.iter().filter(|path| !names::is_part(path) && !listed.contains(names::stem(path))).count();
        Ok(Restored { segments, unlisted: unlisted as u64 })
    }

    /// From here until the restore has ended, services refuse the store. A compactor that has been left running
    /// therefore purges nothing by commits that are about to be replaced, and nobody serves half of each state.
    async fn close_store(&self, now_ms: i64) -> Result<(), StoreError> {
        let own = unless_damaged(self.store.manifest().await)?.flatten();
        let mut closed = own.clone().unwrap_or_else(|| self.manifest.clone()).restored_over(own, now_ms);
        closed.is_restoring = true;
        self.store.replace_manifest(&closed).await
    }

    async fn check_unused(&self) -> Result<(), StoreError> {
        for part in &self.parts {
            if Log::new(self.store.clone(), part.catalog.partition()).head().await? != part.head {
                return Err(in_use());
            }
        }
        Ok(())
    }

    /// The store keeps its own terrain, which has the backup's history and more. Only damaged sheets are the backup's.
    async fn mended(&self, backup: &Atlas) -> Result<Atlas, StoreError> {
        let own = Walk::of(&Log::atlases(self.store.clone(), backup.partition)).await?.state;
        if !own.continues(backup) {
            let sheets = backup.sheets.iter().map(|sheet| sheet.brought_back().into()).collect();
            return Ok(Atlas { sheets, ..backup.clone() });
        }
        let survey = Survey::check(&self.store, async || Ok(own.clone()), |_, _| ()).await?;
        let directives = self.store.load_directives().await?.list.sum();
        let sheets = own.sheets.iter().filter_map(|sheet| {
            if survey.is_sound(sheet) { Some(sheet.clone()) } else { backup.unerased_sheet(&sheet.place, &directives) }
        });
        // The backup's packs of what has been erased since were copied too, and have to be scrubbed again.
        Ok(Atlas { sheets: sheets.collect(), scrubbed_directives: backup.scrubbed_directives, ..own.clone() })
    }
}

/// Going back takes back no directive, and so not the record of who gave it or looked at what. These are the sound
/// segments of the audit log that only the store lists. An entry that a merge has put on both sides is shown once.
async fn later_audit(store: &Store, own: &Catalog, backup: &Catalog) -> Result<Vec<Arc<Segment>>, StoreError> {
    let (listed, mut sound) = (backup.needed(), Vec::new());
    let later = Vec::from_iter(own.items().filter(|it| it.instance.is_audit() && !listed.contains(it.name.as_str())));
    for segment in later {
        if store.get(&segment.path()).await?.is_some_and(|object| Catalog::check(segment, 0, &object).is_ok()) {
            sound.push(segment.clone());
        }
    }
    Ok(sound)
}

/// Refuses a store that the backup cannot go into. Returns its manifest, which is another deployment's when Spoor
/// has been started on an empty store.
async fn accept(store: &Store, manifest: &Manifest) -> Result<Option<Manifest>, StoreError> {
    let refuse = |why| Err(StoreError::Misconfigured(why));
    if store.is_backup().await? {
        return refuse("the target is itself a backup: choose a store or an empty place".into());
    }
    match unless_damaged(store.manifest().await)?.flatten() {
        Some(own) if own.partitions != manifest.partitions => refuse(format!(
            "the backup has {} partitions and the store has {}: restore into an empty place",
            manifest.partitions, own.partitions
        )),
        own => Ok(own),
    }
}

fn gave_way(installed: Appended) -> Result<(), StoreError> {
    if installed == Appended::Lost { Err(in_use()) } else { Ok(()) }
}

fn in_use() -> StoreError {
    StoreError::Misconfigured("a compactor is writing to the store: stop them all, and restore again".into())
}
