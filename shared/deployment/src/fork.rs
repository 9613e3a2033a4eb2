//! Tells a copy of a NATS from the original, whose id it has, and makes it a NATS of its own.
//!
//! A writer *stamps* the store when it starts, and now and then while it runs. NATS is told each stamp first, so a NATS
//! that does not know the store's stamp is a copy, and another has gone on since it was made. A copy that is newer than
//! the stamp looks like the original after a crash, unless `spoor serve` can tell by its folder. A stamp wakes every
//! service, so a writer that [rests](crate::rest) only counts its looks, in NATS and then in its sign of rest.
//!
//! A copy *forks*: it takes a new id, so it has to ask the holder like any newcomer, and its streams take new epochs, so
//! the messages that it is sent from now on are not taken for the original's with the same sequences.

use spoor_bus::{Key, Revised};
use spoor_model::Partition;
use spoor_store::{Log, Manifest, Store, names, random_id, unless_damaged};

use crate::{Binding, Deployment, Error, handover};

/// Several compactors may stamp at once, and the store keeps any one of theirs.
const KEPT_STAMPS: usize = 16;

/// The folder of a NATS that `spoor serve` runs itself.
#[derive(Debug, Clone, Copy)]
pub struct NatsFolder {
    /// The same after a restart or a rename, and another in a copy.
    pub id: u64,
    /// The store is not beside it, so a copy of the folder meets the original's store.
    pub shares_store: bool,
}

impl Binding {
    /// Stamps rise, so one that is older than all that are kept belongs to a store that was taken back.
    pub(crate) fn knows_stamp(&self, manifest: &Manifest) -> bool {
        let stamp = manifest.holder.filter(|holder| holder.nats == self.nats).map_or(0, |holder| holder.stamp);
        stamp <= self.stamps.first().copied().unwrap_or_default() || self.stamps.contains(&stamp)
    }
}

impl Deployment {
    /// `looks` is what [`signed_looks`] gives.
    pub(crate) fn is_copy(&self, binding: &Binding, manifest: &Manifest, looks: u64) -> bool {
        let knows = |binding: &Binding| binding.knows_stamp(manifest) && binding.looks >= looks;
        let has_moved =
            self.folder.is_some_and(|own| own.shares_store && binding.folder.is_some_and(|id| id != own.id));
        // A service that has seen the stamp in NATS has watched this very NATS being taken back.
        let has_seen = |seen: &Binding| seen.nats == binding.nats && knows(seen);
        has_moved || !(knows(binding) || self.seen.lock().binding.as_ref().is_some_and(has_seen))
    }

    /// Gives a copy its new id. This fails if the binding has changed since it was read, as when the unknown stamp is
    /// that of a compactor of this NATS which has just started.
    pub(crate) async fn fork(&self, posted: &mut Revised<Binding>, binding: &Binding) -> Result<Binding, Error> {
        let forked = Binding { is_forking: true, ..Binding::new(random_id(), &binding.deployment) };
        self.post(posted, &forked).await?;
        tracing::warn!("this NATS is a copy of one that has written to the store, and goes on under an id of its own");
        Ok(forked)
    }

    /// It can be interrupted and repeated.
    pub(crate) async fn fork_streams(&self, store: &Store, nats: u64) -> Result<(), Error> {
        for partition in Partition::all(self.terms.partitions) {
            let catalog = unless_damaged(Log::new(store.clone(), partition).load().await)?;
            let seen = catalog.as_ref().map(|catalog| catalog.checkpoint()).map(|checkpoint| spoor_bus::Seen {
                epoch: checkpoint.epoch,
                last: checkpoint.applied,
                stored_ns: checkpoint.stored_ns,
            });
            self.board.fork_stream(partition, nats, seen.unwrap_or_default()).await?;
        }
        Ok(())
    }

    /// Gives NATS and then the store a new stamp. Of two copies that do so at once, the store keeps one's.
    pub(crate) async fn stamp(
        &self,
        store: &Store,
        manifest: &Manifest,
        posted: &mut Revised<Binding>,
        mut binding: Binding,
    ) -> Result<Binding, Error> {
        let latest = binding.stamps.last().copied().max(manifest.holder.map(|holder| holder.stamp));
        let stamp = latest.unwrap_or_default() + 1 + random_id() % (1 << 24);
        binding.stamps.push(stamp);
        binding.stamps.drain(..binding.stamps.len().saturating_sub(KEPT_STAMPS));
        binding.folder = self.folder.map(|folder| folder.id).or(binding.folder);
        self.post(posted, &binding).await?;
        handover::answer(store, manifest, binding.nats, stamp).await?;
        Ok(binding)
    }

    /// Replaces the binding that was read as `posted`.
    pub(crate) async fn post(&self, posted: &mut Revised<Binding>, binding: &Binding) -> Result<(), Error> {
        self.board.write(Key::Deployment, posted.revision, binding).await?;
        *posted = self.board.read(Key::Deployment).await?;
        if posted.value.as_ref() == Some(binding) {
            return Ok(());
        }
        Err(spoor_bus::BusError::Unavailable("another compactor is joining just now".into()).into())
    }
}

/// The count in the sign of rest that this NATS, or the one that it is a copy of, has left in the store. 0 for none.
pub async fn signed_looks(store: &Store, manifest: &Manifest, nats: u64) -> Result<u64, Error> {
    let Some(holder) = manifest.holder.filter(|holder| holder.nats == nats) else { return Ok(0) };
    let sign = store.get(&names::handover(holder.turn, "rest")).await?;
    Ok(sign.and_then(|sign| serde_json::from_slice(&sign).ok()).unwrap_or_default())
}
