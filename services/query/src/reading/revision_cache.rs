//! What this replica last heard of the owners' revisions and of the directives.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use spoor_bus::{Bus, PartitionRevisions};
use spoor_model::Partition;
use tokio::{sync::Mutex, time::Instant};

/// However many viewers there are, the owners are asked this often at most.
const FRESH_FOR: Duration = Duration::from_millis(400);

/// Each replica reads the directives every 2 s. A viewer that hears of one from this replica may thus ask another that
/// lacks it, so the revision changes once more after this long.
const SPREAD: Duration = Duration::from_millis(2500);

#[derive(Default)]
pub struct RevisionCache(pub Mutex<Heard>);

#[derive(Default)]
pub struct Heard {
    /// An owner that does not answer keeps its last answer. Its successor's will differ.
    pub owners: BTreeMap<Partition, PartitionRevisions>,
    asked: Option<Instant>,
    directives: Option<u64>,
    /// Until then, another replica may lack the latest directive.
    spreading_until: Option<Instant>,
}

impl Heard {
    pub async fn refresh(&mut self, bus: &Bus) {
        if self.asked.is_none_or(|asked| asked.elapsed() >= FRESH_FOR) {
            let ask = async |partition| Some((partition, bus.ask_revisions(partition).await.ok()?));
            self.owners.extend(join_all(bus.partitions().map(ask)).await.into_iter().flatten());
            self.asked = Some(Instant::now());
        }
    }

    pub fn is_spreading(&mut self, directives: u64) -> bool {
        if self.directives.replace(directives).is_some_and(|before| before != directives) {
            self.spreading_until = Some(Instant::now() + SPREAD);
        }
        self.spreading_until.is_some_and(|until| Instant::now() < until)
    }
}
