//! Services that rest, on a store that can only be polled, as a bucket.

use std::future::ready;

use futures_util::FutureExt;
use spoor_deployment::{Deployment, Error, Role};
use spoor_model::{InstanceLog, Partition};
use spoor_privacy::{Directive, Mode, NameHash};
use spoor_store::{Appended, Catalog, WaitingBeats};

use super::{
    disk::{Disk, Mishap, Wire},
    now_ms, play,
    services::Service,
    wait,
    world::{COMPACTOR, QUERY, RIVAL, STANDBY, World},
};
use crate::{beats, config::Config};

const MINUTE_MS: u64 = 60_000;
const ALL: [usize; 3] = [COMPACTOR, STANDBY, QUERY];

impl World {
    /// Starts the services, and lets them come to rest.
    async fn rest(&mut self, slots: &[usize]) {
        for slot in slots {
            self.start(*slot, Wire::default(), None).await.unwrap();
        }
        wait(MINUTE_MS).await;
    }

    fn deployment(&self, slot: usize) -> &Deployment {
        &self.services[slot].as_ref().unwrap().deployment
    }

    fn store_requests(&self) -> usize {
        self.services.iter().flatten().map(|service| service.connection.wire.store_requests()).sum()
    }

    /// How many seconds a second deployment waits, and whether it gets the store.
    async fn newcomer(&mut self, wire: Wire) -> (i64, Result<(), Error>) {
        let (began_ms, started) = (now_ms(), self.start(RIVAL, wire, None).await);
        ((now_ms() - began_ms) / 1000, started)
    }
}

/// An owner's answer, with a heartbeat from just now.
fn beat(partition: Partition) -> Option<Vec<u8>> {
    let mut log = InstanceLog::default();
    log.beat(now_ms(), now_ms(), false);
    WaitingBeats::after(&Catalog::empty(partition), [(&"7".parse().unwrap(), &log)].into_iter()).encode().ok()
}

fn hide(_: u64) -> Directive {
    Directive::Privacy { player: NameHash::of("ada"), mode: Mode::Hidden }
}

#[test]
fn an_idle_hour_takes_the_same_few_requests_however_many_services_there_are() {
    for slots in [&[COMPACTOR][..], &ALL] {
        play(0, None, async |world| {
            world.rest(slots).await;
            let before = world.store_requests();
            wait(60 * MINUTE_MS).await;
            assert_eq!(world.store_requests() - before, 62);

            let store = world.deployment(COMPACTOR).store();
            let ask = || ready(Partition::all(8).map(beat).collect());
            tokio::task::spawn_local(async move { beats::keep(&store, Config::default().beats_interval, ask).await });
            wait(11 * MINUTE_MS).await;
            let before = world.store_requests();
            wait(60 * MINUTE_MS).await;
            assert_eq!(world.store_requests() - before, 86, "with heartbeats in eight partitions");
        });
    }
}

#[test]
fn a_directive_is_heard_of_through_nats_and_one_that_only_the_store_has_is_found_on_waking() {
    play(0, None, async |world| {
        world.rest(&[COMPACTOR, QUERY]).await;
        let count = |world: &World| world.deployment(QUERY).directives().current().unwrap().count;
        world.deployment(COMPACTOR).directives().give(hide).await.unwrap();
        world.deployment(COMPACTOR).directives().share().await.unwrap();
        wait(2100).await;
        assert_eq!(count(world), 1);

        wait(MINUTE_MS).await;
        world.deployment(COMPACTOR).directives().give(hide).await.unwrap();
        world.services[COMPACTOR] = None;
        wait(10_000).await;
        // The first two requests go to NATS and to the store.
        world.services[QUERY].as_ref().unwrap().connection.wire.plan(Some((1, Mishap::Fail)));
        assert!(world.deployment(QUERY).wake().await.is_err() && count(world) == 1);
        assert!(world.deployment(QUERY).wake().await.unwrap() && count(world) == 2);
    });
}

