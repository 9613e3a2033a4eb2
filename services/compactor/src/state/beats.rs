//! Heartbeats of empty servers need no commit of their own. They wait in the stream, and the store has a copy.

use spoor_model::{InstanceId, InstanceLog, WorldId};
use spoor_store::WaitingBeats;

use super::{Draft, PartitionState};

/// With nothing to store, the place in the stream is still committed this often, so that it can be purged.
pub const CHECKPOINT_EVERY_MS: i64 = 300_000;
/// Heartbeats that say nothing new wait for this long, or until there are this many.
const BEATS_WAIT_MS: i64 = 12 * 3_600_000;
const MAX_WAITING_BEATS: u64 = 100_000;

impl PartitionState {
    /// Takes the store's copy, before anything is read. A heartbeat that the stream then brings again counts once.
    pub fn recall(&mut self, beats: WaitingBeats) {
        self.sessions.restore_logs(beats.lacking_in(&self.catalog));
    }

    /// None while a commit is near. Beside play that may yet be lost, they would claim that its time was recorded.
    pub fn waiting_beats(&self, writing: Option<&Draft>) -> WaitingBeats {
        let are_waiting = writing.is_none() && self.has_only_beats();
        WaitingBeats::after(&self.catalog, self.sessions.logs().filter(|_| are_waiting))
    }

    pub(super) fn wants_checkpoint(&self, now_ms: i64) -> bool {
        let waited_ms = now_ms - self.drafted_ms;
        waited_ms >= BEATS_WAIT_MS || waited_ms >= CHECKPOINT_EVERY_MS && !self.has_only_beats()
    }

    /// Whether all that has come since this owner's last commit only says that known instances are still up.
    fn has_only_beats(&self) -> bool {
        let before = self.catalog.checkpoint();
        let is_known = |(instance, log): (&InstanceId, &InstanceLog)| {
            self.catalog.instances_in(instance..=instance).any(|(_, known)| is_routine(log, known))
        };
        self.branch.is_some()
            && (before.epoch == self.epoch && before.open.is_empty() && !self.has_play())
            && self.position.saturating_sub(before.applied) < MAX_WAITING_BEATS
            && self.sessions.logs().all(is_known)
    }
}

/// Whether an instance's `later` log has the name and the world that are `known`, and no backfill.
fn is_routine(later: &InstanceLog, known: &InstanceLog) -> bool {
    let name = |log: &InstanceLog| log.name.clone().map(|(name, _)| name);
    let is_current = |(world, _): &(WorldId, i64)| known.worlds.timeline().last().is_some_and(|(it, _)| it == world);
    (later.name.is_none() || name(later) == name(known))
        && later.worlds.timeline().iter().all(is_current)
        && later.backfills.is_empty()
        && later.backfilled_beats.is_empty()
}
