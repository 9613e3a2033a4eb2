//! The erasure of all of a player's history also takes their name out of the zones that were saved before it.

use std::sync::Arc;

use spoor_privacy::{Directives, Erasure};
use spoor_runtime::Problem;
use spoor_store::{ZoneChange, ZoneLog};
use spoor_zones::Zone;

use super::book::{Held, ZoneBook};
use crate::reading::store_problem;

fn takes_name(erasure: &Erasure) -> bool {
    erasure.player.is_some() && erasure.surface.is_none() && erasure.is_of_all_time()
}

/// The erasures that the log has yet to be scrubbed for, the latest first.
fn pending<'a>(log: &ZoneLog, directives: &'a Directives) -> impl Iterator<Item = &'a Erasure> + use<'a> {
    let scrubbed = log.scrubbed();
    directives.erasures.iter().rev().take_while(move |erasure| erasure.number > scrubbed).filter(|it| takes_name(it))
}

/// One of the log's zones, as it is once those are done.
pub fn without_erased(zone: &Arc<Zone>, log: &ZoneLog, directives: &Directives) -> Arc<Zone> {
    let mut zone = zone.clone();
    for erasure in pending(log, directives) {
        if erasure.covers_late(&zone.instance, zone.since_ms)
            && zone.except().iter().any(|player| erasure.has_player(player.as_str()))
        {
            Arc::make_mut(&mut zone).retain_except(|player| !erasure.has_player(player.as_str()));
        }
    }
    zone
}

impl ZoneBook {
    /// Whether an object of their log may still have a name that an erasure takes.
    pub async fn has_left(&self, erasure: &Erasure) -> bool {
        if !takes_name(erasure) {
            return false;
        }
        let known = || self.summary().filter(|summary| summary.life == self.deployment.life());
        if known().is_none() && self.read(|_, _| ()).await.is_err() {
            return true;
        }
        known().is_none_or(|summary| summary.latest[0] > 0 && summary.scrubbed < erasure.number)
    }

    /// Earlier entries may have a name that no zone has now, so two snapshots take the place of them all.
    pub(super) async fn scrub(&self, slot: &mut Option<Held>) -> Result<(), Problem> {
        let directives = self.deployment.directives().current().map_err(Problem::unavailable)?;
        let log = slot.as_ref().map(|held| &held.log).filter(|_| self.revision()[0] > 0);
        let Some(latest) = log.and_then(|log| pending(log, &directives).next()) else { return Ok(()) };
        let cleaned = |log: &ZoneLog, _: &Directives| {
            let changed = |zone| Some(without_erased(zone, log, &directives)).filter(|left| !Arc::ptr_eq(left, zone));
            Ok(Some(ZoneChange { put: log.zones().values().filter_map(changed).collect(), ..ZoneChange::default() }))
        };
        for _ in 0..2 {
            self.write(slot, cleaned).await?;
            if let Some(held) = slot {
                self.log.snapshot(&held.log).await.map_err(store_problem)?;
            }
        }
        let done = |log: &ZoneLog, _: &Directives| {
            let change = ZoneChange { scrubbed: Some(latest.number), ..ZoneChange::default() };
            Ok(Some(change).filter(|_| log.scrubbed() < latest.number))
        };
        self.write(slot, done).await
    }
}
