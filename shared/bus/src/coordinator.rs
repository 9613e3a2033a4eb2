//! Keeps a replica of the compactor or of alerts working on its share of the partitions, as others come and go.

use std::{sync::Arc, time::Duration};

use futures_util::{
    StreamExt,
    future::{BoxFuture, try_join_all},
    stream::BoxStream,
};
use parking_lot::Mutex;
use spoor_model::Partition;
use spoor_runtime::{Check, Runtime, beats, next_beat};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Bus, BusError, Revised,
    leases::{Leases, Member, Signal},
    shares::{Duty, Shares},
};

const ROUND: Duration = Duration::from_secs(1);

/// Leases are read when one is written, and this often where the news of that can be lost.
const LEASES_POLL: Duration = Duration::from_secs(5);

/// How long a new replica waits for the others to answer, before it takes their leases for void.
const INTRODUCTIONS: Duration = Duration::from_millis(300);

/// One that has failed to reach the store for this long steps aside, and tries again after the second.
const UNFIT_AFTER: Duration = Duration::from_secs(20);
const UNFIT_FOR: Duration = Duration::from_secs(60);

type Lease = Revised<Member>;

/// What a replica does with a partition while it holds the lease.
pub trait Work: Send + Sync + 'static {
    fn partition(&self) -> Partition;

    /// Begins the work, which ends soon after `stop`.
    fn own(self: Arc<Self>, stop: CancellationToken) -> BoxFuture<'static, ()>;

    /// Since when it has been unable to reach the store.
    fn failing_since(&self) -> Option<Instant> {
        None
    }
}

struct Coordinator {
    me: Member,
    bus: Bus,
    leases: Leases,
    runtime: Runtime,
    stop: CancellationToken,
    ready: Check,
    started: Instant,
    shares: Mutex<Shares>,
    /// Something has happened that should not wait for the next round.
    nudge: Arc<Notify>,
}

/// A partition, and its owner while that runs here.
struct Slot {
    context: Arc<dyn Work>,
    owner: Option<Running>,
}

struct Running {
    stop: CancellationToken,
    stopped: CancellationToken,
}

impl Bus {
    /// Takes a share of the `work`, which has an item for each partition. It ends after `stop`, once every owner has.
    pub async fn share_partitions(
        self,
        leases: Leases,
        work: Vec<Arc<dyn Work>>,
        ready: Check,
        runtime: Runtime,
        stop: CancellationToken,
    ) {
        let (me, started) = (Member(rand::random()), Instant::now());
        let (shares, nudge) = (Mutex::new(Shares::new(me)), Arc::default());
        Coordinator { me, bus: self, leases, runtime, stop, ready, started, shares, nudge }.run(work).await
    }
}

impl Coordinator {
    async fn run(self, contexts: Vec<Arc<dyn Work>>) {
        let signals = match self.bus.signals(self.leases).await {
            Ok(signals) => signals,
            Err(error) => return self.runtime.fail(error),
        };
        let slots = contexts.iter().map(|context| Slot { context: context.clone(), owner: None });
        // Heartbeats go on beside the rounds, which may wait for seconds while NATS elects a leader.
        tokio::select! {
            () = self.keep_in_touch(signals, &contexts) => {}
            () = self.keep_share(slots.collect()) => {}
        }
        let _ = timeout(ROUND, async { self.signal(Signal::Gone(self.me)).await.and(self.bus.flush().await) }).await;
    }

    /// A signal that is lost costs at most some repeated work, so errors are ignored.
    async fn keep_in_touch(&self, mut signals: BoxStream<'static, Signal>, contexts: &[Arc<dyn Work>]) {
        let _ = self.signal(Signal::Changed(self.me)).await;
        let mut beats = beats(ROUND);
        // Hearing our own signals proves that we could have heard the others'.
        let mut echoed = Instant::now();
        let mut fit_from = Instant::now();
        loop {
            tokio::select! {
                _ = beats.tick() => {}
                Some(signal) = signals.next() => {
                    let own = [Signal::Alive(self.me), Signal::Unfit(self.me)].contains(&signal);
                    if own && std::mem::replace(&mut echoed, Instant::now()).elapsed() > 2 * ROUND {
                        self.shares.lock().forgive(self.started.elapsed());
                    }
                    self.shares.lock().hear(signal, self.started.elapsed());
                    match signal {
                        Signal::Changed(member) | Signal::Gone(member) if member != self.me => self.nudge.notify_one(),
                        _ => continue,
                    }
                }
            }
            if echoed.elapsed() > 2 * ROUND {
                self.shares.lock().forgive(self.started.elapsed());
            }
            let mut failing = contexts.iter().filter_map(|context| context.failing_since());
            if failing.any(|since| since.elapsed() >= UNFIT_AFTER) {
                fit_from = Instant::now() + UNFIT_FOR;
            }
            let state = if Instant::now() < fit_from { Signal::Unfit } else { Signal::Alive };
            let _ = self.signal(state(self.me)).await;
        }
    }

