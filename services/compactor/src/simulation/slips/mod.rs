//! Play, terrain, hiding and erasure meet backups, restores, damage, repairs, swapped disks, a lost NATS and a second
//! deployment, in any order and with crashes and faults between any two requests. Nothing that was acknowledged may be
//! lost or doubled, and nobody who is hidden or erased may be shown.

mod cases;
mod disk;
mod idle;
mod nats;
mod operator;
mod oracle;
mod services;
mod world;

use std::{cell::Cell, collections::BTreeMap, error::Error, time::Duration};

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use spoor_bus::DirectivesFollower;
use tokio::{runtime::Builder, task::LocalSet, time::Instant};
use world::{COMPACTOR, QUERY, RIVAL, STANDBY, World};

const STEPS: usize = 45;

type Verdict<T = ()> = Result<T, Box<dyn Error>>;

/// A rule of `docs/architecture.md` that is broken on purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sabotage {
    /// 11: a compactor writes to whatever disk is there.
    NoGate,
    /// 11: NATS does not record how far the logs have come.
    HeadsAreForgotten,
    /// 11: the deployment that is writing never hears a newcomer ask.
    HolderIsDeaf,
    /// 11: the messages of a copied NATS are taken for those of the original.
    CopyKeepsItsEpoch,
    /// 12: an entry can be created twice.
    EntriesAreReplaced,
    /// 13: only the store has the directives.
    DirectivesAreNotCopied,
    /// 14: a backup does not know what it holds.
    BackupForgetsItsPast,
    /// 15: one unreadable segment stops its partition.
    DamageStopsAll,
    /// 15: a repair only says that it has mended.
    RepairMendsNothing,
}

thread_local! {
    /// When the run on this thread began, and what it breaks.
    static RUN: Cell<Option<(Instant, Option<Sabotage>)>> = const { Cell::new(None) };
    /// How many segments its compactors keep out of pages.
    static LOOSE: Cell<usize> = const { Cell::new(1) };
}

fn is_sabotaged(sabotage: Sabotage) -> bool {
    RUN.get().unwrap().1 == Some(sabotage)
}

fn now_ms() -> i64 {
    1000 + RUN.get().unwrap().0.elapsed().as_millis() as i64
}

/// The clock is paused, so this only lets the services do what falls due.
async fn wait(ms: u64) {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    tokio::task::yield_now().await;
}

impl World {
    async fn step(&mut self, weights: &[u32]) -> Verdict {
        let mut roll = self.rng.random_range(0..weights.iter().sum::<u32>());
        let kind =
            weights.iter().take_while(|weight| roll.checked_sub(**weight).map(|rest| roll = rest).is_some()).count();
        let (who, is_rare) = (self.rng.random_range(0..4), self.rng.random_ratio(1, 5));
        let compactor = if is_rare { STANDBY } else { COMPACTOR };
        match kind {
            0 => self.play(who % 3),
            1 if self.services[RIVAL].is_some() && who > 0 => self.commit(RIVAL).await?,
            1 => self.commit(compactor).await?,
            2 => self.put_back().await?,
            3 => {
                self.ask().await?;
                self.follow_up().await;
            }
            4 => {
                self.note("crash", who);
                (self.services[who], self.follower) = (None, DirectivesFollower::default());
            }
            5 => wait(3000).await,
            6 if who < 2 => self.chart(),
            6 => self.fold(compactor).await?,
            7 => self.directive().await?,
            8 => self.back_up().await?,
            9 => self.restore().await?,
            10 if who == 0 => self.repair().await?,
            10 => self.do_damage().await?,
            11 if self.copy.is_none() && who < 2 => self.keep_a_copy().await?,
            11 => self.swap().await?,
            12 => self.lose_nats().await?,
            _ => self.start_rival().await?,
        }
        if let Some(query) = self.services[QUERY].as_ref().filter(|_| !self.directives_are_shared && is_rare) {
            let directives = query.deployment.directives();
            self.directives_are_shared =
                self.mount.has(&self.home) && self.is_bound() && directives.share().await.is_ok();
        }
        self.check_directives().await
    }

