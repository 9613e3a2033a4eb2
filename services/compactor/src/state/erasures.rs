//! The erasures that a partition has taken up, where in its stream each takes effect, and what they keep out later.
//!
//! An erasure covers what was accepted before it. Its message says where that is only if it came promptly. So the owner
//! also learns the directives, and takes one up before the first message that was accepted after it.

use std::{borrow::Cow, collections::HashSet, mem::take};

use spoor_bus::{Batch, Event, Indexed};
use spoor_model::{Partition, PlayerId, Window};
use spoor_privacy::{Directives, Erasure, NameHash};
use spoor_store::{Catalog, LeftStream};

#[derive(Debug)]
pub struct Erasures {
    /// The last `new` are in no draft yet.
    known: Vec<Erasure>,
    new: usize,
    /// Those that are ordered and not known, as of this many directives.
    awaited: Vec<Erasure>,
    directives: u64,
    /// No event that has been read was accepted later.
    passed_ms: i64,
}

impl Erasures {
    pub fn new(catalog: &Catalog) -> Self {
        let known = catalog.erasures().values().map(|erasing| erasing.erasure.clone()).collect();
        Self {
            known,
            new: 0,
            awaited: Vec::new(),
            directives: 0,
            passed_ms: catalog.checkpoint().stored_ns / 1_000_000,
        }
    }

    pub fn known(&self) -> &[Erasure] {
        &self.known
    }

    /// Whether an erasure in the stream has yet to be taken up. One that was given for the store before this one has
    /// another number here, and must not take the place of the directive that has its old one.
    pub fn is_new(&self, erasure: &Erasure) -> bool {
        self.known.iter().all(|known| known.number != erasure.number)
            && (erasure.number > self.directives || self.awaited.contains(erasure))
    }

    pub fn has_new(&self) -> bool {
        self.new > 0
    }

    pub fn take_new(&mut self) -> &[Erasure] {
        &self.known[self.known.len() - take(&mut self.new)..]
    }

    pub fn add(&mut self, erasure: Erasure) {
        self.awaited.retain(|awaited| awaited.number != erasure.number);
        self.known.push(erasure);
        self.new += 1;
    }

    pub fn learn(&mut self, directives: &Directives, partition: Partition, partitions: u16) {
        if std::mem::replace(&mut self.directives, directives.count) != directives.count {
            let known: HashSet<_> = self.known.iter().map(|erasure| erasure.number).collect();
            let is_here = |erasure: &&Erasure| {
                erasure.instance.as_ref().is_none_or(|id| Partition::of(id.as_str(), partitions) == partition)
            };
            let unknown = directives.erasures.iter().filter(|erasure| !known.contains(&erasure.number));
            self.awaited = unknown.filter(is_here).cloned().collect();
        }
    }

    /// An erasure whose place is between what has been read and a batch that was accepted at this time.
    pub fn due_before(&self, accepted_ms: i64) -> Option<Erasure> {
        self.awaited.iter().find(|erasure| !self.has_passed(erasure) && erasure.ordered_ms < accepted_ms).cloned()
    }

    /// Whether events have been read that were accepted after it.
    pub fn has_passed(&self, erasure: &Erasure) -> bool {
        self.passed_ms > erasure.ordered_ms
    }

    /// Takes note of a batch of events, and drops what an erasure covers although it comes after it.
    pub fn admit<'a>(&mut self, batch: &Batch, records: &'a [Indexed]) -> Cow<'a, [Indexed]> {
        let accepted_ms = batch.header.accepted_ms;
        self.passed_ms = self.passed_ms.max(accepted_ms);
        let was_overtaken = |erasure: &Erasure| accepted_ms < erasure.ordered_ms;
        if self.known.iter().all(|erasure| erasure.player.is_none() && !was_overtaken(erasure)) {
            return records.into();
        }
        let with_spellings = self.known.iter().any(|erasure| erasure.player.is_some_and(NameHash::is_of_one_spelling));
        let hashes: HashSet<_> = batch.players().flat_map(|it| NameHash::all_of(it.as_str(), with_spellings)).collect();
        let is_relevant =
            |erasure: &&Erasure| erasure.player.map_or(was_overtaken(erasure), |player| hashes.contains(&player));
        let relevant: Vec<_> = self.known.iter().filter(is_relevant).collect();
        if relevant.is_empty() {
            return records.into();
        }
        let left_of = |record: &Indexed| {
            let Some(subject) = record.subject(&batch.movers) else { return Some(record.clone()) };
            let is_erased = |player: Option<&PlayerId>| {
                let own = player.into_iter().flat_map(|player| NameHash::all_of(player.as_str(), with_spellings));
                let (own, time_ms) = (Vec::from_iter(own), record.time_ms());
                relevant.iter().filter(|erasure| erasure.player.is_none_or(|hash| own.contains(&hash))).any(|erasure| {
                    erasure.covers_late(subject.instance, time_ms)
                        || was_overtaken(erasure)
                            && erasure.has_place(subject.instance, subject.surface)
                            && erasure.window.overlaps(Window::at(time_ms))
                })
            };
            let mut left = Some(record.clone()).filter(|_| !is_erased(subject.player))?;
            if let Event::Dataset(event) = &mut left.event {
                event.record.other.take_if(|other| is_erased(Some(other)));
            }
            Some(left)
        };
        records.iter().filter_map(left_of).collect()
    }

    /// A stream that was left lists its open sessions by name, for as long as it may come back.
    pub fn without_erased(&self, mut streams: Vec<LeftStream>) -> Vec<LeftStream> {
        for LeftStream { open, left_ms, .. } in &mut streams {
            open.retain(|open| {
                !self.known.iter().any(|erasure| {
                    erasure.has_place(&open.instance, &open.surface)
                        && erasure.has_player(open.session.player.as_str())
                        && erasure.ordered_ms >= open.session.start_ms.min(*left_ms)
                        && erasure.window.covers(Window { from_ms: open.session.start_ms, to_ms: *left_ms })
                })
            });
        }
        streams
    }
}
