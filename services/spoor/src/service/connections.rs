//! How services reach NATS and the store.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, bail};
use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use spoor_bus::{Bus, BusConfig, BusError, Credentials};
use spoor_client::units;
use spoor_runtime::{Retryable, Runtime, backoff};
use spoor_store::{Store, StoreError};

const LONGEST_NATS_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_STORE_PAUSE: Duration = Duration::from_secs(3);
const ATTEMPTS_PER_LOG_LINE: u32 = 20;

/// How NATS is reached, and the shape of the streams.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "NATS")]
pub struct Streams {
    /// How many streams the instances are spread over. It is fixed at the first start
    #[arg(long, value_name = "N", default_value_t = BusConfig::default().partitions)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    partitions: u16,
    /// Copies of each new stream, in a NATS cluster
    #[arg(long, value_name = "N", default_value_t = BusConfig::default().replicas)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=5))]
    replicas: usize,
    /// The size at which each new stream refuses more events
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = units::size)]
    stream_max_bytes: usize,
    /// A .creds file for NATS. A password or a token goes in the URL instead: nats://USER:PASSWORD@HOST
    #[arg(long, value_name = "FILE", requires = "nats_url")]
    nats_creds: Option<PathBuf>,
    /// Require TLS, and trust this authority's certificate, in PEM. A tls:// URL trusts the system's
    #[arg(long, value_name = "FILE", requires = "nats_url")]
    pub nats_tls_ca: Option<PathBuf>,
    /// A client certificate to present to NATS, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["nats_url", "nats_tls_key"])]
    nats_tls_cert: Option<PathBuf>,
    /// That certificate's key, in PEM
    #[arg(long, value_name = "FILE", requires = "nats_tls_cert")]
    nats_tls_key: Option<PathBuf>,
}

impl Streams {
    /// Comes before [`Streams::connect`], which would record a wrong partition count in a NATS that has none yet.
    /// It waits for an S3 server that does not answer, so that a restart during an outage is no crash.
    pub async fn open_store(&self, location: &str, runtime: &Runtime) -> Result<Store> {
        const ADVICE: &str = "check that the bucket exists, and AWS_ENDPOINT, AWS_REGION and the AWS_* credentials";
        let (store, check) = (Store::open(location)?, runtime.health().check("store"));
        let is_s3 = |error: &StoreError| matches!(error, StoreError::Unavailable { .. }) && location.starts_with("s3:");
        let manifest = (|| store.manifest())
            .retry(backoff(LONGEST_STORE_PAUSE))
            .when(|error| is_s3(error) && error.is_outage())
            .notify(|error, _| {
                tracing::warn!(%error, "waiting for the store; {ADVICE}");
                check.fail(error);
            });
        match manifest.await {
            Err(error) if is_s3(&error) => bail!("{error}; {ADVICE}"),
            manifest => manifest?.map_or(Ok(()), |found| found.check_partitions(self.partitions))?,
        }
        check.pass();
        Ok(store)
    }

    /// Waits for NATS for as long as it takes. Only a wrong setting is an error.
    pub async fn connect(&self, url: &str, runtime: &Runtime) -> Result<Bus> {
        let (partitions, replicas, stream_max_bytes) = (self.partitions, self.replicas, self.stream_max_bytes as u64);
        let credentials = Credentials {
            creds: self.nats_creds.clone(),
            tls_ca: self.nats_tls_ca.clone(),
            tls_identity: self.nats_tls_cert.clone().zip(self.nats_tls_key.clone()),
        };
        let config = BusConfig { url: url.to_owned(), credentials, partitions, replicas, stream_max_bytes };
        let check = runtime.health().check("nats");
        let mut attempts: u32 = 0;
        let bus = (|| Bus::connect(config.clone()))
            .retry(backoff(LONGEST_NATS_PAUSE))
            .when(|error| !matches!(error, BusError::Misconfigured(_)))
            .notify(|error, _| {
                if attempts.is_multiple_of(ATTEMPTS_PER_LOG_LINE) {
                    tracing::warn!(%error, "waiting for NATS; check that it runs at --nats-url, with JetStream on");
                }
                attempts = attempts.wrapping_add(1);
                check.fail(error);
            })
            .await?;
        check.pass();
        runtime.spawn("audit log", bus.clone().write_audit_log(runtime.audit().clone()));
        Ok(bus)
    }
}

#[derive(Debug, clap::Args)]
pub struct Nats {
    /// The NATS server, or several with commas between them
    #[arg(long, value_name = "URL", default_value_t = BusConfig::default().url, hide_env_values = true)]
    nats_url: String,
    #[command(flatten)]
    pub streams: Streams,
}

impl Nats {
    pub async fn connect(&self, runtime: &Runtime) -> Result<Bus> {
        self.streams.connect(&self.nats_url, runtime).await
    }
}

#[derive(Debug, clap::Args)]
pub struct StoreLocation {
    /// A folder, a file:// URL, or s3://BUCKET/PREFIX with the usual AWS_* variables
    #[arg(long, hide_env_values = true, value_name = "URL", value_parser = NonEmptyStringValueParser::new())]
    pub store: String,
}
