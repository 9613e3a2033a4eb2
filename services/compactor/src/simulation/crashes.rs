//! Several compactors own one partition at once, with no leases. Between any two requests to the store, one may
//! crash, sleep for any time, or have the request fail. Whatever they do, a reader must see each sample once.

use std::{cell::RefCell, collections::BTreeMap, error::Error, future::poll_fn, rc::Rc, sync::Arc, task::Poll};

use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture};
use object_store::{ObjectStore, memory::InMemory};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use spoor_bus::{Retry, StreamState};
use spoor_paths::{Filter, Rules};
use spoor_store::Log;

use super::{
    store::{Fate, FaultyStore, Line},
    *,
};
use crate::{
    state::{PartitionState, Policy},
    upkeep::{Sizes, UpkeepPolicy},
};

const STEPS: usize = 900;
const STEP_MS: i64 = 1000;
const GRACE_MS: i64 = 60 * STEP_MS;

/// A rule that is broken on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sabotage {
    /// The store lets a commit be created twice.
    Overwrite,
    /// Writers do not look for a snapshot past their commit.
    IgnoreSnapshots,
    /// The stream is purged up to `applied`, and not below `resume`.
    PurgeTooFar,
    /// A retry comes without its mark.
    ForgetMarks,
}

/// The stream and the clock, which all compactors share.
#[derive(Default)]
struct World {
    stream: Vec<Vec<Batch>>,
    /// Requests that wait to share a message with the next.
    gathered: Vec<Batch>,
    purged: u64,
    now_ms: i64,
    writers: u64,
    /// See [`Sizes::loose`].
    loose: usize,
}

struct Compactor {
    store: FaultyStore,
    life: LocalBoxFuture<'static, ()>,
}

fn policy(loose: usize) -> Policy {
    let upkeep = UpkeepPolicy {
        interval_ms: 5 * STEP_MS,
        grace_ms: GRACE_MS,
        retention_ms: None,
        audit_retention_ms: None,
        sizes: Sizes::keeping_loose(loose),
    };
    Policy {
        rules: Rules::default(),
        flush_interval_ms: 0,
        piece_after_ms: 40 * STEP_MS,
        memory_bytes: 1 << 20,
        listed_whole: 0,
        upkeep,
    }
}

impl World {
    fn open(&self, catalog: Catalog) -> PartitionState {
        let stream =
            StreamState { epoch: 1, first: self.purged + 1, last: self.stream.len() as u64, ..StreamState::default() };
        let restarted_at = (catalog.checkpoint().epoch != stream.epoch).then_some(1);
        let mut state = PartitionState::new(catalog, policy(self.loose), self.now_ms);
        state.opened(&stream, restarted_at, self.now_ms);
        state
    }

    fn publish(&mut self, request: Option<Batch>, wait: bool) {
        self.gathered.extend(request);
        if !wait && !self.gathered.is_empty() {
            self.stream.push(std::mem::take(&mut self.gathered));
        }
    }

    fn feed(&self, state: &mut PartitionState) {
        for sequence in state.position().max(self.purged) + 1..=self.stream.len() as u64 {
            state.apply(sequence, &self.stream[sequence as usize - 1], self.now_ms);
        }
    }
}

/// What an owner does, until it loses a commit or cannot load.
async fn live(store: Store, world: Rc<RefCell<World>>, mut rng: SmallRng, sabotage: Option<Sabotage>) {
    let log = Log::new(store.clone(), partition());
    let Ok(catalog) = log.load().await else { return };
    let mut state = world.borrow().open(catalog);
    loop {
        let draft = {
            let world = &mut *world.borrow_mut();
            world.feed(&mut state);
            world.writers += 1;
            state.time_out(0, world.now_ms);
            state.draft(rng.random_ratio(1, 3), world.writers, world.now_ms)
        };
        let Some(draft) = draft else {
            let _ = Log::new(store.clone(), partition()).sweep(state.catalog()).await;
            let _ = store.manifest().await;
            continue;
        };
        let Some(Written { commit, findings }) = write(&store, draft).await else { return };
        state.committed(&commit, findings);
        let checkpoint = &commit.checkpoint;
        let stored = if sabotage == Some(Sabotage::PurgeTooFar) { checkpoint.applied } else { checkpoint.resume - 1 };
        let purged = world.borrow().purged.max(stored);
        world.borrow_mut().purged = purged;
        if commit.link.number.is_multiple_of(3) {
            let _ = log.snapshot(state.catalog()).await;
        }
    }
}

