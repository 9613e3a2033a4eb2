//! Two deployments on one store, and all that happens to them without an operator: play, directives, work and crashes.

use std::{collections::BTreeMap, sync::Arc};

use rand::{RngExt, rngs::SmallRng};
use spoor_bus::{ChunkBatch, ChunkRecord, DirectivesFollower, Event, Key, Mover, Retry};
use spoor_deployment::{Code, Error, Role};
use spoor_model::{GameTime, Sample, Tick, Window};
use spoor_privacy::{Directive, Erasure, Mode, NameHash};
use spoor_store::{Log, Stage};
use spoor_terrain::Chunk;

use super::{
    Verdict,
    disk::{Disk, Mishap, Mount, Wire},
    nats::{Connection, Nats},
    now_ms,
    oracle::{self, Item, Oracle, Times},
    services::{Service, Turn},
    wait,
};
use crate::simulation::{batch, leave, mover, partition};

/// The services. The first three share a NATS, and the rival has its own.
pub const COMPACTOR: usize = 0;
pub const STANDBY: usize = 1;
pub const QUERY: usize = 2;
pub const RIVAL: usize = 3;

/// The last plays on a server that reports to the rival.
const PLAYERS: [(&str, &str, &str); 4] =
    [("ada", "7", "nauvis"), ("bo", "7", "nauvis"), ("cy", "7", "gleba"), ("dee", "8", "nauvis")];

pub struct World {
    pub rng: SmallRng,
    pub oracle: Oracle,
    pub story: Vec<String>,
    /// How often each thing has come about.
    pub tally: BTreeMap<&'static str, u32>,
    /// The deployment's real store.
    pub home: Disk,
    pub mount: Mount,
    pub nats: Nats,
    pub rival_nats: Nats,
    pub services: [Option<Service>; 4],
    pub follower: DirectivesFollower,
    /// The store and NATS both have every directive, so either can be lost.
    pub directives_are_shared: bool,
    /// An older copy of the store, for as long as NATS knows of every purge since.
    pub copy: Option<Disk>,
    /// A disk that is mounted by mistake, and how many changes it had seen before.
    pub stranger: Option<(Disk, usize)>,
    /// All that has been purged was purged by this life of this NATS, which can therefore tell that a log has shrunk.
    pub heads_are_known: bool,
    pub backups: [Backup; 2],
    pub damage: Option<Damage>,
}

#[derive(Default)]
pub struct Backup {
    pub disk: Disk,
    /// When the last backup that succeeded was made, and what the store held then.
    pub complete: Option<(i64, Times)>,
    /// The store has certainly grown from it.
    pub is_ancestor: bool,
}

/// What has been damaged since the last repair.
#[derive(Default)]
pub struct Damage {
    /// The samples in damaged `.track` objects.
    pub samples: Times,
    pub has_terrain: bool,
    /// An entry or a snapshot is among it.
    pub has_log: bool,
    pub has_manifest: bool,
    pub has_directives: bool,
}

impl World {
    pub fn new(rng: SmallRng) -> Self {
        let home = Disk::default();
        Self {
            rng,
            oracle: Oracle::default(),
            story: Vec::new(),
            tally: BTreeMap::new(),
            mount: Mount::of(&home),
            home,
            nats: Nats::new(1000),
            rival_nats: Nats::new(2000),
            services: Default::default(),
            follower: DirectivesFollower::default(),
            directives_are_shared: true,
            copy: None,
            stranger: None,
            heads_are_known: true,
            backups: Default::default(),
            damage: None,
        }
    }

    pub fn note(&mut self, what: &'static str, detail: impl std::fmt::Debug) {
        *self.tally.entry(what).or_default() += 1;
        self.story.push(format!("{:6} {what} {detail:?}", now_ms()));
    }

    pub fn is_bound(&self) -> bool {
        self.nats.data().entries.contains_key(&Key::Deployment)
    }

    /// Usually none.
    pub fn mishap(&mut self, requests: u32) -> Option<(u32, Mishap)> {
        let mishap =
            [Mishap::Fail, Mishap::FailAfterwards, Mishap::Crash].into_iter().nth(self.rng.random_range(0..14))?;
        let after = self.rng.random_range(0..requests);
        self.note("mishap", (after, &mishap));
        Some((after, mishap))
    }

