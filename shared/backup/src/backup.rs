//! A consistent copy of a store that is in use.
//!
//! The order makes it safe to interrupt: objects, then snapshots, then the label that names those snapshots, and only
//! then is anything of the backup before deleted.

use std::{mem::take, sync::Arc};

use spoor_model::Partition;
use spoor_store::{
    Catalog, Fault, Inventory, Log, LogEntry, LogId, Manifest, Page, State, Store, StoreError, Walk, names,
};

use crate::{
    label::{Complete, Label, has_commits},
    transfer::{OnDamage, Transfer, Transferred},
};

#[derive(Debug)]
pub struct BackedUp {
    /// What it holds now.
    pub segments: Transferred,
    /// The objects that it deleted, because the store has merged, expired or replaced what they held.
    pub pruned: u64,
}

/// Makes `target` a backup of `store`, or brings it up to date. The store is only read.
pub async fn back_up(store: &Store, target: &Store, on_damage: OnDamage, now_ms: i64) -> Result<BackedUp, StoreError> {
    // A backup can be backed up too.
    let own_label = Label::read_unmixed(store).await?;
    let own_backup = own_label.as_ref().map(Label::completed).transpose()?;
    let manifest = store.manifest().await?.ok_or_else(StoreError::not_a_store)?;
    manifest.check_whole()?;
    let before = accept(target, &manifest).await?;
    let mut label = Label::begun(manifest.copied(), before, now_ms);
    let load = async |partition| match own_backup {
        Some(backup) => backup.catalog(store, partition).await,
        None => Log::new(store.clone(), partition).load().await,
    };
    for partition in Partition::all(label.of.partitions) {
        let catalog = load(partition).await?;
        check_descent(&label, &catalog)?;
        check_losses(&label, target, &catalog).await?;
    }
    label.write(target).await?;

    let (mut transfer, mut catalogs, mut atlases) = (Transfer::new(store, target), Vec::new(), Vec::new());
    for partition in Partition::all(label.of.partitions) {
        let catalog = transfer.segments(async || load(partition).await).await?;
        // Again, since the store may have been restored meanwhile.
        check_descent(&label, &catalog)?;
        check_pages(target, &catalog, take(&mut transfer.unread)).await?;
        catalogs.push(catalog);

        // Read first, so that the store's can only be later.
        let held = Walk::of(&Log::atlases(target.clone(), partition)).await?.state;
        let atlas = transfer.terrain(partition).await?.filter(|atlas| atlas.continues(&held));
        if atlas.is_none() && held.number() > 0 {
            let problem =
                "the store has lost the terrain that the backup has: spoor repair --from the backup brings it back";
            transfer.transferred.damaged.push(Fault::new(names::terrain_of(partition), problem));
        }
        atlases.extend(atlas);
    }
    let held_zones = label.complete.as_ref().map(|before| before.zones).unwrap_or_default();
    let zones = match own_backup {
        Some(backup) => backup.zones(store).await,
        None => Log::zones(store.clone()).load().await,
    };
    let mut zones = transfer.unless_damaged(zones).await?;
    if zones.take_if(|zones| !zones.link().has_passed(held_zones)).is_some() {
        let problem = "the store has lost zones that the backup has: spoor repair --from the backup brings them back";
        transfer.transferred.damaged.push(Fault::new(names::log(LogId::Zones), problem));
    }
    let segments = transfer.finish(on_damage)?;
    store.copy_directives(target).await?;

    if Label::read(target).await?.as_ref() != Some(&label) {
        return Err(StoreError::Misconfigured("another backup to the same place has taken over".into()));
    }
    save(target, zones.as_slice()).await?;
    save(target, &atlases).await?;
    save(target, &catalogs).await?;
    target.replace_manifest(&label.of).await?;
    let (snapshots, branches) = catalogs.iter().map(|catalog| (catalog.number(), catalog.link().branch)).unzip();
    let zones = zones.map_or(held_zones, |zones| zones.link().milestone());
    let time_ms = own_backup.map_or(now_ms, |own| own.time_ms);
    label.complete = Some(Complete { time_ms, snapshots, branches, zones });
    label.unfinished_ms = None;
    label.write(target).await?;
    store.copy_waiting_beats(target).await?;
    prune_log(target, LogId::Zones, zones.number).await?;
    Ok(BackedUp { segments, pruned: prune(target, &atlases).await? + prune(target, &catalogs).await? })
}

