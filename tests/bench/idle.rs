//! What a deployment costs while nobody plays and nobody asks.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use spoor_tests::{
    Answer, Api, Walker,
    terrain::{RED, chunk, surface},
};
use tokio::time::{interval, sleep, timeout};

use crate::{
    setting,
    system::{Cpu, Shape, System},
    table::{Table, round},
};

/// In seconds. By then the last purge is over, and the services rest.
const SETTLING: u64 = 75;
/// Exactly two looks at the store fall into it, and one copy of the heartbeats.
const WINDOW: u64 = 300;
const INSTANCES: usize = 20;

#[derive(Clone, Copy)]
struct Case {
    name: &'static str,
    s3: bool,
    /// The games are up, with nobody on.
    has_heartbeats: bool,
}

const CASES: [Case; 3] = [
    Case { name: "on S3", s3: true, has_heartbeats: false },
    Case { name: "on a disk", s3: false, has_heartbeats: false },
    Case { name: "on S3, with heartbeats from 20 instances", s3: true, has_heartbeats: true },
];

/// Each case has a system of its own, and they run side by side.
pub async fn idle(table: &Table) {
    let window = setting("SPOOR_BENCH_IDLE_SECONDS", WINDOW);
    for (case, (requests, cpu, seconds)) in CASES.iter().zip(join_all(CASES.map(|it| measure(it, window))).await) {
        let figure = format!("Requests to the store, {}: {requests} in {} s", case.name, round(seconds));
        table.under(figure, requests * 3600.0 / seconds, 100.0, "an hour");
        let percent = cpu.per_million((seconds * 1e4) as u64);
        table.judge(format_args!("CPU in % of a core, {}", case.name), percent, "under 0.3", percent.total() < 0.3);
    }
}

/// Requests and CPU time, and the seconds that they were counted for.
async fn measure(case: Case, window: u64) -> (f64, Cpu, f64) {
    let compactor_flags = &["--deletion-grace", "1s", "--retention", "90d"];
    let system = System::start(Shape { s3: case.s3, compactor_flags, ..Shape::USUAL }).await;
    let api = Api::new(&system.ingests[0].url, &system.fanout.url, &system.query.url);
    let mut walkers = Walker::crowd(INSTANCES, INSTANCES);
    let sent = Walker::walk_all(&mut walkers, 40);
    api.send(&sent).await;
    api.send(&Walker::leave_all(&walkers)).await;
    api.send(&[chunk("7", 0, 0, RED)]).await;
    api.until_charted(&surface("7", "nauvis"), 1).await;
    let erasure = Answer::to(api.http.delete(format!("{}/v1/players/{}", api.query, sent[0].player_id))).await;
    let status = erasure.header("location").expect("the erasure's status");
    // Each of its partitions rinses its stream, which takes longer than a test's patience on a slow disk.
    let erased = async {
        while api.get(status).await.json(200)["state"] != "done" {
            sleep(Duration::from_secs(1)).await;
        }
    };
    timeout(Duration::from_secs(300), erased).await.expect("the erasure to end");

    // Probes come as in k8s/, and scrapes as in Prometheus's example. Each game beats at a moment of its own.
    let services = [&system.ingests[0], &system.fanout, &system.compactors[0], &system.query, &system.alerts];
    let pass = async |seconds: u64| {
        let mut steps = interval(Duration::from_millis(500));
        for step in 0..2 * seconds as usize {
            steps.tick().await;
            if case.has_heartbeats {
                api.send(&[json!({"type": "heartbeat", "instanceId": walkers[step % INSTANCES].at.instance_id})]).await;
            }
            for (path, _) in [("/readyz", 10), ("/metrics", 30)].into_iter().filter(|(_, every)| step % every == 0) {
                for answer in join_all(services.map(|service| service.get(path))).await {
                    assert_eq!(answer.status, 200);
                }
            }
        }
        steps.tick().await;
    };
    const REQUESTS: &str = "spoor_store_requests_total";
    let requests = async || system.compacted(REQUESTS).await + system.query.metric(REQUESTS).await;
    pass(SETTLING).await;
    let (before, cpu, began) = (requests().await, system.cpu(), Instant::now());
    pass(window).await;
    let (cpu, seconds) = (system.cpu() - cpu, began.elapsed().as_secs_f64());
    (requests().await - before, cpu, seconds)
}
