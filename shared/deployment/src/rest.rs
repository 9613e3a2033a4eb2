//! Idle is free. A service that has had no work for a while *rests*: it listens to NATS, and stops polling the store.
//! Work, a doubt, an error or any change wakes it.
//!
//! Only the store can tell of a newcomer, a repair or its own loss. A folder is watched for those without reading it. For
//! a bucket, one compactor *looks* now and then, and counts up in NATS if all is as it was. Each count puts off the
//! others' looks. One that finds a change stays awake and stops counting, so they then look for themselves.

use std::{future::pending, sync::atomic::Ordering, time::Duration};

use futures_util::StreamExt;
use spoor_bus::Key;
use spoor_store::{Permit, StoreError, names};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::{Binding, Deployment, Error, POLL, Role, directives};

/// How long a service goes on polling after its last work. It exceeds the lateness of a reader's look, so that all have
/// looked before one that has found a change counts again.
const AWAKE_FOR: Duration = Duration::from_secs(30);

const LOOK_EVERY: Duration = Duration::from_secs(150);
/// How much longer another compactor waits than the one that looked last. A reader waits twice that.
const LATENESS: Duration = Duration::from_secs(5);
/// The longest time between two looks while any compactor rests.
pub const LONGEST_REST: Duration = LOOK_EVERY.saturating_add(LATENESS.saturating_mul(2));

/// In looks. The sign is renewed as often as a stamp is, and the directives are read each hour.
const SIGN_EVERY: u64 = 4;
const DIRECTIVES_EVERY: u64 = 24;

/// How long a question waits for the directives after a rest.
const PROOF_PATIENCE: Duration = Duration::from_secs(10);
/// How long each of the two steps of leaving may hold up a stop.
const LEAVING_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// With the time of its last work.
    Awake(Instant),
    Resting,
    /// It has yet to read the store's directives again.
    Waking,
}

impl Deployment {
    /// Notes that there is work, which keeps the service awake.
    pub fn stir(&self) {
        self.phase.send_if_modified(|phase| {
            let was_resting = *phase == Phase::Resting;
            *phase = if matches!(phase, Phase::Awake(_)) { Phase::Awake(Instant::now()) } else { Phase::Waking };
            was_resting
        });
    }

    /// Must succeed before anybody is shown, since a directive may have been stored during a rest without reaching NATS.
    /// True if the service was not awake.
    pub async fn wake(&self) -> Result<bool, Error> {
        self.stir();
        let mut phase = self.phase.subscribe();
        let is_awake = |phase: &Phase| matches!(phase, Phase::Awake(_));
        if is_awake(&phase.borrow()) {
            return Ok(false);
        }
        let proven = async move { drop(phase.wait_for(is_awake).await) };
        tokio::select! {
            biased;
            () = proven => Ok(true),
            outcome = self.prove() => outcome.map(|()| true),
            () = sleep(PROOF_PATIENCE) => {
                Err(StoreError::Refused("the store is too slow to tell of new privacy directives".into()).into())
            }
        }
    }

    /// Takes the sign of rest away at a clean stop, so that a successor need not wait for a look.
    pub async fn leave(&self) {
        let seen = self.seen.lock().manifest.clone().filter(|_| self.has_signed.load(Ordering::Relaxed));
        let Some((holder, manifest)) = seen.and_then(|it| Some((it.holder?, it))) else { return };
        let store = self.store();
        // That wakes the other compactors, who leave a new sign. If NATS is away, they are awake anyway.
        let stamp = async {
            let mut posted = self.binding().await.ok()?;
            let binding = posted.value.clone().filter(|it| it.nats == holder.nats && it.knows_stamp(&manifest))?;
            self.stamp(&store, &manifest, &mut posted, binding).await.ok()
        };
        if !matches!(timeout(LEAVING_PATIENCE, stamp).await, Ok(Some(_))) {
            let _ = timeout(LEAVING_PATIENCE, store.delete(vec![names::handover(holder.turn, "rest")])).await;
        }
    }

    /// Runs until it is dropped.
    pub(crate) async fn keep_directives(&self) {
        let mut phase = self.phase.subscribe();
        loop {
            sleep(directives::POLL).await;
            drop(phase.wait_for(|phase| *phase != Phase::Resting).await);
            // An outage shows in the service's readiness and metrics, and anything else closes the gate.
            let _ = self.prove().await;
        }
    }

    async fn prove(&self) -> Result<(), Error> {
        self.directives.refresh().await?;
        self.phase.send_if_modified(|phase| {
            let was_waking = *phase == Phase::Waking;
            if was_waking {
                *phase = Phase::Awake(Instant::now());
            }
            was_waking
        });
        Ok(())
    }

