//! Joins a partition's catalog and its owner's tail at one commit, so that everything is shown once.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use spoor_bus::{Bus, Tail, TailQuestion};
use spoor_model::Partition;
use spoor_runtime::Problem;
use spoor_store::{Catalog, Log, State, StoreError};
use tokio::sync::Mutex;

use super::{lacks::Lacks, problems::store_problem};

/// An owner learns of its own commit a moment after the store has it.
const ATTEMPTS: usize = 4;
const PAUSE: Duration = Duration::from_millis(50);

/// From this far back, a snapshot is quicker than the commits.
const FAR_BEHIND: u64 = 64;

/// The newest catalog that this replica has read of one partition.
pub struct PartitionCatalog {
    partition: Partition,
    log: Log,
    newest: Mutex<Option<Arc<Catalog>>>,
}

impl PartitionCatalog {
    pub fn new(partition: Partition, log: Log) -> Self {
        Self { partition, log, newest: Mutex::default() }
    }

    /// The catalog, and the tail that follows it exactly. Without a tail, recent data is missing.
    async fn with_tail(&self, bus: &Bus, question: &TailQuestion) -> Result<(Arc<Catalog>, Option<Tail>), StoreError> {
        let mut base = self.newest().await?;
        for _ in 0..ATTEMPTS {
            let Ok(tail) = bus.ask_tail(self.partition, question).await else {
                return Ok((self.refresh().await?, None));
            };
            match tail.commit.checked_sub(base.number()) {
                Some(0) => return Ok((base, Some(tail))),
                Some(ahead) => {
                    if ahead <= FAR_BEHIND
                        && let Some(catalog) = self.as_of(base, tail.commit).await?
                    {
                        return Ok((catalog, Some(tail)));
                    }
                    base = self.reload().await?;
                }
                None => tokio::time::sleep(PAUSE).await,
            }
        }
        Ok((self.reload().await?, None))
    }

    pub async fn newest(&self) -> Result<Arc<Catalog>, StoreError> {
        let mut newest = self.newest.lock().await;
        match &*newest {
            Some(catalog) => Ok(catalog.clone()),
            None => Ok(newest.insert(Arc::new(self.log.load().await?)).clone()),
        }
    }

    async fn reload(&self) -> Result<Arc<Catalog>, StoreError> {
        let mut newest = self.newest.lock().await;
        Ok(newest.insert(Arc::new(self.log.load().await?)).clone())
    }

    pub async fn refresh(&self) -> Result<Arc<Catalog>, StoreError> {
        let catalog = Arc::new(self.log.refresh(Catalog::clone(&*self.newest().await?)).await?);
        keep_newer(&mut *self.newest.lock().await, &catalog);
        Ok(catalog)
    }

    /// Another question may have moved the newest catalog past `number`, so `base` is from before the owner was asked.
    async fn as_of(&self, base: Arc<Catalog>, number: u64) -> Result<Option<Arc<Catalog>>, StoreError> {
        let mut newest = self.newest.lock().await;
        let catalog = newest.clone().filter(|newest| newest.number() <= number).unwrap_or(base);
        if catalog.number() == number {
            return Ok(Some(catalog));
        }
        let catalog = self.log.advance_to(Catalog::clone(&catalog), number).await?.map(Arc::new);
        Ok(catalog.inspect(|catalog| keep_newer(&mut newest, catalog)))
    }
}

/// The catalogs and tails of the partitions that can be read. It fails if none can, since no part of an answer is left.
pub async fn readable(
    bus: &Bus,
    catalogs: &[&PartitionCatalog],
    question: &TailQuestion,
    lacks: &Lacks,
) -> Result<Vec<(Arc<Catalog>, Option<Tail>)>, Problem> {
    let read = join_all(Vec::from_iter(catalogs.iter().map(|catalog| catalog.with_tail(bus, question)))).await;
    let (is_any_left, mut partitions) = (read.iter().any(Result::is_ok), Vec::new());
    for (&&PartitionCatalog { partition, .. }, read) in catalogs.iter().zip(read) {
        match read {
            Ok((catalog, tail)) => {
                if lacks_recent_data(tail.as_ref()) {
                    lacks.of_partition(partition, None);
                }
                partitions.push((catalog, tail));
            }
            Err(StoreError::Unreadable { object, cause }) if is_any_left => {
                tracing::error!(%partition, object, %cause, "answering without a partition; run spoor repair");
                lacks.of_partition(partition, Some(object));
            }
            Err(error) => return Err(store_problem(error)),
        }
    }
    Ok(partitions)
}

pub fn lacks_recent_data(tail: Option<&Tail>) -> bool {
    tail.is_none_or(|tail| tail.behind)
}

fn keep_newer(newest: &mut Option<Arc<Catalog>>, catalog: &Arc<Catalog>) {
    if newest.as_ref().is_none_or(|newest| newest.number() < catalog.number()) {
        *newest = Some(catalog.clone());
    }
}
