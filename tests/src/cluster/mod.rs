//! A whole deployment on loopback: three NATS servers, an S3 server behind a proxy, and two of each service.

mod audit;
mod disk;
mod load;
mod nats;
mod producer;
mod proxy;
mod wire;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{env, thread};

use futures_util::future::join_all;
use tokio::sync::{Semaphore, SemaphorePermit};

pub use disk::Disk;
pub use load::Load;
pub use nats::{NatsCluster, Node};
pub use proxy::{Proxy, Weather};
pub use wire::{Line, Wire};

use crate::{Api, Minio, Service, Session, eventually, port, spoor};

/// How many partitions a cluster has.
pub const PARTITIONS: usize = 4;

/// Instances that lie in the partitions 0, 1, 2 and 3, and then in each again.
pub const INSTANCES: [&str; 8] = ["13", "1", "2", "3", "15", "4", "5", "10"];

/// Hours of a compactor's work happen in seconds, so that every fault meets pieces, merges, snapshots and purges.
const HURRY: [(&str, &str); 7] = [
    ("SPOOR_FLUSH_INTERVAL", "200ms"),
    ("SPOOR_PIECE_AFTER", "2s"),
    ("SPOOR_PURGE_DELAY", "1s"),
    ("SPOOR_SNAPSHOT_EVERY", "3"),
    ("SPOOR_UPKEEP_INTERVAL", "1s"),
    ("SPOOR_DELETION_GRACE", "10s"),
    ("SPOOR_SWEEP_INTERVAL", "3s"),
];

/// A cluster is twelve processes. More clusters than this would starve each other's heartbeats on a small machine.
static ROOM: std::sync::LazyLock<Semaphore> =
    std::sync::LazyLock::new(|| Semaphore::new(thread::available_parallelism().map_or(1, usize::from).max(4) / 2));

/// What decides the walks, the departures and the proxy's failures: `SPOOR_TEST_SEED`, or 1.
pub fn seed() -> u64 {
    env::var("SPOOR_TEST_SEED").map_or(1, |text| text.parse().expect("a whole number in SPOOR_TEST_SEED"))
}

/// How a cluster differs from the usual one.
#[derive(Default)]
pub struct Plan<'a> {
    /// `SPOOR_*` variables for every service.
    pub settings: &'a [(&'a str, &'a str)],
    /// The first NATS servers keep their data on these.
    pub nats_disks: &'a [Disk],
    /// The NATS servers reach each other through wires, and so do the second replicas NATS and the store.
    pub is_wired: bool,
}

/// The running deployment. Every process comes back on the port that it had.
pub struct Cluster {
    pub ingests: [Service; 2],
    pub fanouts: [Service; 2],
    pub compactors: [Service; 2],
    pub queries: [Service; 2],
    pub nats: NatsCluster,
    /// The services' only way to the store.
    pub proxy: Proxy,
    pub minio: Minio,
    /// In a wired cluster, the second replicas' only ways to NATS and to the proxy.
    pub second_to_nats: Vec<Wire>,
    pub second_to_store: Wire,
    _room: SemaphorePermit<'static>,
}

impl Cluster {
    /// Starts the usual cluster.
    pub async fn start() -> Self {
        Self::start_with(Plan::default()).await
    }

    /// Starts all services at once, and waits until the compactors have shared out the partitions.
    pub async fn start_with(plan: Plan<'_>) -> Self {
        let room = ROOM.acquire().await.expect("a semaphore that stays open");
        eprintln!("SPOOR_TEST_SEED={}", seed());
        let (nats, minio) = tokio::join!(NatsCluster::start_with(plan.nats_disks, plan.is_wired), Minio::start());
        let proxy = Proxy::start(minio.port(), seed()).await;
        let second_to_nats = join_all(nats.nodes.iter().map(|node| Wire::to(node.port))).await;
        let second_to_store =
            Wire::to(proxy.url().rsplit(':').next().and_then(|port| port.parse().ok()).expect("a port")).await;
        let wired_urls: Vec<_> = second_to_nats.iter().map(|wire| format!("nats://127.0.0.1:{}", wire.port)).collect();
        let replica = |role, is_wired| {
            let (nats_urls, store_url) = match is_wired {
                true => (wired_urls.join(","), format!("http://127.0.0.1:{}", second_to_store.port)),
                false => (nats.urls(), proxy.url()),
            };
            let mut command = spoor(&[role, "--replicas", "3", "--nats-url", &nats_urls]);
            command.envs(minio.environment()).env("AWS_ENDPOINT", store_url);
            command.env("SPOOR_STORE", format!("s3://{}", Minio::BUCKET));
            command.env("SPOOR_PARTITIONS", PARTITIONS.to_string()).env("SPOOR_STREAM_MAX_BYTES", "16MiB");
            command.envs(HURRY).envs(plan.settings.iter().copied());
            Service::start_on(command, port::reserve())
        };
        let pair = async |role| <[Service; 2]>::from(tokio::join!(replica(role, false), replica(role, plan.is_wired)));
        let (ingests, fanouts, compactors, queries) =
            tokio::join!(pair("ingest"), pair("fanout"), pair("compactor"), pair("query"));
        let cluster = Self {
            ingests,
            fanouts,
            compactors,
            queries,
            nats,
            proxy,
            minio,
            second_to_nats,
            second_to_store,
            _room: room,
        };
        cluster.until_shared_by(&[0, 1]).await;
        cluster
    }