    async fn live(&mut self) -> Verdict {
        // Each seed leaves some kinds of step out, so that the others meet more often.
        let rest = [8, 4, 4, 2, 3, 5, 1, 1].map(|weight| weight * self.rng.random_range(0..3));
        let weights = [&[14, 20, 3, 4, 2, 2][..], &rest].concat();
        // Some begin with nearly enough segments for a merge.
        for _ in 0..7 * u32::from(self.rng.random_ratio(1, 4)) {
            wait(200).await;
            self.play(0);
            self.commit(COMPACTOR).await?;
        }
        for _ in 0..STEPS {
            wait(200).await;
            self.step(&weights).await?;
        }
        wait(200).await;
        self.settle().await
    }
}

/// Runs a script in a new world, whose clock moves only when all are waiting.
fn play<T>(seed: u64, sabotage: Option<Sabotage>, script: impl AsyncFnOnce(&mut World) -> T) -> T {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    LocalSet::new().block_on(&runtime, async {
        RUN.set(Some((Instant::now(), sabotage)));
        LOOSE.set(super::loose_for(seed));
        script(&mut World::new(SmallRng::seed_from_u64(seed))).await
    })
}

/// How often each thing came about, or the story of a failure.
fn simulate(seed: u64, sabotage: Option<Sabotage>) -> Result<BTreeMap<&'static str, u32>, String> {
    play(seed, sabotage, async |world| match world.live().await {
        Ok(()) => Ok(world.tally.clone()),
        Err(error) => Err(format!("{}\nSPOOR_SEEDS={seed}..{}: {error}", world.story.join("\n"), seed + 1)),
    })
}

#[test]
fn no_slip_loses_doubles_or_shows_what_it_must_not() {
    let (mut tally, mut failures) = (BTreeMap::<_, u32>::new(), Vec::new());
    for seed in super::seeds() {
        match simulate(seed, None) {
            Ok(counts) => counts.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count),
            Err(story) => {
                println!("{}", story.lines().last().unwrap());
                failures.push(story);
            }
        }
    }
    println!("{tally:?}");

    assert!(failures.is_empty(), "{} seeds failed. The first:\n{}", failures.len(), failures[0]);
    if std::env::var_os("SPOOR_SEEDS").is_none() {
        for what in [
            "erase",
            "mode",
            "back up",
            "restore",
            "repair",
            "mount an older copy",
            "lose NATS",
            "hand over",
            "end with pages",
        ] {
            assert!(tally.contains_key(what), "the quick set never came to: {what}");
        }
    }
}

#[test]
fn the_oracle_notices_each_invariant_that_is_broken_on_purpose() {
    // Each search begins with a seed that is known to show it, and goes on if the simulation has changed.
    for (sabotage, finding, known) in [
        (Sabotage::NoGate, "was written to", 5),
        (Sabotage::HeadsAreForgotten, "lost: ", 4),
        (Sabotage::HolderIsDeaf, "has displaced", 2),
        (Sabotage::CopyKeepsItsEpoch, "lost: ", 0),
        (Sabotage::EntriesAreReplaced, "has lost the end", 180),
        (Sabotage::DirectivesAreNotCopied, "who is hidden", 329),
        (Sabotage::BackupForgetsItsPast, "lost from a backup", 307),
        (Sabotage::DamageStopsAll, "cannot use the object", 15),
        (Sabotage::RepairMendsNothing, "has left damage", 6),
    ] {
        let is_found = |story: String| story.lines().last().unwrap().contains(finding);
        let seed = (known..500).chain(0..known).find(|seed| simulate(*seed, Some(sabotage)).is_err_and(is_found));
        let seed = seed.unwrap_or_else(|| panic!("{sabotage:?} went unnoticed"));
        simulate(seed, None).unwrap();
        println!("{sabotage:?} is noticed with seed {seed}");
    }
}
