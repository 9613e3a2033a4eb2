//! An operator's accidents and commands, each with exactly what it gives up.
//!
//! No design survives the loss of the last copy of something. So a step that would take the last copy of a directive, or
//! the only record of how far a log had come, is left out or waits for a repair.

use rand::RngExt;
use spoor_backup::{OnDamage, Repair, Restore, back_up, verify};
use spoor_deployment::{Error, Role};
use spoor_paths::track;
use spoor_privacy::Directives;
use spoor_store::{Log, Manifest};

use super::{
    Sabotage, Verdict,
    disk::{Disk, Mount, Wire},
    is_sabotaged, now_ms,
    oracle::{self, Times},
    services::{Service, Turn},
    wait,
    world::{COMPACTOR, Damage, QUERY, RIVAL, STANDBY, World},
};
use crate::simulation::{batch, partition};

impl World {
    fn waiting(&self) -> Times {
        &oracle::waiting(&self.nats) | &oracle::waiting(&self.rival_nats)
    }

    /// So that a step which gives something up does not excuse an earlier loss.
    async fn check_kept(&self) -> Verdict<Times> {
        let stored = oracle::stored(&self.home).await;
        if self.damage.is_none() {
            self.oracle.check_kept(&(&stored | &self.waiting()))?;
        }
        Ok(stored)
    }

    /// Another disk appears at the store's place.
    pub async fn swap(&mut self) -> Verdict {
        self.put_back().await?;
        if !self.is_bound() {
            return Ok(());
        }
        let (what, disk) = match (self.rng.random_range(0..6), &self.copy) {
            (0..3, Some(copy)) if self.directives_are_shared => {
                self.mount.set(copy);
                self.note("mount an older copy", ());
                return Ok(());
            }
            (3, _) if self.backups[0].complete.is_some() => ("mount a backup", self.backups[0].disk.copy()),
            (0 | 4, _) => {
                let foreign = Disk::default();
                foreign.store().begin(&Manifest::new(1)).await?;
                ("mount a foreign store", foreign)
            }
            _ => ("mount an empty disk", Disk::default()),
        };
        self.note(what, ());
        self.mount.set(&disk);
        self.stranger = Some((disk.clone(), disk.changes()));
        Ok(())
    }

    pub async fn keep_a_copy(&mut self) -> Verdict {
        self.put_back().await?;
        if self.damage.is_none() && self.services[RIVAL].is_none() {
            self.note("copy the store", ());
            self.copy = Some(self.home.copy());
        }
        Ok(())
    }

    /// Mounts the right disk again. A copy that lacked nothing may have become that, and the original is then refused.
    pub async fn put_back(&mut self) -> Verdict {
        if self.stranger.take().is_some_and(|(disk, changes)| disk.changes() != changes) {
            return Err("a disk that is not the deployment's store was written to".into());
        }
        if self.mount.has(&self.home) {
            return Ok(());
        }
        let copy = self.copy.take_if(|copy| self.mount.has(copy));
        self.note("put the disk back", ());
        self.mount.set(&self.home);
        if let Some(copy) = copy
            && let Err(Error::Shrunk { .. }) =
                Service::start(Role::Reader, &self.mount, &self.nats, Wire::default(), None).await
        {
            self.note("go on with the copy", ());
            self.mount.set(&copy);
            self.home = copy;
            self.backups.iter_mut().for_each(|backup| backup.is_ancestor = false);
        }
        Ok(())
    }

    /// Gives up what only NATS had.
    pub async fn lose_nats(&mut self) -> Verdict {
        self.mend().await?;
        if self.directives_are_shared {
            let stored = self.check_kept().await?;
            self.oracle.give_up(&(&oracle::waiting(&self.nats) - &stored));
            self.note("lose NATS", ());
            self.nats.wipe();
            (self.copy, self.heads_are_known, self.directives_are_shared) = (None, false, false);
        }
        Ok(())
    }

    /// A second deployment is started on the store, sometimes after the first has been stopped.
    pub async fn start_rival(&mut self) -> Verdict {
        self.mend().await?;
        if !(self.directives_are_shared && self.is_bound()) {
            return Ok(());
        }
        if self.rival_nats.data().entries.is_empty()
            && oracle::waiting(&self.rival_nats).is_empty()
            && self.rng.random_ratio(1, 2)
        {
            self.copy_nats().await?;
        }
        if self.rng.random_ratio(1, 2) {
            self.note("stop the compactors", ());
            (self.services[COMPACTOR], self.services[STANDBY]) = (None, None);
        }
        self.play(RIVAL);
        self.commit(RIVAL).await?;
        if self.services[RIVAL].is_some() {
            self.note("hand over", ());
            (self.copy, self.heads_are_known) = (None, false);
        }
        Ok(())
    }

