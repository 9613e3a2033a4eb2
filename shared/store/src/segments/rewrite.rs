//! Rewriting stored segments as one, which is how they are merged, and how retention and erasure cut into them.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use spoor_datasets::Fold;
use spoor_privacy::Erasure;

use super::{
    format::{Cut, Kept, RewriteError, Source},
    new::NewSegment,
    records,
    segment::Segment,
};
use crate::{Commit, Store};

const CONCURRENT_READS: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rewrite {
    /// Neighbours among the segments of one dataset, instance and surface, in order.
    pub sources: Vec<Arc<Segment>>,
    /// See [`Cut::keep_from_s`].
    pub keep_from_s: u32,
    /// What else is dropped. A source that holds none of it is left as it is.
    pub erasure: Option<Erasure>,
    /// Retention for a dataset of state, in place of those two. Each source stays apart, so they need be no neighbours.
    pub fold: Option<Fold>,
}

/// A rewrite whose sources have been read.
#[derive(Debug)]
pub struct Fetched {
    rewrite: Rewrite,
    sources: Vec<Source>,
}

impl Rewrite {
    pub async fn fetch(mut self, store: &Store) -> Result<Fetched, RewriteError> {
        if let (Some(erasure), [segment]) = (&self.erasure, &self.sources[..])
            && !store.may_be_touched(segment, erasure).await.map_err(|cause| RewriteError::at(segment, cause))?
        {
            self.sources.clear();
        }
        let reads: Vec<_> = self.sources.iter().map(|segment| read(store, segment.clone())).collect();
        let sources = stream::iter(reads).buffered(CONCURRENT_READS).try_collect().await?;
        Ok(Fetched { rewrite: self, sources })
    }
}

async fn read(store: &Store, segment: Arc<Segment>) -> Result<Source, RewriteError> {
    let objects = try_join_all(segment.paths().iter().map(|path| store.require(path))).await;
    Ok(Source { objects: objects.map_err(|cause| RewriteError::at(&segment, cause))?, segment })
}

impl Fetched {
    /// Has `commit` remove the sources, and add what is left of them, if anything is. An error leaves it unchanged.
    pub fn add_to(self, commit: &mut Commit) -> Result<Vec<NewSegment>, RewriteError> {
        let Rewrite { sources, keep_from_s, erasure, fold } = self.rewrite;
        let Some(first) = sources.first() else { return Ok(Vec::new()) };
        let cut = Cut { keep_from_s, erasures: erasure.as_slice(), keeps: &|_| Kept::All };
        let left = match fold {
            Some(fold) => records::fold(&self.sources, &fold)?,
            None => vec![first.format().rewrite(&self.sources, &cut)?],
        };
        let listed =
            |(left, source): (Option<_>, &Arc<Segment>)| Some(NewSegment::listed(commit, left?, Some(source.rank())));
        let new = left.into_iter().zip(&sources).filter_map(listed).collect();
        commit.removed.extend(sources);
        Ok(new)
    }
}
