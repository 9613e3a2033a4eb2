//! The oracle can fail. Each test breaks one of the rules from outside, and expects to be caught.

use spoor_tests::cluster::{Cluster, Load, PARTITIONS, Weather};
use spoor_tests::{Walker, eventually, oracle, until};

#[tokio::test]
async fn a_producer_that_repeats_its_play_under_other_dates_is_caught() {
    let cluster = Cluster::start().await;
    let apis = cluster.apis();
    let sent = Walker::walk_all(&mut Walker::crowd(8, 8), 40);
    apis[0].deliver("game", 1, &sent).await;
    apis[1].verify(&sent).await;

    // Under the same dates, it counts once.
    apis[1].send(&sent).await;
    apis[1].verify(&sent).await;
    let mut again = sent.clone();
    again.iter_mut().for_each(|sample| sample.time_ms += 120_000);
    apis[1].send(&again).await;
    for api in apis {
        let fault = eventually("the oracle to object", async || {
            oracle::check(&sent, &api.try_paths("").await?).err().ok_or_else(|| "it is content".to_owned())
        });
        let fault = fault.await;
        assert!(fault.contains("was never sent"), "{fault}");
    }
}

#[tokio::test]
#[should_panic(expected = "is lost")]
async fn streams_that_are_purged_by_hand_are_caught_under_load() {
    let mut cluster = Cluster::start().await;
    let mut load = Load::start(&cluster).await;
    cluster.proxy.set(Weather::Unreachable);
    load.until_accepted().await;
    let held = load.hold().await;
    cluster.compactors.iter_mut().for_each(|compactor| compactor.process.kill());
    for partition in 0..PARTITIONS {
        cluster.nats.stream(partition).await.purge().await.unwrap();
    }

    cluster.proxy.set(Weather::Clear);
    for compactor in &mut cluster.compactors {
        compactor.restart().await;
    }
    until("Spoor to count the gap", async || cluster.compactor_metric("stream_gaps_total").await > 0.0).await;
    cluster.until_shared_by(&[0, 1]).await;
    drop(held);
    load.finish(&mut cluster).await;
}
