//! Tells whether earlier answers still hold. It asks the partitions' owners, and never the store.

use std::collections::BTreeMap;

use spoor_api::revisions::HistoryRevisions;
use spoor_bus::{LateCounts, PartitionRevisions};
use spoor_model::stable_hash;
use spoor_runtime::{Problem, now_ms};

use super::history::Reader;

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