    /// The rival gets a copy of NATS's disk, which is made while all are stopped. The original goes on first.
    async fn copy_nats(&mut self) -> Verdict {
        self.note("copy NATS", ());
        (self.services, self.rival_nats) = (Default::default(), self.nats.copy());
        self.start(COMPACTOR, Wire::default(), None).await?;
        wait(200).await;
        self.play(0);
        wait(200).await;
        self.commit(COMPACTOR).await?;
        // A rival that is refused has taken no events, but has found out what it is.
        let _ = self.start(RIVAL, Wire::default(), None).await;
        wait(200).await;
        Ok(())
    }

    pub async fn back_up(&mut self) -> Verdict {
        self.put_back().await?;
        let (which, wire) = (self.rng.random_range(0..2), Wire::default());
        wire.plan(self.mishap(60));
        let disk = self.backups[which].disk.clone();
        for (path, label) in disk.named("backup.json").iter().filter(|_| is_sabotaged(Sabotage::BackupForgetsItsPast)) {
            disk.tamper(path, Some(String::from_utf8_lossy(label).replace("\"complete\"", "\"forgotten\"").into()));
        }
        let (store, target) = (Mount::of(&self.home).store(&wire), Mount::of(&disk).store(&wire));
        let outcome = back_up(&store, &target, OnDamage::Refuse, now_ms()).await.map(drop);
        self.note(if outcome.is_ok() { "back up" } else { "fail to back up" }, (which, &outcome));

        let backup = &mut self.backups[which];
        let mut wanted = backup.complete.as_ref().map(|(_, held)| held.clone()).unwrap_or_default();
        if outcome.is_ok() {
            wanted.extend(oracle::stored(&self.home).await);
            (backup.complete, backup.is_ancestor) = (Some((now_ms(), wanted.clone())), true);
        }
        let lacking = &(&wanted - &self.oracle.unwanted) - &oracle::stored(&disk).await;
        self.oracle.none("lost from a backup", lacking)
    }

    /// Restores over the store or after its loss, with the services stopped or not. It gives up what is neither in the
    /// backup nor in a stream.
    pub async fn restore(&mut self) -> Verdict {
        self.put_back().await?;
        let which = self.rng.random_range(0..2);
        let Some((backup_ms, held)) = self.backups[which].complete.clone() else { return Ok(()) };
        if !(self.directives_are_shared && self.is_bound()) {
            return Ok(());
        }
        let stored = self.check_kept().await?;
        let is_lost = self.rng.random_ratio(1, 2) || self.damage.as_ref().is_some_and(|damage| damage.has_directives);
        let is_stopped = self.rng.random_ratio(1, 2);
        self.note("restore", (which, is_lost, is_stopped));
        if is_stopped {
            (self.services, self.follower) = Default::default();
        }
        // What a copied NATS shares with its original counts as the original's, and is given up once that has purged it.
        let rivals_own = &oracle::waiting(&self.rival_nats) & &self.oracle.those(|item| item.instance.as_str() == "8");
        let mut kept = &(&held | &oracle::waiting(&self.nats)) | &rivals_own;
        if is_lost {
            (self.home, self.services[RIVAL], self.damage) = Default::default();
            self.mount.set(&self.home);
        } else if self.backups[which].is_ancestor && self.damage.is_none() {
            kept.extend(&stored & &self.oracle.those(|item| item.player.is_none()));
        }
        self.oracle.give_up(&(&self.oracle.owed - &kept));

        for mishap in [self.mishap(80), None] {
            let (wire, is_last) = (Wire::default(), mishap.is_none());
            wire.plan(mishap);
            let (backup, store) = (Mount::of(&self.backups[which].disk).store(&wire), self.mount.store(&wire));
            match async { Restore::plan(&backup, &store).await?.run(OnDamage::Refuse, now_ms()).await }.await {
                Ok(_) => break,
                Err(error) if is_last => return Err(format!("the restore fails: {error}").into()),
                Err(_) => wait(100).await,
            }
        }
        let was_ancestor = self.backups[which].is_ancestor;
        for other in &mut self.backups {
            other.is_ancestor &= was_ancestor && other.complete.as_ref().is_some_and(|(ms, _)| *ms <= backup_ms);
        }
        (self.copy, self.heads_are_known, self.directives_are_shared) = (None, false, false);
        Ok(())
    }

