//! The system under test: NATS and the five services as processes of their own, with their default settings.

use std::{fmt, ops::Sub, time::Duration};

use futures_util::{TryStreamExt, future::join_all};
use spoor_tests::{Minio, Nats, Service, Webhook, cluster::NatsCluster, spoor};
use tempfile::TempDir;

use crate::{table::round, usage};

/// How the system differs from one of each service, eight partitions, one NATS server and a store on disk.
#[derive(Clone, Copy)]
pub struct Shape {
    pub partitions: u16,
    /// Of ingest and of the compactor.
    pub replicas: usize,
    pub three_nats: bool,
    pub s3: bool,
    pub compactor_flags: &'static [&'static str],
}

impl Shape {
    pub const USUAL: Self = Self { partitions: 8, replicas: 1, three_nats: false, s3: false, compactor_flags: &[] };
}

pub struct System {
    pub ingests: Vec<Service>,
    pub fanout: Service,
    pub compactors: Vec<Service>,
    pub query: Service,
    pub alerts: Service,
    pub folder: TempDir,
    broker: Broker,
    _s3: Option<Minio>,
}

enum Broker {
    One(Box<Nats>),
    Three(Box<NatsCluster>),
}

/// CPU seconds of NATS, ingest, fanout, the compactor, query and alerts.
#[derive(Clone, Copy)]
pub struct Cpu([f64; 6]);

pub async fn syncing_nats() -> Nats {
    Nats::start_with("jetstream { sync_interval: always }").await
}

impl System {
    pub async fn start(shape: Shape) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let s3 = if shape.s3 { Some(Minio::start().await) } else { None };
        let store = if shape.s3 { format!("s3://{}", Minio::BUCKET) } else { folder.path().display().to_string() };
        let (broker, nats_flags) = if shape.three_nats {
            let cluster = NatsCluster::start(&[]).await;
            let flags = format!("--nats-url={} --replicas=3 --stream-max-bytes=100MiB", cluster.urls());
            (Broker::Three(cluster.into()), flags)
        } else {
            let nats = syncing_nats().await;
            let flags = format!("--nats-url={}", nats.url());
            (Broker::One(nats.into()), flags)
        };
        let start = |role: &str| {
            let mut command = spoor(&[role, "--partitions", &shape.partitions.to_string()]);
            command.args(nats_flags.split(' ')).env("SPOOR_STORE", &store).env("SPOOR_LOG", "warn");
            if role == "compactor" {
                command.args(shape.compactor_flags);
            } else if role == "alerts" {
                command.args(Webhook::ALLOW);
            }
            command.envs(s3.iter().flat_map(Minio::environment));
            Service::start(command)
        };
        let replicas = |role| join_all((0..shape.replicas).map(move |_| start(role)));
        let (ingests, fanout, compactors, query, alerts) =
            tokio::join!(replicas("ingest"), start("fanout"), replicas("compactor"), start("query"), start("alerts"));
        let system = Self { ingests, fanout, compactors, query, alerts, folder, broker, _s3: s3 };
        let share = f64::from(shape.partitions) / shape.replicas as f64;
        for compactor in &system.compactors {
            let owns_its_share = async || compactor.metric("spoor_compactor_owned").await == share;
            spoor_tests::until("the compactors to share the partitions", owns_its_share).await;
        }
        system
    }

    pub fn cpu(&self) -> Cpu {
        let nats = match &self.broker {
            Broker::One(nats) => usage::cpu_seconds(nats.process.id()),
            Broker::Three(cluster) => cluster.nodes.iter().map(|node| usage::cpu_seconds(node.process.id())).sum(),
        };
        let of = |service: &Service| usage::cpu_seconds(service.process.id());
        let all = |services: &[Service]| services.iter().map(of).sum();
        Cpu([nats, all(&self.ingests), of(&self.fanout), all(&self.compactors), of(&self.query), of(&self.alerts)])
    }

    /// What the streams hold.
    pub async fn stream_bytes(&self) -> usize {
        let Broker::One(nats) = &self.broker else { unreachable!("floors are measured on one server") };
        let streams = async_nats::jetstream::new(nats.connect().await).streams();
        let streams: Vec<_> = streams.try_collect().await.expect("a list of the streams");
        streams.iter().map(|info| info.state.bytes as usize).sum()
    }

    /// Like [`Self::compacted`], for a wait. Each scrape counts as the compactor's work, so it takes few of them.
    async fn compacted_soon(&self, metric: &str) -> f64 {
        tokio::time::sleep(Duration::from_millis(200)).await;
        self.compacted(metric).await
    }

    /// The sum of a metric over the compactors.
    pub async fn compacted(&self, metric: &str) -> f64 {
        join_all(self.compactors.iter().map(|compactor| compactor.metric(metric))).await.iter().sum()
    }

    /// Waits until exactly this many samples have been simplified and committed. Their sessions must have ended.
    pub async fn until_stored(&self, samples: u64) {
        let mut before = 0.0;
        loop {
            spoor_tests::until("the compactor to get further", async || {
                let now = self.compacted_soon("spoor_compactor_samples_simplified_total").await;
                std::mem::replace(&mut before, now) < now || now >= samples as f64
            })
            .await;
            if before >= samples as f64 {
                break;
            }
        }
        assert_eq!(before, samples as f64, "the compactor has other samples than were posted");
        let committed = async || self.compacted_soon("spoor_compactor_uncommitted_batches").await == 0.0;
        spoor_tests::until("the last commit", committed).await;
    }
}

impl Cpu {
    pub fn total(self) -> f64 {
        self.0.iter().sum()
    }

    /// Seconds for a million, which are also microseconds for one.
    pub fn per_million(self, count: u64) -> Self {
        Self(self.0.map(|seconds| seconds * 1e6 / count as f64))
    }
}

impl Sub for Cpu {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self(std::array::from_fn(|part| self.0[part] - earlier.0[part]))
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [nats, ingest, fanout, compactor, query, alerts] = self.0.map(round);
        let total = round(self.total());
        write!(f, "{total} (NATS {nats}, ingest {ingest}, fanout {fanout}, ")?;
        write!(f, "compactor {compactor}, query {query}, alerts {alerts})")
    }
}
