//! Decides when a partition's terrain is folded and swept, and in which order a round's result is stored and purged.
//! It has no I/O and no clock.

use std::time::Duration;

use spoor_bus::{Seen, StreamState};
use spoor_model::Partition;
use spoor_privacy::Directives;
use spoor_store::{
    Link, Milestone, State,
    terrain::{Atlas, StreamRead},
};
use tokio::time::Instant;

use crate::config::Config;

/// The most that one round reads.
pub const MAX_BYTES: u64 = 16 << 20;
pub const MAX_MESSAGES: u64 = 10_000;

/// Tiles are read in a moment, and whoever misses one asks the newer atlas. So they need less grace than segments.
const MAX_GRACE: Duration = Duration::from_secs(60);

/// Each atlas is whole, so a reader should not have to step through many.
const SNAPSHOT_EVERY: u64 = 8;

/// Steps are taken in order. The schedule counts on each, so after one has failed it must be made anew from the store.
#[derive(Debug)]
pub enum Step {
    Append {
        before: Box<Atlas>,
        next: Atlas,
    },
    Snapshot(Atlas),
    /// Purge the stream of what was seen, after making sure that the store still has this atlas.
    Purge(Milestone, Seen),
    /// Delete the packs that neither this atlas nor a later one lists.
    Sweep(Atlas),
}

#[derive(Debug)]
pub struct Schedule {
    config: Config,
    partitions: u16,
    new_id: fn() -> u64,
    pub atlas: Atlas,
    /// See [`Link::branch`].
    branch: u64,
    last_round: Option<Instant>,
    /// The atlas to sweep by once its grace is over, and since when it has counted.
    settling: Option<(Atlas, Instant)>,
    swept: u64,
}

impl Schedule {
    /// Goes on from the latest atlas of one of so many `partitions`.
    pub fn new(atlas: Atlas, config: &Config, partitions: u16, new_id: fn() -> u64) -> Self {
        let config = config.clone();
        Self { config, partitions, new_id, atlas, branch: new_id(), last_round: None, settling: None, swept: 0 }
    }

    pub fn next_link(&self) -> Link {
        self.atlas.link.next((self.new_id)(), self.branch)
    }

    pub fn sweep(&mut self, now: Instant) -> Option<Step> {
        let grace = self.config.deletion_grace.min(MAX_GRACE);
        let settled = self.settling.take_if(|(_, since)| now - *since >= grace).map(|(settled, _)| settled);
        self.swept = settled.as_ref().map_or(self.swept, Atlas::number);
        if self.settling.is_none() && self.atlas.number() > self.swept {
            self.settling = Some((self.atlas.clone(), now));
        }
        settled.map(Step::Sweep)
    }

    /// Whether only chunks, a directive or retention can give it work.
    pub fn is_settled(&self) -> bool {
        self.atlas.number() <= self.swept && behind(&self.atlas) == 0
    }

    /// Whether a round is due. `waiting` is the stream, if it has any messages.
    pub fn is_due(&self, waiting: Option<&StreamState>, directives: Option<&Directives>, now: Instant) -> bool {
        let rested = |time: Duration| self.last_round.is_none_or(|last| now - last >= time);
        let is_filling = |stream: &StreamState| {
            stream.bytes >= MAX_BYTES.min(stream.max_bytes / 4) || stream.last - stream.first >= MAX_MESSAGES
        };
        let has_erasure = directives.is_some_and(|directives| self.awaits_scrub(directives));
        let may_expire = self.config.retention.is_some() && rested(self.config.upkeep_interval);
        waiting.is_some_and(|stream| rested(self.config.terrain_interval) || is_filling(stream))
            || behind(&self.atlas) > 0 && rested(self.config.terrain_interval)
            || (has_erasure || may_expire) && self.atlas.number() > 0
    }

    pub fn begin_round(&mut self, now: Instant) {
        self.last_round = Some(now);
    }

    /// The steps that store a round's `atlas`, starting with its append, or none if the round has changed nothing.
    /// The round went by `directives`, and read the stream as far as `seen`, which `is_partial` if more was waiting.
    pub fn end_round(
        &mut self,
        mut atlas: Atlas,
        seen: Option<Seen>,
        is_partial: bool,
        directives: &Directives,
    ) -> Vec<Step> {
        // What is left in the stream may be from before the erasure.
        let has_caught_up = behind(&atlas) < behind(&self.atlas);
        let must_scrub = !is_partial && (self.awaits_scrub(directives) || has_caught_up);
        let mut steps = Vec::new();
        if seen.is_none() && atlas.sheets == self.atlas.sheets && !must_scrub {
            return steps;
        }
        atlas.read = seen.map(|seen| StreamRead { epoch: seen.epoch, last: seen.last }).or(atlas.read);
        self.append(atlas, &mut steps);
        steps.extend(seen.map(|seen| Step::Purge(self.atlas.link.milestone(), seen)));
        if must_scrub {
            self.scrub(&mut steps);
        }
        steps
    }