    /// Flips a bit of one object, or deletes it.
    pub async fn do_damage(&mut self) -> Verdict {
        self.put_back().await?;
        if self.damage.as_ref().is_some_and(|damage| damage.has_manifest) {
            return self.repair().await;
        }
        // A manifest that is made anew tells no NATS that its directives and its rival are this store's.
        let is_alone = self.damage.is_none() && self.rival_nats.data().entries.is_empty();
        if is_alone
            && self.directives_are_shared
            && !self.home.named(".commit").is_empty()
            && self.rng.random_ratio(1, 8)
        {
            let is_deleted = self.rng.random_ratio(1, 2);
            self.note("damage spoor.json", is_deleted);
            self.home.tamper(&"spoor.json".into(), (!is_deleted).then(|| "{".into()));
            (self.copy, self.damage) = (None, Some(Damage { has_log: true, has_manifest: true, ..Damage::default() }));
            return Ok(());
        }
        let ending = [".track", ".track", ".positions", ".commit", ".commit", ".atlas", ".tiles", ".order"];
        let ending = ending[self.rng.random_range(0..ending.len())];
        // Damage to a `.positions` object costs nothing, and neither may damage to a page or a run.
        let mut parts = [".page", ".players"].into_iter().filter(|it| !self.home.named(it).is_empty());
        let ending =
            if ending == ".positions" { parts.nth(now_ms() as usize / 200 % 3).unwrap_or(ending) } else { ending };
        let objects = self.home.named(ending);
        if objects.is_empty() || !(self.directives_are_shared && self.is_bound()) {
            return Ok(());
        }
        self.check_kept().await?;
        // The newest most often, since its loss leaves no hole.
        let (path, bytes) = &objects[self.rng.random_range(0..objects.len() * 2).min(objects.len() - 1)];
        // A repair cannot know of damage to a segment whose commit is still on its way.
        let next = Log::new(self.home.store(), partition()).head().await? + 1;
        if path.as_ref().contains(&format!("-c{next:012}-")) {
            return Ok(());
        }
        let is_log = matches!(ending, ".commit" | ".atlas" | ".order");
        let is_deleted = self.rng.random_ratio(1, 2) && (self.heads_are_known || !is_log);
        let mut flipped = bytes.to_vec();
        flipped[bytes.len() / 2] ^= 1;
        self.note("damage", (path.as_ref(), is_deleted));
        self.home.tamper(path, (!is_deleted).then(|| flipped.into()));

        (self.copy, self.services[RIVAL]) = (None, None);
        let damage = self.damage.get_or_insert_default();
        damage.samples.extend(track::decode(bytes).into_iter().flat_map(|(_, pieces)| oracle::times_of(pieces)));
        damage.has_terrain |= matches!(ending, ".atlas" | ".tiles");
        damage.has_log |= is_log;
        damage.has_directives |= ending == ".order";
        self.backups.iter_mut().for_each(|backup| backup.is_ancestor &= !is_log);
        if !damage.has_log && self.rng.random_ratio(1, 3) {
            self.check_damage_is_local().await?;
        }
        Ok(())
    }

    /// A damaged segment or pack keeps no new sample from being stored.
    async fn check_damage_is_local(&mut self) -> Verdict {
        self.start(COMPACTOR, Wire::default(), None).await?;
        wait(100).await;
        self.play(0);
        self.note("work beside damage", ());
        let (last, newest_ms) = (self.nats.data().events.last(), now_ms() - 20);
        for _ in 0..=last {
            let Some(compactor) = &mut self.services[COMPACTOR] else { break };
            compactor.own(Turn { everything: true, is_slow: false }).await?;
            if oracle::stored(&self.home).await.contains(&newest_ms) {
                return Ok(());
            }
        }
        Err("damage to one object has stopped the partition".into())
    }

    /// Repairs the store if it has been damaged.
    pub async fn mend(&mut self) -> Verdict {
        self.put_back().await?;
        if self.damage.is_some() { self.repair().await } else { Ok(()) }
    }

