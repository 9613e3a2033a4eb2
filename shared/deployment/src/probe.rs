//! Tells the store that the running compactors write to from a copy of it, which has the same identity: they are asked
//! to leave a sign there.

use bytes::Bytes;
use futures_util::StreamExt;
use spoor_bus::Probe;
use spoor_store::{Permit, Store, names, random_id};

use crate::{Deployment, Error, Role};

impl Deployment {
    /// True also if no compactor is writing to any store, since a move is then the operator's wish.
    pub(crate) async fn is_the_writers_store(&self, store: &Store) -> Result<bool, Error> {
        let nonce = random_id();
        let is_left = self.board.probe(Probe { nonce, is_present: true }).await;
        if !is_left {
            return Ok(true);
        }
        let is_here = store.exists(&names::probe(nonce)).await;
        self.board.probe(Probe { nonce, is_present: false }).await;
        Ok(is_here?)
    }

    /// Listens only while its own store is in order, so that a probe never waits for a compactor that cannot answer.
    pub(crate) async fn answer_probes(&self) {
        let is_writing = |permit: &Permit| self.terms.role == Role::Writer && matches!(permit, Permit::Store { .. });
        let (mut permit, store) = (self.gate.watch(), self.store());
        while permit.wait_for(is_writing).await.is_ok() {
            let Ok(probes) = self.board.probes().await else { return };
            let stopped = async { drop(permit.wait_for(|permit| !is_writing(permit)).await) };
            let answering = probes.take_until(stopped).for_each_concurrent(None, async |(probe, done)| {
                let sign = names::probe(probe.nonce);
                let set = match probe.is_present {
                    true => store.create(&sign, Bytes::new()).await.map(drop),
                    false => store.delete(vec![sign]).await,
                };
                if set.is_ok() {
                    done.await;
                }
            });
            answering.await;
        }
    }
}
