//! Room for the answers that wait for their readers without a reservation. They exist already, so waiting for room
//! would save nothing. Instead, those whose readers have taken nothing for longest make way.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// An answer of this size takes long enough to read for the next ones to push it out, unless they are held back.
const LARGE_BYTES: usize = 3 << 20;

pub struct Outbox {
    bytes: usize,
    line: Arc<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    /// By their tickets. The first is the next to make way.
    answers: BTreeMap<u64, Answer>,
    tickets: u64,
    held_bytes: usize,
}

struct Answer {
    bytes: usize,
    lost: CancellationToken,
    /// When its reader last took something.
    read: Instant,
}

/// An answer's room, which it gives back when it is dropped.
pub struct Berth {
    line: Arc<Mutex<Line>>,
    ticket: u64,
}

impl Outbox {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, line: Arc::default() }
    }

    /// Makes room at once. `lost` is cancelled when this answer has to make way in its turn.
    ///
    /// Large answers whose readers have not stalled for `longest_stall` get three quarters of the room. A further one
    /// gets none, so that they do not cut each other off.
    pub fn admit(&self, bytes: usize, lost: CancellationToken, longest_stall: Duration) -> Option<Berth> {
        let mut line = self.line.lock();
        if bytes >= LARGE_BYTES {
            let is_busy = |it: &&Answer| it.bytes >= LARGE_BYTES && it.read.elapsed() < longest_stall;
            let busy_bytes: usize = line.answers.values().filter(is_busy).map(|it| it.bytes).sum();
            if busy_bytes > 0 && busy_bytes + bytes > self.bytes / 4 * 3 {
                return None;
            }
        }
        line.held_bytes += bytes;
        while line.held_bytes > self.bytes
            && let Some((_, answer)) = line.answers.pop_first()
        {
            line.held_bytes -= answer.bytes;
            answer.lost.cancel();
        }
        Some(Berth { line: self.line.clone(), ticket: line.push(Answer { bytes, lost, read: Instant::now() }) })
    }
}

impl Line {
    fn push(&mut self, answer: Answer) -> u64 {
        self.tickets += 1;
        self.answers.insert(self.tickets, answer);
        self.tickets
    }
}

impl Berth {
    /// Notes that the reader has taken something.
    pub fn renew(&mut self) {
        let mut line = self.line.lock();
        if let Some(answer) = line.answers.remove(&self.ticket) {
            self.ticket = line.push(Answer { read: Instant::now(), ..answer });
        }
    }
}

impl Drop for Berth {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        if let Some(answer) = line.answers.remove(&self.ticket) {
            line.held_bytes -= answer.bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_as_many_make_way_as_must_and_those_who_read_do_so_last() {
        let (outbox, signals) = (Outbox::new(30), [(); 5].map(|()| CancellationToken::new()));
        let admit = |number: usize, bytes| outbox.admit(bytes, signals[number].clone(), Duration::MAX).unwrap();
        let lost = || signals.each_ref().map(CancellationToken::is_cancelled);
        let (mut reading, stalled, done) = (admit(0, 10), admit(1, 10), admit(2, 10));
        reading.renew();
        drop(done);
        let _fitting = admit(3, 10);
        assert_eq!(lost(), [false; 5]);

        let _newcomer = admit(4, 1);
        assert_eq!(lost(), [false, true, false, false, false]);
        drop(stalled);
        assert_eq!(outbox.line.lock().held_bytes, 21);
    }

    #[test]
    fn a_large_answer_cuts_off_only_those_that_have_stalled() {
        let (outbox, first) = (Outbox::new(32 << 20), CancellationToken::new());
        let admit = |bytes, longest_stall| outbox.admit(bytes, CancellationToken::new(), longest_stall);
        let _read =
            [outbox.admit(12 << 20, first.clone(), Duration::MAX).unwrap(), admit(12 << 20, Duration::MAX).unwrap()];
        assert!(admit(12 << 20, Duration::MAX).is_none());
        assert!(admit(1 << 20, Duration::MAX).is_some() && !first.is_cancelled());

        assert!(admit(12 << 20, Duration::ZERO).is_some() && first.is_cancelled());
    }
}