    /// Whether it now rests. It may not while another NATS holds the store, since that one's news would not reach it.
    pub(crate) async fn begin_rest(&self) -> bool {
        let is_unused = |phase: &Phase| matches!(phase, Phase::Awake(used) if used.elapsed() >= AWAKE_FOR);
        let is_held = matches!(*self.gate.watch().borrow(), Permit::Store { holder: Some(_), .. });
        let may_rest = is_held && is_unused(&self.phase.borrow());
        may_rest
            && self.directives.are_in_step().await
            && self.phase.send_if_modified(|phase| {
                let begins = is_unused(phase);
                if begins {
                    *phase = Phase::Resting;
                }
                begins
            })
    }

    /// Returns when there is a reason to wake. True if that is a doubt.
    pub(crate) async fn rest(&self) -> bool {
        let mut phase = self.phase.subscribe();
        let stirred = async move { drop(phase.wait_for(|phase| *phase != Phase::Resting).await) };
        let is_doubted = tokio::select! {
            biased;
            () = self.gate.doubted() => true,
            () = stirred => false,
            // The glance that follows meets an error again, if it lasts.
            _ = self.until_changed() => false,
        };
        self.stir();
        is_doubted
    }

    async fn until_changed(&self) -> Result<(), Error> {
        let holder = self.seen.lock().manifest.as_ref().and_then(|manifest| manifest.holder);
        let Some(turn) = holder.map(|holder| holder.turn) else { return Ok(()) };
        let watched = [names::manifest(), names::handover(turn, "ask")];
        let before = self.place.peek(&watched).await;
        let folder_changes = async {
            if before.is_none() {
                return pending().await;
            }
            while self.place.peek(&watched).await == before {
                sleep(POLL).await;
            }
        };
        tokio::select! {
            biased;
            () = folder_changes => Ok(()),
            ended = self.keep_looking(turn) => ended,
        }
    }

    /// Returns once NATS or a look tells of a change.
    async fn keep_looking(&self, turn: u64) -> Result<(), Error> {
        let is_writer = self.terms.role == Role::Writer;
        let (after_own, after_others) =
            if is_writer { (LOOK_EVERY, LOOK_EVERY + LATENESS) } else { (LONGEST_REST, LONGEST_REST) };
        let mut cues = self.board.watch(vec![Key::Deployment, Key::Directives], directives::POLL).await;
        if is_writer {
            self.sign(turn).await?;
        }
        if !(self.look(turn).await? && self.is_nats_unchanged().await?) {
            return Ok(());
        }
        let mut due = Instant::now() + after_own;
        loop {
            let looks = self.looks();
            let _ = timeout_at(due, cues.next()).await;
            if !self.is_nats_unchanged().await? {
                return Ok(());
            } else if self.looks() != looks {
                due = Instant::now() + after_others;
            } else if Instant::now() >= due {
                due = Instant::now() + after_own;
                if !self.look(turn).await? {
                    return Ok(());
                } else if is_writer {
                    self.count_look(turn).await?;
                }
            }
        }
    }

    async fn is_nats_unchanged(&self) -> Result<bool, Error> {
        Ok(self.check().is_ok() && self.has_same_binding().await? && self.directives.are_in_step().await)
    }

    /// Whether the store is as it was, and nobody has asked for it.
    async fn look(&self, turn: u64) -> Result<bool, Error> {
        let is_asked = self.terms.role == Role::Writer && self.place.exists(&names::handover(turn, "ask")).await?;
        let manifest = self.place.manifest().await?;
        Ok(!is_asked && manifest == self.seen.lock().manifest)
    }

    /// It does nothing if another compactor has just counted.
    async fn count_look(&self, turn: u64) -> Result<(), Error> {
        let mut posted = self.binding().await?;
        let seen = self.seen.lock().binding.clone();
        let Some(seen) = seen.filter(|seen| posted.value.as_ref() == Some(seen)) else { return Ok(()) };
        let looks = seen.looks + 1;
        if self.post(&mut posted, &Binding { looks, ..seen }).await.is_err() {
            return Ok(());
        }
        self.seen.lock().binding = posted.value;
        if looks.is_multiple_of(SIGN_EVERY) {
            self.sign(turn).await?;
        }
        if looks.is_multiple_of(DIRECTIVES_EVERY) {
            self.directives.refresh().await?;
        }
        Ok(())
    }

    fn looks(&self) -> u64 {
        self.seen.lock().binding.as_ref().map_or(0, |binding| binding.looks)
    }

    /// The sign tells a newcomer to wait for a look, and a [copy](crate::fork) of NATS that it is one.
    async fn sign(&self, turn: u64) -> Result<(), Error> {
        self.has_signed.store(true, Ordering::Relaxed);
        Ok(self.store().replace(&names::handover(turn, "rest"), self.looks().to_string().into()).await?)
    }
}
