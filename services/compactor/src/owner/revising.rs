//! Counts what changes a partition's past, so that an open map knows when to ask again. Events that come on time only
//! add to the present, and are not counted. Alerts are, since no socket tells of them.

use spoor_bus::{Batch, Event, LateCounts, Revisions};
use spoor_model::{InstanceId, PlayerId};
use spoor_privacy::Directives;

/// An event is late if it is read this long after its time. The map takes history for complete only after 2.5 s.
const LATE_MS: i64 = 2000;

/// Keeps the answer within one message.
const MOST_INSTANCES: usize = 1024;

const HOUR_MS: i64 = 3_600_000;

#[derive(Debug, Default)]
pub struct Revising {
    pub all: Revisions,
    pub shown: Revisions,
    retention_ms: Option<i64>,
    /// The revision of the directives, if they are known.
    directives: Option<u64>,
    hides_someone: bool,
    /// When retention last took something could tell when a hidden player was on. So while there is one, `shown`
    /// changes with each such period instead.
    retention_period: Option<i64>,
}

impl Revising {
    pub fn new(retention_ms: Option<i64>) -> Self {
        Self { retention_ms, ..Self::default() }
    }

    /// A new directive may hide or erase all that is known of an instance, so the list of instances starts again.
    pub fn keep_up(&mut self, directives: Option<&Directives>, now_ms: i64) {
        let count = directives.map(Directives::revision);
        if std::mem::replace(&mut self.directives, count) != count {
            [&mut self.all, &mut self.shown].into_iter().for_each(revise_whole);
        }
        self.hides_someone = directives.is_none_or(|directives| !directives.modes.is_empty());
        let period = self.retention_ms.filter(|_| self.hides_someone).map(|ms| now_ms / (ms / 10).clamp(1000, HOUR_MS));
        if std::mem::replace(&mut self.retention_period, period) != period {
            revise_whole(&mut self.shown);
        }
    }

    pub fn read(&mut self, batch: &Batch, directives: Option<&Directives>, now_ms: i64) {
        let is_shown = |player: &PlayerId| directives.is_some_and(|directives| !directives.conceals(player));
        // A name is slow to hash, so each mover is looked up once.
        let mut movers = vec![None; if self.hides_someone { batch.movers.len() } else { 0 }];
        // Likewise an instance, for each run of its records: the counts for admins, and for everyone.
        let mut runs = Vec::<(&InstanceId, [LateCounts; 2])>::new();
        for record in &batch.records {
            if let Event::Dataset(event) = &record.event
                && event.dataset == spoor_datasets::alerts::DATASET
            {
                let alert = LateCounts { alerts: 1, ..LateCounts::default() };
                revise(&mut self.all, &event.instance, alert);
                if event.record.player.as_ref().is_some_and(is_shown) {
                    revise(&mut self.shown, &event.instance, alert);
                }
            }
            let age_ms = now_ms.saturating_sub(record.time_ms());
            let Some(instance) = record.instance(&batch.movers).filter(|_| age_ms > LATE_MS) else { continue };
            let shown = match &record.event {
                _ if !self.hides_someone => true,
                Event::Position { mover, .. } => {
                    *movers[*mover].get_or_insert_with(|| is_shown(&batch.movers[*mover].player))
                }
                Event::SessionEnd { player, .. } => is_shown(player),
                Event::Dataset(event) => event.record.player.as_ref().is_none_or(is_shown),
                // A game may be running only because a hidden player is on.
                Event::Heartbeat(_) | Event::InstanceStop { .. } | Event::Erase(_) => false,
            };
            if runs.last().is_none_or(|(last, _)| *last != instance) {
                runs.push((instance, Default::default()));
            }
            for late in runs.last_mut().into_iter().flat_map(|(_, counts)| &mut counts[..=usize::from(shown)]) {
                *(if age_ms > LateCounts::RECENT_MS { &mut late.older } else { &mut late.recent }) += 1;
            }
        }
        for (instance, [all, shown]) in runs {
            revise(&mut self.all, instance, all);
            if shown != LateCounts::default() {
                revise(&mut self.shown, instance, shown);
            }
        }
    }

    /// A commit has removed history for good.
    pub fn removed(&mut self) {
        revise_whole(&mut self.all);
        if !self.hides_someone {
            revise_whole(&mut self.shown);
        }
    }
}

fn revise(revisions: &mut Revisions, instance: &InstanceId, more: LateCounts) {
    if let Some(late) = revisions.instances.get_mut(instance) {
        (late.recent, late.older) = (late.recent + more.recent, late.older + more.older);
        late.alerts += more.alerts;
    } else if revisions.instances.len() < MOST_INSTANCES {
        revisions.instances.insert(instance.clone(), more);
    } else {
        revise_whole(revisions);
    }
}

fn revise_whole(revisions: &mut Revisions) {
    revisions.whole += 1;
    revisions.instances.clear();
}
