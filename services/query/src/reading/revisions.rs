//! Tells whether earlier answers still hold. It asks the partitions' owners, and never the store.

use std::collections::BTreeMap;

use spoor_api::revisions::HistoryRevisions;
use spoor_bus::{LateCounts, PartitionRevisions};
use spoor_model::stable_hash;
use spoor_runtime::Problem;

use super::history::Reader;

impl Reader {
    pub fn directives_revision(&self) -> Result<String, Problem> {
        Ok(digest(&[self.privacy()?.directives.revision()]))
    }

    /// The number of the latest erasure, which every later read obeys.
    pub fn last_erasure(&self) -> Result<u64, Problem> {
        Ok(self.privacy()?.directives.erasures.last().map_or(0, |erasure| erasure.number))
    }

    /// `latest` tells the zones' last change from any other. The directives decide which names they show.
    pub fn zones_revision(&self, latest: [u64; 2]) -> Result<String, Problem> {
        Ok(digest(&[latest[0], latest[1], self.privacy()?.directives.revision()]))
    }

    /// Those of history, and that of the alerts.
    pub async fn history_revisions(&self) -> Result<(HistoryRevisions, String), Problem> {
        let mut heard = self.history.revisions.0.lock().await;
        heard.refresh(&self.history.bus).await;
        let privacy = self.privacy()?;
        let count = privacy.directives.revision();
        let mut whole = vec![count, heard.is_spreading(count).into()];
        let period = privacy.audience.period();
        whole.extend(period);
        let (mut older, mut recent, mut alerts) = (BTreeMap::new(), BTreeMap::new(), 0);
        for (_, PartitionRevisions { owner, all, shown, .. }) in
            heard.owners.iter().filter(|it| self.has_partition(*it.0))
        {
            let revisions = if privacy.audience.sees_hidden() { all } else { shown };
            whole.extend([*owner, revisions.whole]);
            for (instance, late) in revisions.instances.iter().filter(|it| period.is_none() && self.audience.has(it.0))
            {
                let entry = |count: u64| (count > 0).then(|| (instance.to_string(), digest(&[count])));
                older.extend(entry(late.older));
                recent.extend(entry(late.recent));
                alerts += late.alerts;
            }
        }
        let recent_from_ms = self.now_ms() - LateCounts::RECENT_MS;
        let history = HistoryRevisions { whole: digest(&whole), older, recent, recent_from_ms };
        whole.push(alerts);
        Ok((history, digest(&whole)))
    }
}

/// The same on every replica.
fn digest(counts: &[u64]) -> String {
    let bytes = Vec::from_iter(counts.iter().flat_map(|count| count.to_le_bytes()));
    format!("{:016x}", stable_hash(&[&bytes]))
}
