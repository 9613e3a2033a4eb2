//! The connection to NATS, and what is checked before a service may use it.

use std::{sync::Arc, time::Duration};

use async_nats::{Client, ConnectErrorKind, ServerAddr, connection::State, jetstream};
use spoor_track::Partition;

use crate::{BusError, Credentials};

/// Long enough for a synced write on a busy disk, and short enough that a sender soon hears of an outage.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// How to reach NATS, and the shape of the streams.
#[derive(Clone)]
pub struct BusConfig {
    /// One server's URL, or several with commas between them.
    pub url: String,
    /// What is needed besides the URL.
    pub credentials: Credentials,
    /// Recorded at first start. A service that disagrees refuses to run.
    pub partitions: u16,
    /// Copies of each stream that is created.
    pub replicas: usize,
    /// The size at which each stream that is created refuses more.
    pub stream_max_bytes: u64,
}

impl Default for BusConfig {
    fn default() -> Self {
        Self {
            url: "nats://127.0.0.1:4222".into(),
            credentials: Credentials::default(),
            partitions: 8,
            replicas: 1,
            stream_max_bytes: 256 << 20,
        }
    }
}

/// A connection that mends itself. Clones share it.
#[derive(Clone)]
pub struct Bus {
    pub(crate) client: Client,
    pub(crate) jetstream: jetstream::Context,
    pub(crate) config: Arc<BusConfig>,
}

impl Bus {
    /// Connects, and creates the streams that are missing. Only [`BusError::Misconfigured`] is final.
    pub async fn connect(config: BusConfig) -> Result<Self, BusError> {
        // The URL may hold a password, so no error repeats it.
        let servers: Vec<ServerAddr> = (config.url.split(',').map(|url| url.trim().parse()).collect::<Result<_, _>>())
            .map_err(|error| BusError::Misconfigured(format!("the NATS URL is not valid: {error}")))?;
        let client = (config.credentials.options(&servers).await?)
            .name("spoor")
            .connection_timeout(REQUEST_TIMEOUT)
            .request_timeout(Some(REQUEST_TIMEOUT))
            .ping_interval(Duration::from_secs(5))
            .reconnect_delay_callback(|attempts| Duration::from_millis(50 * attempts.min(10) as u64))
            .event_callback(|event| async move { log(&event) })
            .connect(servers)
            .await
            .map_err(|error| match error.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    BusError::Misconfigured(format!("NATS refused the credentials: {error}"))
                }
                _ => BusError::unavailable(error),
            })?;
        check_version(&client, config.replicas)?;

        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        let bus = Self { client, jetstream, config: Arc::new(config) };
        // In order, so that services that start together with different counts meet at partition 0.
        for partition in bus.partitions() {
            bus.stream_state(partition).await?;
        }
        Ok(bus)
    }

    /// How many partitions there are.
    pub fn partition_count(&self) -> u16 {
        self.config.partitions
    }

    /// Every partition.
    pub fn partitions(&self) -> impl Iterator<Item = Partition> + Clone + use<> {
        Partition::all(self.config.partitions)
    }

    /// The partition that carries an instance's events.
    pub fn partition_of(&self, instance: &str) -> Partition {
        Partition::of(instance, self.config.partitions)
    }

    /// Waits until what has been published has left this process.
    pub async fn flush(&self) -> Result<(), BusError> {
        self.client.flush().await.map_err(BusError::unavailable)
    }

    /// Fails at once while the connection is down.
    pub fn check_connected(&self) -> Result<(), BusError> {
        match self.client.connection_state() {
            State::Connected => Ok(()),
            _ => Err(BusError::unavailable("the connection is down")),
        }
    }
}

fn check_version(client: &Client, replicas: usize) -> Result<(), BusError> {
    let version = client.server_info().version;
    let numbers: Vec<u32> = version.split(['.', '-']).map_while(|number| number.parse().ok()).collect();
    if numbers.as_slice() >= [2, 10, 26].as_slice() {
        return Ok(());
    }
    if replicas > 1 {
        return Err(BusError::Misconfigured(format!(
            "nats-server {version} is not safe with replicas: upgrade it to 2.10.26 or later"
        )));
    }
    tracing::warn!(
        "nats-server {version} is old; before 2.10 a power cut can lose acknowledged events. Use 2.10.26 or later"
    );
    Ok(())
}

fn log(event: &async_nats::Event) {
    match event {
        async_nats::Event::Connected => tracing::info!("connected to NATS"),
        async_nats::Event::Disconnected => tracing::warn!("lost the connection to NATS; reconnecting"),
        async_nats::Event::ServerError(error) => tracing::warn!(%error, "NATS reported an error"),
        other => tracing::debug!(event = %other, "NATS connection event"),
    }
}
