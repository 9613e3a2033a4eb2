//! Which of two deployments writes to a store: the one that was writing. One whose NATS has been lost never answers,
//! so its successor goes on by itself.
//!
//! They share nothing but the store, and a newcomer cannot tell a holder that is gone from one that is quiet, so it
//! *asks*. A holder that is alive sees that and *answers* in its own favour. A newcomer that hears nothing answers in
//! its own. The answer is only ever created, so each turn has one winner, and no two clocks are compared.

use std::time::Duration;

use bytes::Bytes;
use spoor_store::{Holder, Manifest, Permit, Store, StoreError, names, random_id};
use tokio::time::{Instant, sleep};

use crate::{Deployment, EAGER_POLL, Error, POLL, Role, rest::LONGEST_REST};

/// How long a newcomer waits for the holder, who looks once in each [`POLL`] unless it has left a sign of rest.
const PATIENCE: Duration = POLL.saturating_mul(4);

impl Deployment {
    /// Makes `nats` the store's holder, unless another is alive. `former` is the id that the same NATS had until now.
    /// Returns the manifest that says so.
    pub(crate) async fn hold(
        &self,
        store: &Store,
        mut manifest: Manifest,
        former: u64,
        nats: u64,
    ) -> Result<Manifest, Error> {
        if self.check().is_err() {
            store.check_conditional_writes(&manifest).await?;
        }
        let taken = || Error::Taken { store: store.to_string() };
        // An answer that is found may have been left by a compactor that has died since, so its winner is asked too.
        for _ in 0..2 {
            let before = manifest.holder;
            if let Some(holder) = before.filter(|holder| ![former, nats].contains(&holder.nats)) {
                // This may be the one that was taken over from while it was cut off.
                let waiting = Error::Waiting { store: store.to_string() };
                self.gate.set(Permit::Refused(waiting.to_string()));
                let asked = self.ask(store, holder.turn).await?;
                let until = (asked + PATIENCE).max(Instant::now() + POLL);
                while manifest.holder == before && Instant::now() < until {
                    sleep(EAGER_POLL).await;
                    manifest = store.manifest().await?.filter(|now| now.is_of(&manifest)).ok_or_else(taken)?;
                }
                // A holder that rests still watches a folder.
                let may_look_later = store.folder().is_none() && asked.elapsed() < LONGEST_REST + PATIENCE;
                if manifest.holder == before
                    && may_look_later
                    && store.exists(&names::handover(holder.turn, "rest")).await?
                {
                    return Err(waiting);
                }
            }
            if manifest.holder != before || manifest.is_held_by(nats) {
                break;
            }
            answer(store, &manifest, nats, 0).await?;
            manifest = store.manifest().await?.ok_or_else(taken)?;
        }
        if manifest.is_held_by(nats) { Ok(manifest) } else { Err(taken()) }
    }

    /// Returns since when the holder has been asked, so that an error in between does not begin the wait again.
    async fn ask(&self, store: &Store, turn: u64) -> Result<Instant, Error> {
        let (path, known) = (names::handover(turn, "ask"), *self.asked.lock());
        if let Some((_, asked)) = known.filter(|(known, _)| *known == turn)
            && store.exists(&path).await?
        {
            return Ok(asked);
        }
        tracing::warn!("another NATS wrote to the store last; waiting to see whether it still does");
        store.create(&path, Bytes::new()).await?;
        Ok(self.asked.lock().insert((turn, Instant::now())).1)
    }

    /// Answers a newcomer, if one has asked. True if so.
    pub(crate) async fn defend(&self, manifest: &Manifest, nats: u64) -> Result<bool, Error> {
        let Some(holder) = manifest.holder.filter(|holder| holder.nats == nats && self.terms.role == Role::Writer)
        else {
            return Ok(false);
        };
        let store = self.store();
        let is_asked = store.exists(&names::handover(holder.turn, "ask")).await?;
        if is_asked {
            tracing::warn!("another Spoor, with a NATS of its own, has been started on this store; it will refuse");
            answer(&store, manifest, nats, holder.stamp).await?;
        }
        Ok(is_asked)
    }
}

/// Ends the turn that `manifest` is in, in favour of `nats` with its `stamp`, unless another has answered first.
pub async fn answer(store: &Store, manifest: &Manifest, nats: u64, stamp: u64) -> Result<(), StoreError> {
    // A store without a holder is in a turn that every newcomer knows, and that no earlier life of it had.
    let turn = manifest.holder.map_or(manifest.restored_ms.unsigned_abs(), |holder| holder.turn);
    let path = names::handover(turn, "answer");
    store.create(&path, serde_json::json!(Holder { nats, turn: random_id(), stamp }).to_string().into()).await?;
    let answer = store.get(&path).await?;
    // The turn may have ended and been cleared away before this answer was created, which then counts for nothing.
    if let Some(answer) = answer
        && let Some(mut latest) = store.manifest().await?.filter(|latest| latest.is_of(manifest))
        && (latest.holder, latest.restored_ms) == (manifest.holder, manifest.restored_ms)
    {
        latest.holder = Some(serde_json::from_slice(&answer).map_err(|cause| StoreError::damaged(&path, cause))?);
        store.replace_manifest(&latest).await?;
    }
    store.delete(vec![names::handover(turn, "ask"), names::handover(turn, "rest"), path]).await
}
