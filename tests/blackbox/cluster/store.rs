//! The store is unreachable, slow, or says that it failed when it did not.

use std::time::Duration;

use spoor_tests::cluster::{Cluster, Load, Weather};

/// An orchestrator that restarted services or took ingest away would turn the store's outage into lost events.
async fn assert_alive_and_accepting(cluster: &mut Cluster, load: &mut Load) {
    load.until_accepted().await;
    for service in cluster.services() {
        assert_eq!(service.get("/healthz").await.status, 200);
    }
    for ingest in &cluster.ingests {
        assert_eq!(ingest.get("/readyz").await.status, 200);
    }
}

#[tokio::test]
async fn events_are_accepted_while_the_store_is_unreachable_even_if_a_compactor_dies() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;
    cluster.proxy.set(Weather::Unreachable);
    cluster.proxy.until_hit(100).await;
    assert_alive_and_accepting(&mut cluster, &mut load).await;
    assert!(cluster.compactor_metric("spoor_store_errors_total").await > 0.0);

    cluster.compactors[0].process.kill();
    load.until_accepted().await;
    cluster.proxy.set(Weather::Clear);
    cluster.compactors[0].restart().await;
    cluster.until_shared_by(&[0, 1]).await;
    load.finish(&mut cluster).await;
}

#[tokio::test]
async fn a_slow_store_loses_nothing_even_in_a_handover() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;
    cluster.proxy.set(Weather::Slow(Duration::from_secs(2)));
    cluster.proxy.until_hit(40).await;
    assert_alive_and_accepting(&mut cluster, &mut load).await;

    // Its last commits race with the next owner's first.
    cluster.compactors[0].process.terminate().await.success();
    cluster.proxy.set(Weather::Clear);
    cluster.compactors[0].restart().await;
    cluster.until_shared_by(&[0, 1]).await;
    load.finish(&mut cluster).await;
}

#[tokio::test]
async fn writes_that_fail_after_they_have_succeeded_count_once() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;
    cluster.proxy.set(Weather::FailingAfterSuccess);
    cluster.proxy.until_hit(100).await;
    cluster.until_trimmed(0).await;
    assert_alive_and_accepting(&mut cluster, &mut load).await;
    load.until_served().await;

    // A compactor also writes as it starts, to check the store.
    cluster.compactors[0].restart().await;
    cluster.until_shared_by(&[0, 1]).await;
    cluster.proxy.set(Weather::Clear);
    load.finish(&mut cluster).await;
}