    /// A client of the first replicas, and one of the second.
    pub fn apis(&self) -> [Api; 2] {
        [0, 1].map(|n| Api::new(&self.ingests[n].url, &self.fanouts[n].url, &self.queries[n].url))
    }

    /// Every process of Spoor.
    pub fn services(&mut self) -> impl Iterator<Item = &mut Service> {
        [&mut self.ingests, &mut self.fanouts, &mut self.compactors, &mut self.queries].into_iter().flatten()
    }

    /// The partitions that a compactor says it owns.
    pub async fn owned_by(&self, compactor: usize) -> BTreeSet<usize> {
        let metrics = self.compactors[compactor].get("/metrics").await.text();
        let owns = |n: &usize| metrics.contains(&format!("spoor_compactor_owned{{partition=\"{n}\"}} 1"));
        (0..PARTITIONS).filter(owns).collect()
    }

    /// Waits until these compactors own equal shares and query reaches every partition, and says how long that took.
    pub async fn until_shared_by(&self, compactors: &[usize]) -> Duration {
        let (started, [api, _]) = (Instant::now(), self.apis());
        eventually("even shares", async || {
            let shares = join_all(compactors.iter().map(|&n| self.owned_by(n))).await;
            let covered = shares.iter().flatten().collect::<BTreeSet<_>>().len() == PARTITIONS;
            if !covered || shares.iter().any(|share| share.len() != PARTITIONS / compactors.len()) {
                return Err(format!("the shares are {shares:?}"));
            }
            api.try_paths("player=nobody").await
        })
        .await;
        started.elapsed()
    }

    /// The sum of a metric over both compactors, since each last started.
    pub async fn compactor_metric(&self, pattern: &str) -> f64 {
        self.compactors[0].metric(pattern).await + self.compactors[1].metric(pattern).await
    }

    /// The numbers of a partition's commits that are in the store.
    pub async fn commits(&self, partition: usize) -> BTreeSet<u64> {
        let folder = format!("partitions/{partition}/commits/");
        let number = |key: &String| key.strip_prefix(&folder)?.strip_suffix(".commit")?.parse().ok();
        self.minio.keys().await.iter().filter_map(number).collect()
    }

    /// Waits until the commit that is a partition's latest now, and the next, have both been cleaned up.
    pub async fn until_trimmed(&self, partition: usize) {
        let next = self.commits(partition).await.last().map_or(1, |latest| latest + 1);
        eventually("old commits to be deleted", async || match self.commits(partition).await {
            commits if commits.first().is_some_and(|&oldest| oldest > next) => Ok(()),
            commits => Err(format!("partition {partition} has {commits:?}, and {next} should be gone")),
        })
        .await;
    }

    /// Stops both compactors, and returns what a new query finds in the store alone.
    pub async fn stored(&mut self) -> Vec<Session> {
        let [first, second] = &mut self.compactors;
        let outcomes = tokio::join!(first.process.terminate(), second.process.terminate());
        outcomes.0.success();
        outcomes.1.success();
        self.queries[0].restart().await;
        let mut answer = self.queries[0].get("/v1/paths").await.json(200);
        assert!(answer["next"].is_null(), "the load is meant to fit on one page");
        serde_json::from_value(answer["sessions"].take()).expect("paths in the contract's shape")
    }
}
