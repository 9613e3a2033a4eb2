//! Decides how long a plain request waits for others to share its write. It has no I/O and no clock.
//!
//! A synced write costs NATS far more than the events in it. Sharing one pays when more instances post in a window
//! than there are partitions. Below that, waiting would only add delay, and would slow a lone sender who posts again as
//! soon as it has its answer.

use foldhash::HashSet;
use spoor_model::InstanceId;

/// A write that so many share has saved most of what can be saved.
pub(crate) const ENOUGH_COMPANY: usize = 4;

/// Until when a small request waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    Not,
    /// The end of the window.
    Window,
    /// The end of its half of the window, since there is company enough.
    Half,
}

#[derive(Debug)]
pub(crate) struct Crowding {
    partitions: usize,
    window: u64,
    /// Who has posted in this window, counted only until they are enough.
    heard: HashSet<InstanceId>,
    /// What the window before has shown.
    wait: Wait,
}

impl Crowding {
    pub fn new(partitions: u16) -> Self {
        Self { partitions: partitions.into(), window: 0, heard: HashSet::default(), wait: Wait::Not }
    }

    /// Notes a small request in the window with this number.
    pub fn wait(&mut self, instance: &InstanceId, window: u64) -> Wait {
        if window != self.window {
            self.wait = if window == self.window + 1 { self.verdict() } else { Wait::Not };
            self.window = window;
            self.heard.clear();
        }
        if self.verdict() != Wait::Half {
            self.heard.insert(instance.clone());
        }
        self.wait
    }

    fn verdict(&self) -> Wait {
        match self.heard.len() {
            heard if heard > ENOUGH_COMPANY * self.partitions => Wait::Half,
            heard if heard > self.partitions => Wait::Window,
            _ => Wait::Not,
        }
    }
}

/// How many bulk requests a partition's next write waits for.
///
/// Their senders post again as soon as they have an answer, so those who have just met will be back together. One who
/// has met nobody never waits, and one who stays away costs the others a single wait.
#[derive(Debug, Default)]
pub(crate) struct Company(usize);

impl Company {
    /// A write has ended, with so many bulk requests in it or behind it.
    pub fn met(&mut self, requests: usize) {
        self.0 = requests.min(ENOUGH_COMPANY);
    }

    /// Whether so many bulk requests have nobody left to wait for.
    pub fn is_complete(&self, requests: usize) -> bool {
        requests >= self.0.max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(crowding: &mut Crowding, instances: &str, window: u64) -> Vec<Wait> {
        instances.chars().map(|instance| crowding.wait(&instance.to_string().parse().unwrap(), window)).collect()
    }

    #[test]
    fn requests_wait_only_after_a_window_with_more_instances_than_partitions() {
        let mut crowding = Crowding::new(2);
        assert_eq!(waits(&mut crowding, "abab", 1), [Wait::Not; 4]);
        assert_eq!(waits(&mut crowding, "abc", 2), [Wait::Not; 3]);
        assert_eq!(waits(&mut crowding, "ab", 3), [Wait::Window; 2]);
        assert_eq!(waits(&mut crowding, "abc", 4), [Wait::Not; 3]);
        // The window before this one was silent.
        assert_eq!(waits(&mut crowding, "a", 6), [Wait::Not]);
    }

    #[test]
    fn a_large_crowd_waits_half_as_long() {
        let mut crowding = Crowding::new(2);
        waits(&mut crowding, "abcdefgh", 1);
        assert_eq!(waits(&mut crowding, "abcdefghi", 2), [Wait::Window; 9]);
        assert_eq!(waits(&mut crowding, "a", 3), [Wait::Half]);
    }

    #[test]
    fn bulk_requests_wait_only_for_as_many_as_have_just_met() {
        let mut company = Company::default();
        for (met, needed) in [(0, 1), (1, 1), (3, 3), (100, ENOUGH_COMPANY), (1, 1)] {
            company.met(met);
            assert_eq!((0..).find(|requests| company.is_complete(*requests)), Some(needed), "after {met}");
        }
    }
}
