//! Room for the answers that wait for their readers without a reservation. They exist already, so waiting for room
//! would save nothing. Instead, those whose readers have taken nothing for longest make way.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub struct Outbox {
    bytes: usize,
    line: Arc<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    /// Each answer's bytes and its signal, by its ticket. The first is the next to make way.
    answers: BTreeMap<u64, (usize, CancellationToken)>,
    tickets: u64,
    held_bytes: usize,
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
    pub fn admit(&self, bytes: usize, lost: CancellationToken) -> Berth {
        let mut line = self.line.lock();
        line.held_bytes += bytes;
        while line.held_bytes > self.bytes
            && let Some((_, (freed, signal))) = line.answers.pop_first()
        {
            line.held_bytes -= freed;
            signal.cancel();
        }
        Berth { line: self.line.clone(), ticket: line.push((bytes, lost)) }
    }
}

impl Line {
    fn push(&mut self, answer: (usize, CancellationToken)) -> u64 {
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
            self.ticket = line.push(answer);
        }
    }
}

impl Drop for Berth {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        if let Some((bytes, _)) = line.answers.remove(&self.ticket) {
            line.held_bytes -= bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_as_many_make_way_as_must_and_those_who_read_do_so_last() {
        let (outbox, signals) = (Outbox::new(30), [(); 5].map(|()| CancellationToken::new()));
        let admit = |number: usize, bytes| outbox.admit(bytes, signals[number].clone());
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
}
