//! The same random play, retention and erasures, with tiny pages and shards and with none. Both must keep the same.

use std::sync::Arc;

use object_store::memory::InMemory;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use spoor_bus::StreamState;
use spoor_model::Window;
use spoor_paths::Rules;
use spoor_privacy::{Erasure, NameHash};
use spoor_store::{Log, Stage};

use super::{
    store::{FaultyStore, Line},
    *,
};
use crate::{
    state::{PartitionState, Policy},
    upkeep::UpkeepPolicy,
};

const ROUND_MS: i64 = 10_000;

struct Rig {
    store: FaultyStore,
    state: PartitionState,
    now_ms: i64,
}

impl Rig {
    fn new(loose: usize, retention_ms: Option<i64>) -> Self {
        let sizes = Sizes::keeping_loose(loose);
        let upkeep = UpkeepPolicy { interval_ms: 1, grace_ms: 0, retention_ms, audit_retention_ms: None, sizes };
        let rules = Rules::default();
        let policy = Policy {
            rules,
            flush_interval_ms: 0,
            piece_after_ms: ROUND_MS,
            memory_bytes: 1 << 20,
            listed_whole: 0,
            upkeep,
        };
        let mut state = PartitionState::new(Catalog::empty(partition()), policy, 0);
        state.opened(&StreamState { epoch: 1, first: 1, last: 0, ..StreamState::default() }, Some(1), 0);
        Self { store: FaultyStore::new(&Arc::new(InMemory::new()), Line::default()), state, now_ms: 0 }
    }

    /// Takes a message, and does all the upkeep that follows.
    async fn take(&mut self, movers: &[Mover], events: Vec<Event>) {
        self.now_ms += ROUND_MS;
        self.state.apply(self.state.position() + 1, &[batch(self.now_ms, movers, events)], self.now_ms);
        let (mut now_ms, mut idle) = (self.now_ms, 0);
        while idle < 3 {
            (now_ms, idle) = (now_ms + 1, idle + 1);
            assert!(now_ms < self.now_ms + 999, "upkeep never ends");
            if let Some(draft) = self.state.draft(false, 0, now_ms) {
                let written = write(&self.store.store(), draft).await.unwrap();
                self.state.committed(&written.commit, written.findings);
                self.state.purged();
                idle = 0;
            }
        }
    }

    async fn play(&mut self, player: &str, surface: &str, from_ms: i64) {
        let mover = mover(player, surface);
        let events = (0..3).map(|step| zigzag(0, from_ms, step)).chain([leave(&mover, from_ms + 500)]).collect();
        self.take(&[mover], events).await;
    }

    async fn erase(&mut self, player: Option<NameHash>, window: Window) {
        let (number, instance) = (self.state.catalog().erasures().len() as u64 + 1, "7".parse().ok());
        let erasure = Erasure { number, ordered_ms: self.now_ms + ROUND_MS, player, instance, surface: None, window };
        self.take(&[], vec![Event::Erase(erasure.into())]).await;
        assert_eq!(self.state.catalog().erasures()[&number].stage, Stage::Done);
    }

    async fn points(&self) -> Vec<(String, i64)> {
        let (pieces, _) = read_all(&self.store.store(), self.state.catalog()).await.unwrap();
        let points =
            pieces.iter().flat_map(|it| it.points().map(|point| (it.session.player.to_string(), point.time_ms)));
        let mut points = Vec::from_iter(points);
        points.sort();
        points
    }
}

#[tokio::test]
async fn paged_history_is_erased_and_expires_as_loose_history_does() {
    for seed in seeds().step_by(5) {
        let retention_ms = (seed % 2 == 0).then_some(20 * ROUND_MS);
        let (mut rng, mut most) = (SmallRng::seed_from_u64(seed), (0, 0));
        let mut rigs = [Rig::new(1 + seed as usize % 3 / 2, retention_ms), Rig::new(usize::MAX, retention_ms)];
        for round in 0..40 {
            let player = ["ada", "ADA", "bo", "cy", "dee"][rng.random_range(0..5)];
            let (surface, roll) = (["nauvis", "gleba"][rng.random_range(0..2)], rng.random_range(0..30));
            let from_ms = rng.random_range(0..=round) * ROUND_MS + 300;
            let window = Window { from_ms, to_ms: from_ms + 3 * ROUND_MS };
            for rig in &mut rigs {
                match roll {
                    0 => rig.erase(Some(NameHash::of(player)), Window::ALL).await,
                    1 => rig.erase(Some(NameHash::of(player)), window).await,
                    2 => rig.erase(Some(NameHash::of_spelling(player)), Window::ALL).await,
                    3 => rig.erase(None, window).await,
                    _ => rig.play(player, surface, round * ROUND_MS).await,
                }
            }
            let [paged, plain] = &rigs;
            let (store, catalog) = (paged.store.store(), paged.state.catalog());
            check_index(&store, catalog).await.unwrap();
            // Merged segments expire a little later than single ones.
            let [kept_ms, gone_ms] =
                [10, 11].map(|tenths| retention_ms.map_or(0, |ms| paged.now_ms - ms * tenths / 10));
            let [mut own, mut others] = [paged.points().await, plain.points().await];
            assert!(own.iter().all(|(_, ms)| *ms >= gone_ms), "seed {seed}, round {round}");
            [&mut own, &mut others].into_iter().for_each(|points| points.retain(|(_, ms)| *ms >= kept_ms));
            assert_eq!(own, others, "seed {seed}, round {round}");
            most = (most.0.max(catalog.pages().count()), most.1.max(catalog.index().shards.len()));
        }
        let (store, catalog) = (rigs[0].store.store(), rigs[0].state.catalog());
        assert_eq!(&Log::new(store.clone(), partition()).load().await.unwrap(), catalog);
        assert!(catalog.places().all(|loose| loose.len() < 4) && most.0 > 1 && most.1 > 0, "seed {seed}: {most:?}");
    }
}

#[tokio::test]
async fn an_erasure_reads_no_segment_of_other_players() {
    let mut rig = Rig::new(2, None);
    rig.play("ada", "nauvis", 0).await;
    for round in 1..20 {
        rig.play("bo", "gleba", round * ROUND_MS).await;
    }
    let others = rig.state.catalog().opened(&rig.store.store()).await.unwrap();
    rig.store.store().delete(others.places().next().unwrap().iter().map(|it| it.path()).collect()).await.unwrap();
    rig.erase(Some(NameHash::of("ada")), Window::ALL).await;
    assert_eq!(rig.state.catalog().segment_count(), 19);
}