    fn awaits_scrub(&self, directives: &Directives) -> bool {
        let new = directives.erasures.iter().filter(|erasure| erasure.number > self.atlas.scrubbed_directives);
        let mut instances = new.filter_map(|erasure| erasure.instance.as_ref());
        instances.any(|instance| Partition::of(instance.as_str(), self.partitions) == self.atlas.partition)
    }

    fn append(&mut self, next: Atlas, steps: &mut Vec<Step>) {
        // An older Spoor sees only snapshots. It must meet one that it cannot read, or it would go on from its own.
        let wants_snapshot = self.atlas.link.branch != self.branch || next.number().is_multiple_of(SNAPSHOT_EVERY);
        let before = self.atlas.clone().into();
        self.atlas.apply(&next);
        steps.push(Step::Append { before, next });
        steps.extend(wants_snapshot.then(|| Step::Snapshot(self.atlas.clone())));
    }

    /// Deletes what the erasures have taken, with no grace, and then records that. Older atlases still name it, and the
    /// log deletes an atlas only when two snapshots lie above it.
    fn scrub(&mut self, steps: &mut Vec<Step>) {
        steps.extend([Step::Sweep(self.atlas.clone()), Step::Snapshot(self.atlas.clone())]);
        self.append(self.atlas.unchanged(self.next_link()), steps);
        steps.push(Step::Snapshot(self.atlas.clone()));
        let scrubbed_directives = self.atlas.applied_directives;
        self.append(Atlas { link: self.next_link(), scrubbed_directives, ..self.atlas.clone() }, steps);
    }
}

/// How many sheets have erasures to catch up on.
fn behind(atlas: &Atlas) -> usize {
    atlas.sheets.iter().filter(|sheet| sheet.behind.is_some()).count()
}

#[cfg(test)]
mod tests {
    use spoor_model::Window;
    use spoor_privacy::{Directive, Erasure};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn schedule() -> Schedule {
        Schedule::new(Atlas::empty(Partition::of("7", 1)), &Config::default(), 1, || 9)
    }

    /// The kinds of step that follow a round which has read a message.
    fn round(schedule: &mut Schedule, is_partial: bool, directives: &Directives) -> String {
        let atlas =
            Atlas { link: schedule.next_link(), applied_directives: directives.count, ..schedule.atlas.clone() };
        let steps = schedule.end_round(atlas, Some(Seen::default()), is_partial, directives);
        let kind = |step: &Step| match step {
            Step::Append { .. } => "append",
            Step::Snapshot(_) => "snapshot",
            Step::Purge(..) => "purge",
            Step::Sweep(_) => "sweep",
        };
        steps.iter().map(kind).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn chunks_gather_for_the_interval_unless_the_stream_is_filling() {
        let (mut schedule, start) = (schedule(), Instant::now());
        schedule.begin_round(start);
        let is_due = |bytes, seconds| {
            let stream = StreamState { epoch: 1, first: 1, last: 1, bytes, max_bytes: 400, ..StreamState::default() };
            schedule.is_due(Some(&stream), None, start + SECOND * seconds)
        };
        assert_eq!([is_due(99, 9), is_due(99, 10), is_due(100, 0)], [false, true, true]);
        assert!(!schedule.is_due(None, None, start + SECOND * 999));
    }

    #[test]
    fn an_erasure_is_recorded_as_scrubbed_last_and_only_when_the_stream_has_been_read_to_its_end() {
        let (mut schedule, mut directives, instance) = (schedule(), Directives::default(), "7".parse().ok());
        let erasure = Erasure { number: 1, ordered_ms: 0, player: None, instance, surface: None, window: Window::ALL };
        directives.apply(Directive::Erase(erasure));
        assert_eq!(round(&mut schedule, true, &directives), "append snapshot purge");
        assert!(schedule.is_due(None, Some(&directives), Instant::now()));
        assert_eq!(round(&mut schedule, false, &directives), "append purge sweep snapshot append snapshot append");
        assert!(!schedule.is_due(None, Some(&directives), Instant::now()));
    }

    #[test]
    fn packs_are_swept_once_by_an_atlas_that_has_counted_for_the_grace_period() {
        let (mut schedule, start) = (schedule(), Instant::now());
        round(&mut schedule, false, &Directives::default());
        let sweeps = [0, 59, 60, 999].map(|seconds| schedule.sweep(start + SECOND * seconds).is_some());
        assert_eq!(sweeps, [false, false, true, false]);
    }
}