impl Compactor {
    /// Lets it make one request, and run up to its next. False if it has stopped.
    async fn step(&mut self, fate: Fate) -> bool {
        let line = &self.store.line;
        line.lock().unwrap().fate = Some(fate);
        poll_fn(|context| {
            line.lock().unwrap().waiting = false;
            match self.life.poll_unpin(context) {
                Poll::Ready(()) => Poll::Ready(false),
                Poll::Pending if line.lock().unwrap().waiting => Poll::Ready(true),
                Poll::Pending => Poll::Pending,
            }
        })
        .await
    }
}

/// The oracle: what a reader sees with this catalog, against what was acknowledged.
async fn check(
    store: &Store,
    catalog: &Catalog,
    world: &RefCell<World>,
    sent: &[(String, i64)],
) -> Result<(), Box<dyn Error>> {
    let (mut pieces, positions) = read_all(store, catalog).await?;
    check_index(store, catalog).await?;
    let times = |pieces: &[Piece]| {
        let mut sessions = BTreeMap::<_, Vec<_>>::new();
        pieces.iter().for_each(|piece| {
            sessions.entry((piece.session.id, piece.session.player.to_string())).or_default().push(piece.clone())
        });
        let points = sessions.into_iter().flat_map(|((_, player), pieces)| {
            Piece::join(pieces).concat().into_iter().map(move |point| (player.clone(), point.time_ms))
        });
        let mut times: Vec<_> = points.collect();
        times.sort();
        times
    };
    if positions != times(&pieces).len() {
        return Err("the two formats hold different points".into());
    }
    world.borrow_mut().publish(None, false);
    let world = world.borrow();
    let mut state = world.open(catalog.clone());
    world.feed(&mut state);
    pieces.extend(state.uncommitted(None, &Filter::ALL, spoor_bus::Detail::Track).0.pieces());
    let mut sent = sent.to_vec();
    sent.sort();
    if times(&pieces) != sent || !catalog.gaps.is_empty() {
        return Err(format!(
            "{} samples were sent, {} are seen; gaps: {:?}",
            sent.len(),
            times(&pieces).len(),
            catalog.gaps
        )
        .into());
    }
    Ok(())
}

