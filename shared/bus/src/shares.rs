//! Which replicas there are, and which partitions each should own. It has no I/O and no clock.

use std::{collections::BTreeMap, time::Duration};

use crate::leases::{Member, Signal};

/// A replica that is not heard for this long has lost its leases.
const SILENCE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// Work on it: the lease is ours.
    Keep,
    /// Try to take its lease.
    Claim,
    /// Write what there is, and give up its lease.
    Release,
    /// It is another's to work on.
    Leave,
}

/// Times are measured from any fixed moment.
#[derive(Debug)]
pub struct Shares {
    me: Member,
    fit: bool,
    /// When each was last heard, and whether it was fit.
    others: BTreeMap<Member, (Duration, bool)>,
}

impl Shares {
    pub fn new(me: Member) -> Self {
        Self { me, fit: true, others: BTreeMap::new() }
    }

    /// A replica goes by its own signals as the others do, so that all come to the same shares.
    pub fn hear(&mut self, signal: Signal, now: Duration) {
        let (member, fit) = match signal {
            Signal::Gone(member) => {
                self.others.remove(&member);
                return;
            }
            Signal::Changed(member) if member == self.me => return,
            Signal::Changed(member) => (member, self.others.get(&member).is_none_or(|(_, fit)| *fit)),
            Signal::Alive(member) => (member, true),
            Signal::Unfit(member) => (member, false),
        };
        if member == self.me {
            self.fit = fit;
        } else {
            self.others.insert(member, (now, fit));
        }
    }

    /// This replica was frozen or cut off, so the silence until now says nothing about the others.
    pub fn forgive(&mut self, now: Duration) {
        self.others.values_mut().for_each(|(heard, _)| *heard = now);
    }

    /// The duty for each partition, given its holder and whether this replica is working on it.
    pub fn duties(&mut self, partitions: &[(Option<Member>, bool)], now: Duration) -> Vec<Duty> {
        self.others.retain(|_, (heard, _)| now.saturating_sub(*heard) < SILENCE);
        // The unfit get a share only if all are.
        let peers = || self.others.iter().filter(|(_, (_, fit))| *fit == self.fit).map(|(member, _)| *member);
        let (members, rank) = (peers().count() + 1, peers().filter(|member| *member < self.me).count());
        let share = partitions.len() / members + usize::from(rank < partitions.len() % members);
        let mut room = if self.fit || members > self.others.len() { share } else { 0 };

        let mut duties = vec![Duty::Leave; partitions.len()];
        // Each begins at another place, so that those who start together seldom race for one lease.
        let mut preferred: Vec<_> = (0..partitions.len()).collect();
        preferred.rotate_left(rank * partitions.len() / members);
        preferred.sort_by_key(|&index| (partitions[index].0 != Some(self.me), !partitions[index].1));
        for index in preferred {
            duties[index] = match partitions[index].0 {
                Some(holder) if holder == self.me && room > 0 => Duty::Keep,
                Some(holder) if holder == self.me => Duty::Release,
                Some(holder) if self.others.contains_key(&holder) => continue,
                _ if room > 0 => Duty::Claim,
                _ => continue,
            };
            room = room.saturating_sub(1);
        }
        duties
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs rounds until no lease changes, and returns how many each member holds.
    fn settle(holders: &mut [Option<Member>], members: &[u64]) -> Vec<usize> {
        for _ in 0..3 {
            for &me in members {
                let mut shares = Shares::new(Member(me));
                members.iter().for_each(|other| shares.hear(Signal::Alive(Member(*other)), Duration::ZERO));
                let view: Vec<_> = holders.iter().map(|holder| (*holder, false)).collect();
                for (holder, duty) in holders.iter_mut().zip(shares.duties(&view, Duration::ZERO)) {
                    match duty {
                        Duty::Claim => *holder = Some(Member(me)),
                        Duty::Release => *holder = None,
                        Duty::Keep | Duty::Leave => {}
                    }
                }
            }
        }
        members.iter().map(|me| holders.iter().filter(|holder| **holder == Some(Member(*me))).count()).collect()
    }

    #[test]
    fn shares_become_even_and_a_join_moves_no_more_than_it_must() {
        let mut holders = [None; 8];
        assert_eq!(settle(&mut holders, &[5]), [8]);
        assert_eq!(settle(&mut holders, &[5, 9]), [4, 4]);
        let before = holders;
        assert_eq!(settle(&mut holders, &[5, 9, 1]), [3, 2, 3]);
        assert_eq!(holders.iter().zip(before).filter(|(now, then)| **now != *then).count(), 3);
        assert_eq!(settle(&mut holders, &[9, 1]), [4, 4]);
        assert_eq!(settle(&mut holders, &Vec::from_iter(0..10)), [1, 1, 1, 1, 1, 1, 1, 1, 0, 0]);
    }

    #[test]
    fn one_that_cannot_store_steps_aside_unless_none_can() {
        let (me, other) = (Member(1), Member(2));
        let (mut shares, held) = (Shares::new(me), [(Some(me), true), (Some(other), false)]);
        shares.hear(Signal::Unfit(me), Duration::ZERO);
        shares.hear(Signal::Alive(other), Duration::ZERO);
        assert_eq!(shares.duties(&held, Duration::ZERO), [Duty::Release, Duty::Leave]);
        shares.hear(Signal::Unfit(other), Duration::ZERO);
        assert_eq!(shares.duties(&held, Duration::ZERO), [Duty::Keep, Duty::Leave]);
        shares.hear(Signal::Alive(me), Duration::ZERO);
        assert_eq!(shares.duties(&[(Some(me), true), (None, false)], Duration::ZERO), [Duty::Keep, Duty::Claim]);
    }

    #[test]
    fn a_lease_is_void_once_its_holder_is_silent_but_not_while_we_were_deaf() {
        let (mut shares, other) = (Shares::new(Member(1)), Member(2));
        let held = [(Some(other), false)];
        shares.hear(Signal::Alive(other), Duration::ZERO);
        shares.forgive(Duration::from_secs(60));
        assert_eq!(shares.duties(&held, Duration::from_secs(64)), [Duty::Leave]);
        assert_eq!(shares.duties(&held, Duration::from_secs(65)), [Duty::Claim]);
    }
}