#[test]
fn a_service_that_is_awake_finds_directives_whose_first_was_trimmed_between_two_polls() {
    play(0, None, async |world| {
        world.start(COMPACTOR, Wire::default(), None).await.unwrap();
        wait(10_500).await;
        let store = world.home.store();
        let mut log = store.load_directives().await.unwrap();
        for number in 1..=2 {
            assert_eq!(store.add_directives(&mut log, &[hide(number)]).await.unwrap(), Appended::Won);
            store.snapshot_directives(&log).await.unwrap();
        }
        wait(7000).await;
        assert_eq!(world.deployment(COMPACTOR).directives().current().unwrap().count, 2);
    });
}

#[test]
fn every_service_notices_a_repair_or_another_disk_within_three_minutes() {
    for (is_repair, after_ms) in [true, false].into_iter().flat_map(|it| [0, 95_000, 400_000].map(|ms| (it, ms))) {
        play(0, None, async |world| {
            world.rest(&ALL).await;
            wait(after_ms).await;
            let rewritten = ALL.map(|slot| world.deployment(slot).rewritten());
            if is_repair {
                world.home.store().note_restore(now_ms()).await.unwrap();
            } else {
                world.mount.set(&Disk::default());
            }
            wait(3 * MINUTE_MS).await;
            assert_eq!(rewritten.map(|it| it.now_or_never().is_some()), [is_repair; 3]);
            assert_eq!(ALL.map(|slot| world.deployment(slot).check().is_ok()), [is_repair; 3]);
        });
    }
}

#[test]
fn a_query_refuses_another_disk_before_it_answers() {
    play(0, None, async |world| {
        world.rest(&ALL).await;
        world.mount.set(&Disk::default());
        assert!(world.deployment(QUERY).wake().await.is_err());
    });
}

#[test]
fn a_holder_at_rest_keeps_its_store_also_when_one_of_its_compactors_dies_or_stops() {
    for (gone, is_clean) in [(QUERY, false), (COMPACTOR, false), (STANDBY, false), (COMPACTOR, true), (STANDBY, true)] {
        for after_ms in [0, 100_000, 125_000, 130_000] {
            play(0, None, async |world| {
                world.rest(&ALL).await;
                wait(after_ms).await;
                if is_clean {
                    world.deployment(gone).leave().await;
                }
                world.services[gone] = None;
                assert!(matches!(world.newcomer(Wire::default()).await, (_, Err(Error::Taken { .. }))));
            });
        }
    }
}

#[test]
fn a_newcomer_waits_for_a_look_only_after_a_crash_and_an_error_does_not_begin_that_again() {
    play(0, None, async |world| {
        world.rest(&[COMPACTOR]).await;
        world.deployment(COMPACTOR).leave().await;
        world.services[COMPACTOR] = None;
        assert!(matches!(world.newcomer(Wire::default()).await, (12, Ok(()))));
    });
    play(0, None, async |world| {
        world.rest(&[COMPACTOR]).await;
        world.services[COMPACTOR] = None;
        let (wire, began_ms) = (Wire::default(), now_ms());
        let (deployment, _) = Service::member(Role::Writer, &world.mount, &world.rival_nats, wire.clone(), None);
        assert!(matches!(deployment.join().await, Err(Error::Waiting { .. })));
        let has_directives = world.rival_nats.data().entries.contains_key(&spoor_bus::Key::Directives);
        assert!(!has_directives, "with them, ingest would take events");
        for requests in 0.. {
            wire.plan(Some((requests * 7, Mishap::Fail)));
            if deployment.join().await.is_ok() {
                break;
            }
        }
        assert!((172_000..180_000).contains(&(now_ms() - began_ms)));
    });
}

#[test]
fn a_copy_of_nats_that_was_made_during_a_rest_is_told_from_the_original_ten_minutes_later() {
    play(0, None, async |world| {
        world.rest(&[COMPACTOR]).await;
        world.rival_nats = world.nats.copy();
        wait(10 * MINUTE_MS).await;
        assert!(matches!(world.newcomer(Wire::default()).await, (_, Err(Error::Taken { .. }))));

        // The original is not taken for a copy after a crash.
        wait(20 * MINUTE_MS).await;
        let life = world.deployment(COMPACTOR).life();
        world.start(COMPACTOR, Wire::default(), None).await.unwrap();
        assert_eq!(world.deployment(COMPACTOR).life(), life);
    });
}
