//! Keeps a running service from using a store that is no longer the one that it was started on.
//!
//! A disk that is unmounted, or a bucket that is emptied, looks like a store in which nothing has been written yet. So
//! behind a gate, `spoor.json` is read before and after each write, and before anything is believed to be absent.

use std::sync::Arc;

use tokio::sync::{Notify, watch};

use super::Store;
use crate::{Manifest, StoreError, meters, names};

/// What a service may do with its store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Permit {
    /// Nothing, for this reason.
    Refused(String),
    /// Read it. A write is refused for this reason.
    ReadOnly(String),
    /// No store has been begun. It may be read, and written once one has.
    Unbegun,
    /// Everything, for as long as the store says the same of itself.
    Store {
        /// See [`Manifest::deployment`].
        deployment: String,
        /// The NATS that must hold it, if that matters.
        holder: Option<u64>,
    },
}

/// The permit of the stores behind it. Clones share it.
#[derive(Debug, Clone)]
pub struct Gate {
    permit: watch::Sender<Permit>,
    doubted: Arc<Notify>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Gate {
    pub fn new(permit: Permit) -> Self {
        Self { permit: watch::Sender::new(permit), doubted: Arc::default() }
    }

    /// Replaces the permit. True if it differs from the one before.
    pub fn set(&self, permit: Permit) -> bool {
        metrics::gauge!(meters::REFUSED).set(u8::from(matches!(permit, Permit::Refused(_))));
        self.permit.send_if_modified(|known| std::mem::replace(known, permit.clone()) != permit)
    }

    /// The permit, now and as it changes.
    pub fn watch(&self) -> watch::Receiver<Permit> {
        self.permit.subscribe()
    }

    /// Fails while the store is refused. It makes no request.
    pub fn check(&self) -> Result<(), StoreError> {
        match &*self.permit.borrow() {
            Permit::Refused(reason) => Err(StoreError::Refused(reason.clone())),
            _ => Ok(()),
        }
    }

    /// Asks whoever gives out the permit to look again.
    pub fn doubt(&self) {
        self.doubted.notify_one();
    }

    /// Returns after a [doubt](Self::doubt).
    pub async fn doubted(&self) {
        self.doubted.notified().await;
    }
}

impl Store {
    /// The same store, on the terms of a gate.
    pub fn behind(&self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), patience: self.patience.of_a_service(), ..self.clone() }
    }

    /// Fails unless the permit covers `access`, and the store is still the one that it was given for.
    pub(crate) async fn confirm(&self, access: Access) -> Result<(), StoreError> {
        let Some(gate) = &self.gate else { return Ok(()) };
        let permit = gate.permit.borrow().clone();
        let reason = match (permit, access) {
            (Permit::Refused(reason), _) | (Permit::ReadOnly(reason), Access::Write) => reason,
            (Permit::ReadOnly(_) | Permit::Unbegun, Access::Read) => return Ok(()),
            (Permit::Unbegun, Access::Write) if self.manifest().await?.is_some() => return Ok(()),
            (Permit::Unbegun, Access::Write) => "no compactor has begun the store yet".into(),
            (Permit::Store { deployment, holder }, _) => {
                let is_held = |found: &Manifest| holder.is_none_or(|nats| found.is_held_by(nats));
                let found = self.manifest().await?.filter(|found| found.deployment == deployment && is_held(found));
                // A backup says the same of itself as a store that no compactor has taken up since its restore.
                let may_be_backup = access == Access::Write && found.as_ref().is_some_and(|it| it.holder.is_none());
                if found.is_some() && !(may_be_backup && self.get_ungated(&names::backup_label()).await?.is_some()) {
                    return Ok(());
                }
                gate.doubt();
                format!("the store {self} has been emptied or exchanged; /readyz says more")
            }
        };
        Err(StoreError::Refused(reason))
    }
}