    /// Follows `docs/recovery.md`. It gives up the samples of damaged segments that the backup lacks, and after damage
    /// to terrain the chunks that it lacks, which the games send again.
    pub async fn repair(&mut self) -> Verdict {
        self.put_back().await?;
        if self.home.changes() == 0 {
            return Ok(());
        }
        let backup = self.backups.get(self.rng.random_range(0..3)).filter(|backup| backup.complete.is_some());
        let has_manifest = self.damage.as_ref().is_some_and(|damage| damage.has_manifest);
        let backup = backup.filter(|backup| backup.is_ancestor || !has_manifest);
        let held = backup.filter(|backup| backup.is_ancestor).and_then(|backup| backup.complete.clone());
        let (backup, held) = (backup.map(|backup| backup.disk.clone()), held.unwrap_or_default().1);
        let Damage { samples: mut given_up, has_terrain, has_log, .. } = self.damage.take().unwrap_or_default();
        if has_manifest && backup.is_none() {
            self.backups = Default::default();
        }
        if has_terrain {
            let chunks = self.oracle.those(|item| item.player.is_none());
            given_up.extend(&chunks - &self.waiting());
            for (_, held) in self.backups.iter_mut().flat_map(|backup| &mut backup.complete) {
                *held = &*held - &chunks;
            }
        }
        self.oracle.give_up(&(&given_up - &held));
        self.copy = None;

        for mishap in [self.mishap(120), None, None] {
            let (wire, is_calm) = (Wire::default(), mishap.is_none());
            wire.plan(mishap);
            let (store, from) = (self.mount.store(&wire), backup.as_ref().map(|disk| Mount::of(disk).store(&wire)));
            let (is_dry_run, now_ms) = (is_sabotaged(Sabotage::RepairMendsNothing), now_ms());
            let repair = Repair {
                store: &store,
                backup: from.as_ref(),
                is_dry_run,
                drops_lost_directives: false,
                unhides: false,
                partitions: 1,
                now_ms,
            };
            let outcome = repair.run().await;
            self.note("repair", (backup.is_some(), &outcome));
            match outcome {
                Ok(repaired) if repaired.left.is_empty() && is_calm => break,
                Ok(_) if is_calm => self.accept().await?,
                Err(error) if is_calm => return Err(format!("the repair fails: {error}").into()),
                _ => {}
            }
            wait(100).await;
        }
        if has_log {
            self.accept().await?;
        }
        let faults = verify(&self.home.store()).await?.faults;
        let reading = oracle::read(&self.home, &Directives::default()).await;
        if !faults.is_empty() || !reading.is_whole {
            return Err(format!("a repair has left damage: {faults:?}").into());
        }
        // A repair that has given a log a new state voids what NATS has recorded.
        self.heads_are_known &= self.home.store().manifest().await?.is_some_and(|found| found.restored_ms == 0);
        self.check_kept().await.map(drop)
    }

    /// Takes the way out of a refusal that a repair cannot end: directives that only NATS has, a lost entry that listed
    /// nothing new, or a manifest that was made anew.
    async fn accept(&mut self) -> Verdict {
        let mut started = self.start(COMPACTOR, Wire::default(), None).await;
        // A running standby may stamp the mended store at the same moment, and a real start then tries again.
        if started.as_ref().is_err_and(Error::is_outage) {
            started = self.start(COMPACTOR, Wire::default(), None).await;
        }
        match started {
            Err(Error::DamagedDirectives { code, .. } | Error::Shrunk { code, .. } | Error::Foreign { code, .. }) => {
                self.note("accept the store", ());
                self.heads_are_known = false;
                Ok(self.start(COMPACTOR, Wire::default(), Some(code)).await?)
            }
            started => Ok(started?),
        }
    }

    /// With all put right, each deployment in turn stores what it has. Then all that is owed must be there, once.
    pub async fn settle(&mut self) -> Verdict {
        self.mend().await?;
        self.note("settle", ());
        self.services = Default::default();
        let has_rival = !oracle::waiting(&self.rival_nats).is_empty();
        for slot in [RIVAL, COMPACTOR].into_iter().filter(|slot| has_rival || *slot != RIVAL) {
            self.services = Default::default();
            self.start(slot, Wire::default(), None).await?;
            if slot == COMPACTOR {
                self.start(QUERY, Wire::default(), None).await?;
            }
            self.drain(slot).await?;
        }
        self.check_directives().await?;
        let reading = oracle::read(&self.home, &Directives::default()).await;
        self.oracle.check_shown(&reading.times)?;
        self.oracle.check_kept(&reading.times.into_iter().collect())?;
        self.oracle.check_scrubbed(&self.home)?;
        if reading.catalog.iter().flat_map(|it| it.places().flatten()).any(|it| it.rank() + 3 < it.written_for()) {
            self.note("end with a rewritten segment", ());
        }
        if let Some(catalog) = reading.catalog.as_ref().filter(|it| it.pages().next().is_some()) {
            self.note("end with pages", ());
            if catalog.unreadable().is_empty() {
                crate::simulation::check_index(
                    &self.home.store(),
                    &Log::new(self.home.store(), partition()).load().await?,
                )
                .await?;
            }
        }
        if reading.is_whole { Ok(()) } else { Err("the store lists what it does not have".into()) }
    }

    async fn drain(&mut self, slot: usize) -> Verdict {
        // A game's next heartbeat, without which a repaired checkpoint has no reason to move.
        let nats = if slot == RIVAL { &self.rival_nats } else { &self.nats };
        nats.data().events.messages.push(batch(now_ms(), &[], Vec::new()));
        for round in 0..40 {
            let is_done = slot == RIVAL || self.follow_up().await;
            let Some(compactor) = &mut self.services[slot] else { break };
            compactor.fold().await?;
            if is_done && round > 0 && oracle::waiting(&compactor.connection.nats).is_empty() {
                return Ok(());
            }
            compactor.own(Turn { everything: round % 4 == 0, is_slow: false }).await?;
            wait(600).await;
        }
        Err("events or erasures are left waiting".into())
    }
}