    pub fn play(&mut self, who: usize) {
        let ((player, instance, surface), now_ms) = (PLAYERS[who], now_ms());
        let mover = Mover { instance: instance.parse().unwrap(), ..mover(player, surface) };
        let mut events = Vec::new();
        for time_ms in [now_ms - 60, now_ms - 20] {
            let game_time = GameTime::Tick(Tick::from_wall_time(time_ms));
            let sample = Sample { time_ms, game_time, x: events.len() as f64, y: 0.0 };
            events.push(Event::Position { mover: 0, sample });
            let (instance, surface) = (mover.instance.clone(), mover.surface.clone());
            self.oracle.acknowledge(time_ms, Item { player: Some(player), instance, surface });
        }
        let leaves = self.rng.random_ratio(1, 2);
        events.extend(leaves.then(|| leave(&mover, now_ms - 20)));
        let mut request = batch(now_ms, &[mover], events);
        let reach = spoor_model::Reach { time_ms: now_ms - 20, tick: 0 };
        let fingerprint = Some(spoor_model::Fingerprint { digest: now_ms as u32, reach, is_dated: true });
        request.header.retry =
            Some(Retry { producer: instance.parse().unwrap(), sequence: now_ms as u64, fingerprint });
        let copies = 1 + usize::from(self.rng.random_ratio(1, 6));
        self.note("play", (player, leaves, copies));
        let nats = if who == RIVAL { &self.rival_nats } else { &self.nats };
        nats.data().events.messages.extend(std::iter::repeat_n(request, copies));
    }

    pub fn chart(&mut self) {
        let (_, instance, surface) = PLAYERS[self.rng.random_range(1..3)];
        self.note("chart", surface);
        let item = Item { player: None, instance: instance.parse().unwrap(), surface: surface.parse().unwrap() };
        let (instance, surface, time_ms) = (item.instance.clone(), item.surface.clone(), now_ms());
        let chunk = Chunk { x: time_ms as i32, y: 0, time_ms, colors: Vec::new(), blocked: None };
        let records = vec![ChunkRecord { index: 0, instance, world: None, surface, chunk }];
        self.nats.data().terrain.messages.push(ChunkBatch { accepted_ms: time_ms, retry: None, records });
        self.oracle.acknowledge(time_ms, item);
    }

    pub async fn start(&mut self, slot: usize, wire: Wire, accept: Option<Code>) -> Result<(), Error> {
        self.services[slot] = None;
        let role = if slot == QUERY { Role::Reader } else { Role::Writer };
        let (mount, nats) =
            if slot == RIVAL { (Mount::of(&self.home), &self.rival_nats) } else { (self.mount.clone(), &self.nats) };
        let started = Service::start(role, &mount, nats, wire, accept).await;
        self.note("start", (slot, started.as_ref().err().map(Error::to_string)));
        self.services[slot] = Some(started?);
        Ok(())
    }

    /// Starts a service unless it runs. Of two deployments, the one that was writing must go on.
    pub async fn ensure(&mut self, slot: usize) -> Verdict {
        if self.services[slot].is_some() {
            return Ok(());
        }
        let others: &[usize] = if slot == RIVAL { &[COMPACTOR, STANDBY] } else { &[RIVAL] };
        let is_writing = |world: &Self| {
            others.iter().flat_map(|other| &world.services[*other]).any(|it| it.deployment.check().is_ok())
        };
        let mut is_defended = slot != QUERY && self.mount.has(&self.home) && self.damage.is_none() && is_writing(self);
        if is_defended {
            // One that rests may not know yet that it has been taken over from.
            others.iter().flat_map(|other| &self.services[*other]).for_each(|it| it.deployment.stir());
            wait(3600).await;
            is_defended = is_writing(self);
        }
        let wire = Wire::default();
        wire.plan(self.mishap(40));
        let started = self.start(slot, wire.clone(), None).await;
        wire.plan(None);
        if is_defended {
            self.note("newcomer", slot);
            if started.is_ok() || !is_writing(self) {
                return Err("a newcomer has displaced the deployment that was writing".into());
            }
        }
        self.services[slot].take_if(|_| wire.is_dead());
        Ok(())
    }

    /// Lets a service do something, during which it may meet a fault, crash, or lose its disk.
    async fn risk<T>(&mut self, slot: usize, work: impl AsyncFnOnce(&mut Service) -> T) -> Verdict<Option<T>> {
        self.ensure(slot).await?;
        let Some(mut service) = self.services[slot].take() else { return Ok(None) };
        service.deployment.stir();
        let mut mishap = self.mishap(30);
        if self.is_bound() && self.mount.has(&self.home) && self.rng.random_ratio(1, 25) {
            let after = self.rng.random_range(0..30);
            let copy = self.copy.clone().filter(|_| self.directives_are_shared && slot != QUERY && slot != RIVAL);
            self.note(if copy.is_some() { "mount an older copy at work" } else { "unmount" }, after);
            mishap = Some((after, Mishap::Swap(self.mount.clone(), copy.unwrap_or_default())));
        }
        service.connection.wire.plan(mishap);
        let outcome = work(&mut service).await;
        service.connection.wire.plan(None);
        self.services[slot] = Some(service).filter(|service| !service.connection.wire.is_dead());
        Ok(Some(outcome))
    }

    pub async fn commit(&mut self, slot: usize) -> Verdict {
        let turn = Turn { everything: self.rng.random_ratio(1, 3), is_slow: self.rng.random_ratio(1, 8) };
        let outcome = self.risk(slot, async |service| service.own(turn).await.map_err(|it| it.to_string())).await?;
        self.note("commit", (slot, turn, outcome));
        Ok(())
    }