    async fn keep_share(&self, mut slots: Vec<Slot>) {
        let rounds = async {
            sleep(INTRODUCTIONS).await;
            let (mut cues, mut known) =
                (self.bus.key_cues(self.bus.partitions().map(|it| self.leases.key(it)), LEASES_POLL).await, None);
            loop {
                match self.round(&mut slots, &mut known).await {
                    Ok(()) => self.ready.pass(),
                    // Owners carry on meanwhile: they do not need their leases to be safe.
                    Err(error) if slots.iter().all(|slot| slot.owner.is_none()) => self.ready.fail(error),
                    Err(error) => tracing::debug!(%error, "cannot look at the leases"),
                }
                tokio::select! {
                    () = sleep_until(next_beat(ROUND)) => {}
                    () = self.nudge.notified() => known = None,
                    _ = cues.next() => known = None,
                }
            }
        };
        self.stop.run_until_cancelled(rounds).await;
        for owner in slots.iter().filter_map(|slot| slot.owner.as_ref()) {
            owner.stopped.cancelled().await;
        }
    }

    /// `known` holds the leases as they were last read. They are read again before anything is done.
    async fn round(&self, slots: &mut [Slot], known: &mut Option<Vec<Lease>>) -> Result<(), BusError> {
        for slot in slots.iter_mut() {
            slot.owner.take_if(|owner| owner.stopped.is_cancelled());
        }
        let is_done = |(duty, slot): (Duty, &Slot)| duty == if slot.owner.is_some() { Duty::Keep } else { Duty::Leave };
        let settled = |leases: &Vec<Lease>| self.duties(leases, slots).into_iter().zip(&*slots).all(is_done);
        *known = known.take().filter(settled);
        if known.is_some() {
            return Ok(());
        }
        let leases =
            try_join_all(slots.iter().map(|slot| self.bus.lease(self.leases.key(slot.context.partition())))).await?;
        let duties = self.duties(&leases, slots);
        if duties.iter().copied().zip(&*slots).all(is_done) {
            *known = Some(leases);
            return Ok(());
        }

        let (mut outcome, mut released) = (Ok(()), false);
        for ((slot, lease), duty) in slots.iter_mut().zip(leases).zip(duties) {
            let key = self.leases.key(slot.context.partition());
            match (duty, &slot.owner) {
                (Duty::Keep, _) => self.own(slot),
                (Duty::Claim, _) => match self.bus.put_lease(key, lease.revision, Some(self.me)).await {
                    Ok(()) => self.own(slot),
                    Err(error) => outcome = Err(error),
                },
                (Duty::Release | Duty::Leave, Some(owner)) => owner.stop.cancel(),
                (Duty::Release, None) => released |= self.bus.put_lease(key, lease.revision, None).await.is_ok(),
                (Duty::Leave, None) => {}
            }
        }
        if released {
            self.signal(Signal::Changed(self.me)).await?;
        }
        outcome
    }

    async fn signal(&self, signal: Signal) -> Result<(), BusError> {
        self.bus.signal(self.leases, signal).await
    }

    fn duties(&self, leases: &[Lease], slots: &[Slot]) -> Vec<Duty> {
        let view: Vec<_> = leases.iter().zip(slots).map(|(lease, slot)| (lease.value, slot.owner.is_some())).collect();
        self.shares.lock().duties(&view, self.started.elapsed())
    }

    fn own(&self, slot: &mut Slot) {
        if slot.owner.is_some() {
            return;
        }
        let (stop, stopped) = (self.stop.child_token(), CancellationToken::new());
        let (nudge, done) = (self.nudge.clone(), stopped.clone().drop_guard());
        let owning = slot.context.clone().own(stop.clone());
        slot.owner = Some(Running { stop, stopped });
        self.runtime.spawn("partition owner", async move {
            owning.await;
            drop(done);
            nudge.notify_one();
        });
    }
}
