//! How far a partition's stream has been read, where a successor would begin, and when to tell it so.

use std::collections::VecDeque;

use spoor_bus::{AlertsCheckpoint, Seen, StreamState, Watched};

/// How often a checkpoint is written while there is play, and while only heartbeats come.
const BUSY_EVERY_MS: i64 = 2000;
const QUIET_EVERY_MS: i64 = 30_000;

/// The messages of this long share one entry of `play`.
const STEP_MS: i64 = 1000;

#[derive(Debug)]
pub struct Progress {
    warm_up_ms: i64,
    /// Its `last` is the last message that has been judged, here or by an earlier owner.
    judged: Seen,
    /// The last message that was read, or given up for lost.
    position: u64,
    /// The messages up to here were accepted before the partition had a zone.
    unwatched: (u64, u64),
    /// The recent messages that held play, with the times at which they were stored.
    play: VecDeque<(u64, i64)>,
    /// Everything that was stored before this has been read.
    fresh_ms: i64,
    is_open: bool,
    written: Option<Written>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Written {
    time_ms: i64,
    judged: u64,
    resume: u64,
    changes: u64,
}

impl Progress {
    pub fn new(checkpoint: &AlertsCheckpoint, watched: Watched, warm_up_ms: i64, now_ms: i64) -> Self {
        Self {
            warm_up_ms,
            judged: Seen { epoch: checkpoint.epoch, last: checkpoint.judged, stored_ns: checkpoint.stored_ns },
            position: checkpoint.resume.saturating_sub(1),
            unwatched: (watched.epoch, watched.after),
            play: VecDeque::new(),
            fresh_ms: now_ms,
            is_open: false,
            written: None,
        }
    }

    pub fn judged(&self) -> Seen {
        self.judged
    }

    pub fn next(&self) -> u64 {
        self.position + 1
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn lag_ms(&self, now_ms: i64) -> i64 {
        (now_ms - self.fresh_ms).max(0)
    }

    /// The reader has begun, or begun again. Returns how many messages were purged unread.
    pub fn opened(&mut self, stream: &StreamState, restarted_at: Option<u64>) -> u64 {
        if let Some(first_new) = restarted_at {
            self.judged = Seen { epoch: stream.epoch, last: self.judged.last.min(first_new - 1), ..self.judged };
            self.position = self.position.min(first_new - 1);
            self.play.retain(|(sequence, _)| *sequence < first_new);
        }
        if self.unwatched.0 != stream.epoch {
            // What a copy shares with its original was the original's to watch.
            self.unwatched = (stream.epoch, stream.shared.last().map_or(0, |(_, last)| *last));
        }
        // The bucket may have gone with the connection.
        (self.is_open, self.written) = (true, None);
        self.pass_up_to(stream.first.saturating_sub(1))
    }

    /// Passes what is not in the stream any more, and returns how much of that should have been judged.
    pub fn pass_up_to(&mut self, sequence: u64) -> u64 {
        let missed = sequence.saturating_sub(self.judged.last.max(self.unwatched.1));
        (self.position, self.judged.last) = (self.position.max(sequence), self.judged.last.max(sequence));
        missed
    }

    /// Takes the next message. True if it has been judged before.
    pub fn read(&mut self, sequence: u64, stored_ns: i64, has_play: bool) -> bool {
        let (is_replay, stored_ms) = (sequence <= self.judged.last, stored_ns / 1_000_000);
        (self.position, self.judged.last) = (sequence, self.judged.last.max(sequence));
        self.judged.stored_ns = self.judged.stored_ns.max(stored_ns);
        if has_play && self.play.back().is_none_or(|(_, last_ms)| stored_ms >= last_ms + STEP_MS) {
            self.play.push_back((sequence, stored_ms));
        }
        self.heard_until(stored_ms);
        is_replay
    }

    pub fn heard_until(&mut self, time_ms: i64) {
        self.fresh_ms = time_ms;
        while self.play.pop_front_if(|(_, stored_ms)| *stored_ms + STEP_MS + self.warm_up_ms < time_ms).is_some() {}
    }

    /// Whether there is a place to go on from that is as good as the one that it began with.
    pub fn has_checkpoint(&self) -> bool {
        self.is_open && self.position >= self.judged.last
    }

    /// `changes` grows whenever the list of `undelivered` alerts changes. A long list is written less often.
    pub fn is_due(&self, changes: u64, undelivered: usize, now_ms: i64) -> bool {
        let Some(written) = self.written else { return self.has_checkpoint() };
        let has_play = written.resume <= written.judged || !self.play.is_empty();
        let every_ms = if has_play || written.changes != changes { BUSY_EVERY_MS } else { QUIET_EVERY_MS };
        self.has_checkpoint()
            && written != self.as_written(changes, written.time_ms)
            && !(0..every_ms + undelivered as i64).contains(&(now_ms - written.time_ms))
    }

    /// The place alone. It counts as written.
    pub fn checkpoint(&mut self, changes: u64, now_ms: i64) -> AlertsCheckpoint {
        let Written { judged, resume, .. } = *self.written.insert(self.as_written(changes, now_ms));
        let Seen { epoch, stored_ns, .. } = self.judged;
        AlertsCheckpoint { epoch, stored_ns, judged, resume, ..AlertsCheckpoint::default() }
    }

    /// The latest checkpoint did not get through, so another is due after the usual time.
    pub fn not_written(&mut self) {
        self.written.iter_mut().for_each(|written| written.changes = u64::MAX);
    }

    fn as_written(&self, changes: u64, time_ms: i64) -> Written {
        let resume = self.play.front().map_or(self.next(), |(sequence, _)| *sequence);
        Written { time_ms, judged: self.judged.last, resume, changes }
    }
}
