//! Tells whether an answer that query has kept is still the one that a reader would get.

use futures_util::future::join_all;
use spoor_model::stable_hash;
use spoor_runtime::Problem;
use spoor_store::State;

use super::history::Reader;

impl Reader {
    /// Readers for which this is the same may be given each other's answers.
    pub fn sight(&self) -> Result<String, Problem> {
        Ok(format!("{} {}", self.privacy()?.directives.revision(), self.audience.rights()))
    }

    /// Changes with anything that is recorded or removed. It is `None` while an owner is away or behind. A hidden player's
    /// events change it too, so it must not get into an answer.
    pub async fn progress(&self) -> Option<u64> {
        let bus = &self.history.bus;
        let asked =
            Vec::from_iter(bus.partitions().filter(|it| self.has_partition(*it)).map(|it| bus.ask_revisions(it)));
        let mut counts = vec![self.past().to_ms as u64];
        for answer in join_all(asked).await {
            let answer = answer.ok()?;
            let (message, commit) = answer.progress?;
            counts.extend([answer.owner, message, commit]);
        }
        counts.extend(self.history.terrain.readable_atlases(None).await.iter().map(|atlas| atlas.number()));
        Some(stable_hash(&[&Vec::from_iter(counts.into_iter().flat_map(u64::to_le_bytes))]))
    }
}
