//! Tells whether earlier answers still hold. It asks the partitions' owners, and never the store.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use spoor_api::revisions::HistoryRevisions;
use spoor_bus::{Bus, LateCounts, PartitionRevisions};
use spoor_model::{Partition, stable_hash};
use spoor_runtime::{Problem, now_ms};
use tokio::{sync::Mutex, time::Instant};

use super::history::Reader;

/// However many viewers there are, the owners are asked this often at most.
const FRESH_FOR: Duration = Duration::from_millis(400);

/// Each replica reads the directives every 2 s. A viewer that hears of one from this replica may thus ask another that
/// lacks it, so the revision changes once more after this long.
const SPREAD: Duration = Duration::from_millis(2500);

#[derive(Default)]
pub struct RevisionCache(Mutex<Heard>);

#[derive(Default)]
struct Heard {
    /// An owner that does not answer keeps its last answer. Its successor's will differ.
    owners: BTreeMap<Partition, PartitionRevisions>,
    asked: Option<Instant>,
    directives: Option<u64>,
    /// Until then, another replica may lack the latest directive.
    spreading_until: Option<Instant>,
}

impl Heard {
    async fn refresh(&mut self, bus: &Bus) {
        if self.asked.is_none_or(|asked| asked.elapsed() >= FRESH_FOR) {
            let ask = async |partition| Some((partition, bus.ask_revisions(partition).await.ok()?));
            self.owners.extend(join_all(bus.partitions().map(ask)).await.into_iter().flatten());
            self.asked = Some(Instant::now());
        }
    }

    fn is_spreading(&mut self, directives: u64) -> bool {
        if self.directives.replace(directives).is_some_and(|before| before != directives) {
            self.spreading_until = Some(Instant::now() + SPREAD);
        }
        self.spreading_until.is_some_and(|until| Instant::now() < until)
    }
}

impl Reader {
    pub fn directives_revision(&self) -> Result<String, Problem> {
        Ok(digest(&[self.privacy()?.directives.count]))
    }

    pub async fn history_revisions(&self) -> Result<HistoryRevisions, Problem> {
        let mut heard = self.history.revisions.0.lock().await;
        heard.refresh(&self.history.bus).await;
        let privacy = self.privacy()?;
        let count = privacy.directives.count;
        let mut whole = vec![count, heard.is_spreading(count).into()];
        let (mut older, mut recent) = (BTreeMap::new(), BTreeMap::new());
        for PartitionRevisions { owner, all, shown } in heard.owners.values() {
            let revisions = if privacy.audience.sees_hidden() { all } else { shown };
            whole.extend([*owner, revisions.whole]);
            for (instance, late) in &revisions.instances {
                let entry = |count: u64| (count > 0).then(|| (instance.to_string(), digest(&[count])));
                older.extend(entry(late.older));
                recent.extend(entry(late.recent));
            }
        }
        let recent_from_ms = now_ms() - LateCounts::RECENT_MS;
        Ok(HistoryRevisions { whole: digest(&whole), older, recent, recent_from_ms })
    }
}

/// The same on every replica.
fn digest(counts: &[u64]) -> String {
    let bytes = Vec::from_iter(counts.iter().flat_map(|count| count.to_le_bytes()));
    format!("{:016x}", stable_hash(&[&bytes]))
}