    pub async fn fold(&mut self, slot: usize) -> Verdict {
        let outcome = self.risk(slot, async |service| service.fold().await.map_err(|it| it.to_string())).await?;
        self.note("fold", (slot, outcome));
        Ok(())
    }

    /// An admin hides, shows or erases a player, or erases a surface. Only an answer of success is a promise.
    pub async fn directive(&mut self) -> Verdict {
        self.ensure(QUERY).await?;
        if self.services[QUERY].is_none() {
            return Ok(());
        }
        let ((name, instance, surface), kind) = (PLAYERS[self.rng.random_range(0..3)], self.rng.random_range(0..7));
        let (player, ordered_ms) = (NameHash::of(name), now_ms());
        let mut erasure =
            Erasure { number: 0, ordered_ms, player: Some(player), instance: None, surface: None, window: Window::ALL };
        if kind == 0 {
            erasure =
                Erasure { player: None, instance: instance.parse().ok(), surface: surface.parse().ok(), ..erasure };
        }
        let mode =
            [None, None, None, Some(Mode::Hidden), Some(Mode::Hidden), Some(Mode::Untracked), Some(Mode::Visible)];
        let make = |number| match mode[kind] {
            Some(mode) => Directive::Privacy { player, mode },
            None => Directive::Erase(Erasure { number, ..erasure.clone() }),
        };
        let give = async |query: &mut Service| -> Result<(), Error> {
            query.deployment.check()?;
            let directive = make(query.deployment.directives().give(&make).await?);
            query.deployment.directives().share().await?;
            if let Directive::Erase(erasure) = directive {
                announce(&query.connection, erasure);
            }
            Ok(())
        };
        let is_given = matches!(self.risk(QUERY, give).await?, Some(Ok(())));
        self.note(if mode[kind].is_some() { "mode" } else { "erase" }, (name, kind, is_given));
        self.directives_are_shared = is_given && self.mount.has(&self.home);

        let oracle = &mut self.oracle;
        match mode[kind] {
            Some(Mode::Visible) => _ = oracle.hidden.remove(name),
            Some(_) => oracle.hidden.extend(is_given.then_some(name)),
            None => {
                let covered = oracle.those(|item| {
                    erasure.has_place(&item.instance, &item.surface) && erasure.has_player(item.player.unwrap_or(""))
                });
                oracle.give_up(&covered);
                oracle.erased.extend(covered.iter().filter(|_| is_given));
                oracle.unwanted.extend(covered);
            }
        }
        Ok(())
    }

    /// What query does in the background: it repeats the erasures that no owner has taken up. True if all are done.
    pub async fn follow_up(&mut self) -> bool {
        let Some(query) = &self.services[QUERY] else { return false };
        let log = Log::new(query.deployment.store(), partition());
        let (Ok(directives), Ok(catalog)) = (query.deployment.directives().current(), log.load().await) else {
            return false;
        };
        let stage = |erasure: &Erasure| catalog.erasures().get(&erasure.number).map(|erasing| erasing.stage);
        let is_late = |erasure: &Erasure| now_ms() - erasure.ordered_ms >= Erasure::PROMPT_MS;
        for erasure in directives.erasures.iter().filter(|erasure| stage(erasure).is_none() && is_late(erasure)) {
            announce(&query.connection, erasure.clone());
        }
        directives.erasures.iter().all(|erasure| stage(erasure) == Some(Stage::Done))
    }

    /// Checks the orders by which query, ingest and fanout go at this moment.
    pub async fn check_directives(&mut self) -> Verdict {
        let board = Arc::new(Connection { nats: self.nats.clone(), wire: Wire::default() });
        if let Ok(Some(directives)) = self.follower.follow(&*board).await {
            self.oracle.check_hidden("fanout", &directives)?;
        }
        match self.services[QUERY].as_ref().map(|query| query.deployment.directives().current()) {
            Some(Ok(directives)) => self.oracle.check_hidden("query", &directives),
            _ => Ok(()),
        }
    }

    /// Checks what query shows of the store.
    pub async fn ask(&mut self) -> Verdict {
        self.ensure(QUERY).await?;
        if let Some(query) = &self.services[QUERY]
            && query.deployment.wake().await.is_err()
        {
            return Ok(());
        }
        let Some(Ok(directives)) = self.services[QUERY].as_ref().map(|it| it.deployment.directives().current()) else {
            return Ok(());
        };
        self.note("ask", directives.count);
        self.oracle.check_shown(&oracle::read(&self.mount.disk(), &directives).await.times)
    }
}

fn announce(connection: &Connection, erasure: Erasure) {
    let message = batch(now_ms(), &[], vec![Event::Erase(erasure.into())]);
    let _ = connection.request(|data| data.events.messages.push(message));
}