/// A backup deletes what the store no longer lists. That is right only if the store has grown from what it holds.
fn check_descent(label: &Label, catalog: &Catalog) -> Result<(), StoreError> {
    let mut held = label.complete.iter().flat_map(Complete::partitions);
    match held.find(|(partition, _)| *partition == catalog.partition()) {
        Some((partition, held)) if !catalog.link().has_passed(held) => Err(StoreError::Misconfigured(format!(
            "the backup has commit {} of partition {partition}, and the store does not descend from it, as after an \
             older backup was restored or commits were lost. Nothing was deleted. To keep both, leave this backup as \
             it is and back the store up to another place",
            held.number
        ))),
        _ => Ok(()),
    }
}

/// What a repair without this backup has set aside may be sound here, and would be deleted.
async fn check_losses(label: &Label, target: &Store, catalog: &Catalog) -> Result<(), StoreError> {
    let Some(complete) = label.complete.as_ref().filter(|_| !catalog.losses.is_empty()) else { return Ok(()) };
    let held = complete.catalog(target, catalog.partition()).await?.opened(target).await?;
    if catalog.losses.iter().any(|loss| complete.may_have(&held, loss)) {
        let refusal = "the backup may have history that a repair has set aside in the store. Nothing was deleted. \
                       Run spoor repair --from this backup, and then back up again";
        return Err(StoreError::Misconfigured(refusal.into()));
    }
    Ok(())
}

/// The segments of a page that cannot be read still count, and the backup may have their only sound copies.
async fn check_pages(target: &Store, copied: &Catalog, unread: Vec<Arc<Page>>) -> Result<(), StoreError> {
    for page in unread {
        let held = target.list(&names::folder(&page.outline.instance, &page.outline.surface)).await?;
        let needed = copied.needed();
        if held.iter().any(|path| !names::is_part(path) && page.may_have(path) && !needed.contains(names::stem(path))) {
            return Err(StoreError::Misconfigured(format!(
                "{} cannot be read, and the backup has segments that it may list. Nothing was deleted. Run spoor repair \
                 --from this backup, and then back up again",
                page.part().path()
            )));
        }
    }
    Ok(())
}

/// Refuses a target that a backup of this store may not go to. Returns the last backup there, if one was complete.
async fn accept(target: &Store, manifest: &Manifest) -> Result<Option<Complete>, StoreError> {
    let refuse = |why: &str| Err(StoreError::Misconfigured(format!("the target {why}: choose an empty place")));
    match Label::read(target).await? {
        Some(label) if !label.of.is_of(manifest) => refuse("is a backup of another deployment"),
        Some(_) if has_commits(target).await? => refuse("was a backup, but a compactor has written to it"),
        Some(label) => Ok(label.complete),
        None if target.list(&names::logs()).await?.is_empty()
            && target.get(&names::manifest()).await?.is_none()
            && target.list(&names::segments()).await?.is_empty() =>
        {
            Ok(None)
        }
        None => refuse("is a store and not a backup"),
    }
}

async fn save<S: State>(target: &Store, states: &[S]) -> Result<(), StoreError> {
    for state in states.iter().filter(|state| state.number() > 0) {
        let path = names::snapshot(state.log(), state.number());
        let bytes = state.snapshot().encode().map_err(|cause| StoreError::damaged(&path, cause))?;
        target.replace(&path, bytes.into()).await?;
    }
    Ok(())
}

/// Deletes what earlier backups needed and this one does not. What a later one may be writing has higher numbers.
async fn prune<I: Inventory>(target: &Store, states: &[I]) -> Result<u64, StoreError> {
    let (objects, mut unneeded) = (target.list(&I::ROOT.into()).await?, Vec::new());
    for state in states {
        // Snapshots go first, so that none outlives what it lists.
        prune_log(target, state.log(), state.number()).await?;
        let is_due = |path: &&_| state.log().entry_for::<I>(path).is_some_and(|number| number <= state.number());
        let needed = state.needed();
        unneeded.extend(objects.iter().filter(is_due).filter(|path| !needed.contains(names::stem(path))).cloned());
    }
    let pruned = unneeded.len() as u64;
    target.delete(unneeded).await.map(|()| pruned)
}

async fn prune_log(target: &Store, log: LogId, kept: u64) -> Result<(), StoreError> {
    let mut older = target.list(&names::log(log)).await?;
    older.retain(|path| names::number(path).is_some_and(|number| number < kept));
    target.delete(older).await
}
