//! Partitions move between compactors.

use std::time::{Duration, Instant};

use spoor_tests::cluster::{Cluster, INSTANCES, Load, PARTITIONS, Plan};
use spoor_tests::{Walker, until};

/// Twice the promised 15 s. A busy machine should not fail the test, so the time is also printed.
const GENEROUS: Duration = Duration::from_secs(30);

#[tokio::test]
async fn partitions_are_handed_over_when_a_compactor_stops_joins_or_dies() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;

    cluster.compactors[0].process.terminate().await.success();
    let after_stop = cluster.until_shared_by(&[1]).await;
    load.until_served().await;

    cluster.compactors[0].restart().await;
    let after_join = cluster.until_shared_by(&[0, 1]).await;
    load.until_served().await;

    cluster.compactors[1].process.kill();
    let after_kill = cluster.until_shared_by(&[0]).await;
    eprintln!(
        "served again {after_stop:.1?} after a stop, {after_join:.1?} after a join, {after_kill:.1?} after a kill"
    );
    assert!(after_kill < GENEROUS, "{after_kill:?}");
    load.until_served().await;

    cluster.compactors[1].restart().await;
    cluster.until_shared_by(&[0, 1]).await;
    load.finish(&mut cluster).await;
}

#[tokio::test]
async fn a_compactor_frozen_past_its_lease_and_the_clean_up_of_commits_does_no_harm() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;
    let share = cluster.owned_by(0).await;
    until("commits", async || cluster.compactors[0].metric("commits_total").await > 2.0).await;

    cluster.compactors[0].process.pause();
    cluster.until_shared_by(&[1]).await;
    // The number of the sleeper's next commit is free again, so creating it succeeds.
    futures_util::future::join_all(share.iter().map(|&partition| cluster.until_trimmed(partition))).await;
    load.until_served().await;

    cluster.compactors[0].process.resume();
    load.until_served().await;
    cluster.until_shared_by(&[0, 1]).await;
    load.until_served().await;
    load.finish(&mut cluster).await;
}

#[tokio::test]
async fn compactors_that_wake_do_not_pass_off_what_they_knew_as_complete() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;
    for _ in 0..2 {
        cluster.compactors.iter_mut().for_each(|compactor| compactor.process.pause());
        // Questions queue up behind old messages, each of which says that it is the stream's last.
        let frozen = Instant::now();
        while frozen.elapsed() < Duration::from_secs(6) {
            load.until_accepted().await;
        }
        cluster.compactors.iter_mut().for_each(|compactor| compactor.process.resume());
        load.until_served().await;
    }
    load.finish(&mut cluster).await;
}

#[tokio::test]
async fn a_retry_adds_nothing_when_only_a_snapshot_remembers_the_first_attempt() {
    let mut cluster =
        Cluster::start_with(Plan { settings: &[("SPOOR_PIECE_AFTER", "200ms")], ..Plan::default() }).await;
    let [first, second] = cluster.apis();
    let mut early = INSTANCES.map(|instance| Walker::new("ada", instance));
    let request = Walker::walk_all(&mut early, 30);
    first.deliver("sleeper", 1, &request).await;

    // Others play on, until the request's messages are purged and its commits are deleted.
    let mut others = INSTANCES.map(|instance| Walker::new("bo", instance));
    let (mut sent, mut sequence) = (request.clone(), 0);
    for partition in 0..PARTITIONS {
        until("the first attempt to leave no trace", async || {
            let samples = Walker::walk_all(&mut others, 2);
            sequence += 1;
            first.deliver("others", sequence, &samples).await;
            sent.extend(samples);
            cluster.commits(partition).await.first().is_some_and(|&oldest| oldest > 3)
                && cluster.nats.stream(partition).await.cached_info().state.first_sequence > 2
        })
        .await;
    }
    // No process that saw it is left either.
    for compactor in &mut cluster.compactors {
        compactor.process.kill();
    }
    for compactor in &mut cluster.compactors {
        compactor.restart().await;
    }
    cluster.until_shared_by(&[0, 1]).await;

    second.deliver("sleeper", 1, &request).await;
    let later = Walker::walk_all(&mut early, 5);
    second.deliver("sleeper", 2, &later).await;
    sent.extend(later);
    first.verify(&sent).await;
    second.verify(&sent).await;
    let dropped = async || cluster.compactor_metric(r#"events_dropped_total{reason="retry"}"#).await;
    until("the repeat to be counted", async || dropped().await >= request.len() as f64).await;
}
