//! Services are killed or replaced under load.

use spoor_tests::cluster::{Cluster, Load, Plan};
use spoor_tests::until;

#[tokio::test]
async fn each_service_survives_sigkill_and_so_do_all_at_once() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;
    for index in 0..8 {
        let service = cluster.services().nth(index).unwrap();
        service.process.kill();
        load.until_accepted().await;
        service.restart().await;
    }
    load.until_served().await;

    cluster.services().for_each(|service| service.process.kill());
    futures_util::future::join_all(cluster.services().map(|service| service.restart())).await;
    load.finish(&mut cluster).await;
}

#[tokio::test]
async fn a_rolling_restart_of_everything_loses_nothing_while_segments_merge() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;
    until("a merge", async || cluster.compactor_metric("segments_removed_total").await > 0.0).await;
    for service in cluster.services() {
        service.process.terminate().await.success();
        load.until_accepted().await;
        service.restart().await;
    }
    for node in 0..3 {
        cluster.nats.nodes[node].process.terminate().await;
        cluster.nats.nodes[node].restart();
        cluster.nats.until_healthy().await;
        load.until_accepted().await;
    }
    cluster.until_shared_by(&[0, 1]).await;
    load.finish(&mut cluster).await;
}

#[tokio::test]
async fn a_new_fanout_has_everyone_in_its_first_snapshot() {
    let plan = Plan { settings: &[("SPOOR_PURGE_DELAY", "65s")], ..Plan::default() };
    let mut cluster = Cluster::start_with(plan).await;
    let load = Load::start(&cluster).await;
    cluster.until_trimmed(0).await;

    // With no new events, all that a fanout shows must come from the streams.
    let held = load.hold().await;
    for (replica, api) in cluster.apis().iter().enumerate() {
        cluster.fanouts[replica].restart().await;
        let viewer = api.watch("").await;
        assert!(load.is_shown_to(&viewer), "{:?}", viewer.frames);
    }
    drop(held);
    load.finish(&mut cluster).await;
}
