//! Keeps instances and surfaces within their limits, by rejecting the events of one too many.
//!
//! Only a partition's owner knows what it has, and no request waits for that. Each replica lets new places in by its own
//! count, and asks the owner afterwards. So replicas that fill a partition at the same moment can each take its last room.

mod register;

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;
use futures_util::future::join_all;
use parking_lot::Mutex;
use register::Register;
use spoor_bus::{Bus, Census};
use spoor_events::{Checked, Parsed, What};
use spoor_model::{InstanceId, Partition};
use spoor_runtime::{Problem, now_ms};
use tokio::{sync::Notify, time::sleep};

/// The least time between two questions to an owner.
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Places {
    registers: Vec<Mutex<Register>>,
    /// A place has been let in or refused.
    news: Notify,
}

impl Places {
    pub fn new(partitions: u16) -> Self {
        Self { registers: Partition::all(partitions).map(|_| Mutex::default()).collect(), news: Notify::new() }
    }

    /// Rejects the events for whose places there is no room. It fails if that is not certain. The request's token may be
    /// limited to the instances that are `allowed`.
    pub fn admit(&self, parsed: &mut Parsed<'_>, allowed: Option<&[InstanceId]>, now_ms: i64) -> Result<(), Problem> {
        let Parsed { instances, events, rejections } = parsed;
        // A request that is about to be refused takes no room.
        if allowed.is_some_and(|allowed| instances.iter().any(|id| !allowed.contains(id))) {
            return Ok(());
        }
        let (mut last, mut admitted, mut rejected) = (None, HashSet::default(), Vec::new());
        for event in events.iter() {
            let place = (event.instance, surface_of(event));
            if last == Some(place) || admitted.contains(&place) {
                continue;
            }
            let instance = instances[event.instance].as_str();
            let mut register = self.registers[Partition::of(instance, self.registers.len() as u16).index()].lock();
            let verdict = register.admit((Census::key(instance), place.1.map(Census::key)), now_ms);
            if !matches!(verdict, Ok(false)) {
                self.news.notify_one();
            }
            match verdict {
                Ok(_) => admitted.extend(last.replace(place)),
                Err(fault) if register.is_fresh(now_ms) => {
                    rejections.add(event.index, &fault);
                    rejected.push(event.index);
                }
                Err(_) => {
                    return Err(Problem::unavailable(format_args!(
                        "cannot tell yet whether there is room for instance {instance} and its surfaces; keep the batch \
                         and try again"
                    )));
                }
            }
        }
        if !rejected.is_empty() {
            events.retain(|event| rejected.binary_search(&event.index).is_err());
        }
        Ok(())
    }

    /// Never returns. While no place is new and none is refused, it does nothing.
    pub async fn keep_counting(self: Arc<Self>, bus: Bus) {
        loop {
            let asked_ms = now_ms();
            let asked = Vec::from_iter(bus.partitions().filter(|it| self.registers[it.index()].lock().asks(asked_ms)));
            if asked.is_empty() {
                self.news.notified().await;
                continue;
            }
            join_all(asked.into_iter().map(|partition| self.count(&bus, partition, asked_ms))).await;
            sleep(PAUSE).await;
        }
    }

    async fn count(&self, bus: &Bus, partition: Partition, asked_ms: i64) {
        if let Some(census) = bus.ask_census(partition).await {
            self.registers[partition.index()].lock().counted(census, asked_ms);
        }
    }
}

fn surface_of<'a>(event: &'a Checked<'_>) -> Option<&'a str> {
    match &event.what {
        What::Position { surface, .. } => Some(surface),
        What::Record(record) => Some(&record.surface),
        What::Chunk(charted) => Some(charted.surface.as_str()),
        What::SessionEnd { .. } | What::InstanceStop | What::Heartbeat(_) => None,
    }
}
