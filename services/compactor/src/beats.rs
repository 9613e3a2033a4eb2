//! Keeps the store's copy of the heartbeats that wait in the streams. The owner of partition 0 does that for all.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use spoor_privacy::Directives;
use spoor_store::{Store, StoreError, WaitingBeats, names};
use tokio::time::sleep;

use crate::{context::Context, writer::upkeep_failed};

/// Runs until it is dropped.
pub async fn run(context: Arc<Context>) {
    let Context { bus, store, config, deployment, .. } = &*context;
    let ask = || join_all(bus.partitions().map(|partition| bus.ask_beats(partition)));
    let mut directives = deployment.directives().watch();
    loop {
        let known = erased_instances(&directives.borrow());
        let erased = async { drop(directives.wait_for(|all| erased_instances(all) > known).await) };
        tokio::select! {
            () = keep(store, config.beats_interval, ask) => {}
            () = erased => {}
        }
        // An erasure is done long before the next round, which also mends a failure here.
        let _ = store.delete(vec![names::waiting_beats()]).await;
    }
}

fn erased_instances(directives: &Directives) -> usize {
    directives.erasures.iter().filter(|erasure| erasure.whole_instance().is_some()).count()
}

/// `ask` gives the answer of each partition's owner. What is stored of one that is away stays as it is.
pub async fn keep<F: Future<Output = Vec<Option<Vec<u8>>>>>(store: &Store, every: Duration, ask: impl Fn() -> F) {
    let mut stored = None;
    loop {
        sleep(every).await;
        let answers = ask().await;
        let answers = Vec::from_iter(answers.iter().flatten().filter_map(|it| WaitingBeats::decode(it).ok()));
        stored = renew(store, stored, answers).await.inspect_err(upkeep_failed).ok();
    }
}

/// What the store has. Damage must not stop recording, and as a rule the streams still have it all.
pub async fn load(store: &Store) -> Result<WaitingBeats, StoreError> {
    match store.waiting_beats().await {
        Err(error) if error.is_damage() => {
            upkeep_failed(&error);
            Ok(WaitingBeats::default())
        }
        read => read.map(Option::unwrap_or_default),
    }
}

async fn renew(
    store: &Store,
    stored: Option<WaitingBeats>,
    answers: Vec<WaitingBeats>,
) -> Result<WaitingBeats, StoreError> {
    let stored = if let Some(stored) = stored { stored } else { load(store).await? };
    let mut latest = stored.clone();
    answers.into_iter().for_each(|answer| latest.update(answer));
    if latest != stored {
        store.replace_waiting_beats(&latest).await?;
    }
    Ok(latest)
}