/// Returns how many merged segments the store has in the end.
async fn simulate(seed: u64, sabotage: Option<Sabotage>) -> Result<usize, Box<dyn Error>> {
    let (mut rng, objects, world) =
        (SmallRng::seed_from_u64(seed), Arc::new(InMemory::new()), Rc::new(RefCell::new(World::default())));
    world.borrow_mut().loose = loose_for(seed);
    let store = FaultyStore::new(&objects, Line::default()).store();
    let (log, movers) =
        (Log::new(store.clone(), partition()), [mover("ada", "nauvis"), mover("bo", "nauvis"), mover("cy", "gleba")]);
    let mut compactors: [Option<Compactor>; 3] = Default::default();
    let (mut favourite, mut steps, mut sent, mut last_request) = (0, [0; 3], Vec::new(), None::<Batch>);
    let (mut reader, mut reading) = (Catalog::empty(partition()), Catalog::empty(partition()));

    for step in 1..=STEPS {
        let now_ms = step as i64 * STEP_MS;
        world.borrow_mut().now_ms = now_ms;
        match rng.random_range(0..100) {
            0..12 => {
                let who = rng.random_range(0..movers.len());
                let mut events: Vec<_> = (0..rng.random_range(1..4)).map(|i| zigzag(who, 0, steps[who] + i)).collect();
                sent.extend(
                    (0..events.len() as u64).map(|i| (movers[who].player.to_string(), (steps[who] + i) as i64 * 250)),
                );
                steps[who] += events.len() as u64;
                events.extend(rng.random_ratio(1, 3).then(|| leave(&movers[who], 0)));
                let mut request = batch(now_ms, &movers, events);
                // Numbers come out of order, and the count starts again.
                let fingerprint = Some(spoor_model::Fingerprint { digest: step as u32, ..Default::default() });
                request.header.retry =
                    Some(Retry { producer: "host".parse()?, sequence: step as u64 % 20, fingerprint });
                world.borrow_mut().publish(Some(last_request.insert(request).clone()), step % 3 == 0);
            }
            12..14 => {
                let mut retry = last_request.clone();
                retry
                    .iter_mut()
                    .for_each(|retry| drop(retry.header.retry.take_if(|_| sabotage == Some(Sabotage::ForgetMarks))));
                world.borrow_mut().publish(retry, step % 3 == 0);
            }
            14 => compactors[rng.random_range(0..3)] = None,
            // One does most of the work, so that the others sleep through many of its commits.
            15 => favourite = rng.random_range(0..3),
            roll => {
                let slot = &mut compactors[if roll < 22 { rng.random_range(0..3) } else { favourite }];
                let compactor = slot.get_or_insert_with(|| {
                    let line =
                        Line { stepped: true, overwrites: sabotage == Some(Sabotage::Overwrite), ..Line::default() };
                    let store = FaultyStore::new(&objects, line);
                    let life = live(store.store(), world.clone(), SmallRng::seed_from_u64(rng.random()), sabotage);
                    Compactor { store, life: life.boxed_local() }
                });
                compactor.store.line.lock().unwrap().hides_snapshots = sabotage == Some(Sabotage::IgnoreSnapshots);
                let fate = [Fate::Fail, Fate::FailAfterwards].get(rng.random_range(0..40)).copied();
                if !compactor.step(fate.unwrap_or(Fate::Succeed)).await {
                    *slot = None;
                }
            }
        }
        if step.is_multiple_of(30) {
            // A question that began half a grace period ago can still read all of its segments.
            read_all(&store, &reading).await?;
            reader = log.refresh(reader).await?;
            if reader != log.load().await? {
                return Err("a reader that followed the commits differs from one that starts afresh".into());
            }
            check(&store, &reader, &world, &sent).await?;
            reading = reader.clone();
        }
    }

    Log::new(store.clone(), partition()).sweep(&reader).await?;
    check(&store, &reader, &world, &sent).await?;
    let reader = reader.opened(&store).await?;
    let stored: Vec<_> = objects.list(Some(&"minimap_player_positions".into())).collect().await;
    let next = format!("-c{:012}-", reader.number() + 1);
    for path in
        stored.into_iter().flatten().map(|object| object.location.to_string()).filter(|path| !path.contains(&next))
    {
        let folder_is_known = reader.referenced().any(|segment| path.contains(segment.surface.as_str()));
        if folder_is_known && !reader.needed().contains(spoor_store::names::stem(&path.as_str().into())) {
            return Err(format!("the orphan {path} was not swept").into());
        }
    }
    Ok(reader.referenced().filter(|segment| segment.first_commit.is_some()).count())
}

#[tokio::test]
async fn no_crash_race_or_store_fault_loses_or_doubles_a_sample() {
    let mut merged = 0;
    for seed in seeds() {
        merged +=
            simulate(seed, None).await.unwrap_or_else(|error| panic!("SPOOR_SEEDS={seed}..{}: {error}", seed + 1));
    }
    assert!(merged > 0 || std::env::var_os("SPOOR_SEEDS").is_some(), "the quick set never got as far as a merge");
}

#[tokio::test]
async fn the_oracle_notices_each_rule_that_is_broken_on_purpose() {
    'rules: for sabotage in
        [Sabotage::Overwrite, Sabotage::IgnoreSnapshots, Sabotage::PurgeTooFar, Sabotage::ForgetMarks]
    {
        for seed in 0..200 {
            if simulate(seed, Some(sabotage)).await.is_err() {
                continue 'rules;
            }
        }
        panic!("{sabotage:?} went unnoticed");
    }
}
