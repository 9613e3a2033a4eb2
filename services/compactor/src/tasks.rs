//! Carries out an owner's actions, each as a task, so that reading and answering go on meanwhile.

use std::{io, sync::Arc, time::Duration};

use metrics::counter;
use spoor_bus::Topic;
use spoor_deployment::Error;
use spoor_store::Catalog;
use tokio::task::{AbortHandle, JoinSet};

use crate::{
    context::Context,
    instruments::{self, PURGE_FAILURES},
    owner::{Action, Input, Purge},
    state::Draft,
    writer::{self, Written, upkeep_failed},
};

const RINSE_RETRY_DELAY: Duration = Duration::from_secs(2);

/// Dropping it aborts them all, which is as safe as a crash.
#[derive(Default)]
pub struct Tasks {
    running: JoinSet<io::Result<Input>>,
    rinse: Option<AbortHandle>,
}

impl Tasks {
    pub fn start(&mut self, action: Action, context: &Arc<Context>) {
        let context = context.clone();
        match action {
            Action::Write(draft) => _ = self.running.spawn(write(context, draft)),
            Action::Purge(due) => _ = self.running.spawn(async move { Ok(purge(&context, due).await) }),
            Action::Rinse { commit, with_terrain } => {
                self.rinse.iter().for_each(AbortHandle::abort);
                self.rinse = Some(self.running.spawn(rinse(context, commit, with_terrain)));
            }
            Action::Snapshot(catalog) => _ = self.running.spawn(snapshot(context, catalog)),
            Action::Sweep(catalog) => _ = self.running.spawn(sweep(context, catalog)),
            Action::Report(Ok(())) => context.ready.pass(),
            Action::Report(Err(reason)) => context.ready.fail(reason),
        }
    }

    /// What came of the next task to end. After an error, the partition has to be taken up afresh.
    pub async fn next(&mut self) -> io::Result<Input> {
        loop {
            match self.running.join_next().await {
                Some(Err(error)) if error.is_cancelled() => {}
                Some(ended) => return ended?,
                None => std::future::pending().await,
            }
        }
    }
}

async fn write(context: Arc<Context>, draft: Arc<Draft>) -> io::Result<Input> {
    let Written { commit, findings } = writer::write(&context, draft).await?;
    instruments::count_commit(&commit);
    tracing::debug!(partition = %commit.partition, commit = commit.link.number, segments = commit.added.len(), "committed");
    for gap in commit.gaps.iter().filter(|gap| !gap.expected) {
        tracing::error!(partition = %commit.partition, gap.first, gap.last, "messages were lost from the stream");
    }
    Ok(Input::Committed(commit.into(), findings))
}

async fn purge(context: &Context, Purge { stored, milestone, made, is_urgent }: Purge) -> Input {
    let Context { bus, partition, .. } = context;
    let unneeded = if is_urgent { Some(stored) } else { bus.unneeded_by_alerts(*partition, stored).await };
    let Some(unneeded) = unneeded else { return Input::Spared };
    let purged = async {
        context.deployment.before_purge(&context.log(), milestone, made).await?;
        Ok::<_, Error>(bus.purge(Topic::Events(*partition), unneeded).await?)
    };
    match purged.await.inspect_err(|_| counter!(PURGE_FAILURES).increment(1)) {
        Ok(()) if unneeded != stored => Input::Spared,
        outcome => Input::Purged(outcome),
    }
}

/// It pads the streams, and ends only when the owner has read, committed and purged that padding.
async fn rinse(context: Arc<Context>, commit: u64, with_terrain: bool) -> io::Result<Input> {
    let (bus, partition, mut is_first_failure) = (&context.bus, context.partition, true);
    loop {
        let terrain = async { if with_terrain { bus.rinse(Topic::Terrain(partition)).await } else { Ok(()) } };
        let rinsed = tokio::try_join!(bus.rinse(Topic::Events(partition)), terrain);
        let Err(error) = rinsed else { return Ok(Input::Rinsed { commit }) };
        counter!(PURGE_FAILURES).increment(1);
        if std::mem::take(&mut is_first_failure) {
            tracing::warn!(%partition, %error, "cannot get erased data out of NATS's files yet");
        }
        tokio::time::sleep(RINSE_RETRY_DELAY).await;
    }
}

async fn snapshot(context: Arc<Context>, catalog: Box<Catalog>) -> io::Result<Input> {
    context.log().snapshot(&catalog).await.unwrap_or_else(|error| upkeep_failed(&error));
    Ok(Input::Snapshotted)
}

async fn sweep(context: Arc<Context>, catalog: Box<Catalog>) -> io::Result<Input> {
    let count = context.log().sweep(&catalog).await.inspect_err(upkeep_failed).unwrap_or(0);
    counter!("spoor_compactor_objects_deleted_total", "reason" => "orphan").increment(count as u64);
    Ok(Input::Swept)
}
