//! Sorts any number of events by time. What does not fit in memory waits in temporary files.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
    io::{BufReader, BufWriter, Seek},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use spoor_events::Validator;

use super::{
    candidate::{Candidate, Track},
    disorder::Clock,
    ties::{Moment, Ties},
};

/// How much is sorted in memory. The tests' few rows go through files too.
const PILE_BYTES: usize = if cfg!(test) { 4 << 10 } else { 64 << 20 };
/// More events than this at one time are not compared with each other.
const MAX_MOMENT: usize = 100_000;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Item {
    time_ms: i64,
    number: u64,
    /// The same for positions of a track that follow each other in the file and share a time.
    run: Option<u64>,
    line: Option<u64>,
    json: String,
}

type Pile = Box<dyn Iterator<Item = serde_json::Result<Item>>>;

/// Give it every event, and then [`finish`](Self::finish).
pub struct Sorter {
    clock: Clock,
    items: Vec<Item>,
    bytes: usize,
    piles: Vec<Pile>,
    count: u64,
    /// An event that has no time stays behind the one before it.
    time_ms: i64,
    /// Each track's last time, and its run.
    runs: HashMap<Track, (i64, u64)>,
}

impl Sorter {
    pub fn new(clock: Clock) -> Self {
        Self { clock, items: vec![], bytes: 0, piles: vec![], count: 0, time_ms: 0, runs: HashMap::new() }
    }

    pub fn add(&mut self, entry: Candidate) -> Result<()> {
        let own_ms = entry.facts.as_ref().ok().and_then(|facts| self.clock.read(facts));
        (self.count, self.time_ms) = (self.count + 1, own_ms.unwrap_or(self.time_ms));
        let (number, time_ms) = (self.count, self.time_ms);
        let run = entry.track().filter(|_| own_ms.is_some() && entry.place().is_some()).map(|track| {
            let run = self.runs.entry(track).or_insert((time_ms, number));
            *run = if run.0 == time_ms { *run } else { (time_ms, number) };
            run.1
        });
        self.bytes += entry.json.capacity() + size_of::<Item>();
        self.items.push(Item { time_ms, number, run, line: entry.line, json: entry.json });
        if self.bytes >= PILE_BYTES {
            self.spill().context("cannot sort its rows in a temporary file; TMPDIR chooses the folder")?;
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        self.items.sort_unstable();
        let mut out = BufWriter::new(tempfile::tempfile()?);
        self.items.drain(..).try_for_each(|item| serde_json::to_writer(&mut out, &item))?;
        let mut file = out.into_inner()?;
        file.rewind()?;
        self.piles.push(Box::new(serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter()));
        self.bytes = 0;
        Ok(())
    }

    /// Visits the events, oldest first.
    pub fn finish(mut self, now_ms: i64, mut visit: impl FnMut(Candidate) -> Result<()>) -> Result<()> {
        self.items.sort_unstable();
        self.piles.push(Box::new(self.items.into_iter().map(Ok)));
        let mut heads = BinaryHeap::new();
        for (index, pile) in self.piles.iter_mut().enumerate() {
            heads.extend(pile.next().transpose()?.map(|item| Reverse((item, index))));
        }
        let (mut validator, mut ties, mut moment) = (Validator::new(now_ms), Ties::default(), Moment::default());
        while let Some(Reverse((Item { time_ms, run, line, json, .. }, index))) = heads.pop() {
            heads.extend(self.piles[index].next().transpose()?.map(|item| Reverse((item, index))));
            if time_ms != moment.time_ms || moment.len() >= MAX_MOMENT {
                ties.next(std::mem::replace(&mut moment, Moment::at(time_ms))).into_iter().try_for_each(&mut visit)?;
            }
            moment.add(Candidate::new(line, json, &mut validator), run);
        }
        [moment, Moment::default()].into_iter().flat_map(|moment| ties.next(moment)).try_for_each(visit)
    }
}
