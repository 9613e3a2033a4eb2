//! The connection to NATS, and what is checked before a service may use it.

use std::{
    sync::{Arc, OnceLock, atomic::Ordering},
    time::Duration,
};

use async_nats::{Client, ConnectErrorKind, ServerAddr, connection::State, jetstream};
use spoor_model::Partition;
use spoor_runtime::pause_after;
use tokio::sync::watch;

use crate::{BusError, Credentials, Topic, echo::Echoes};

/// Long enough for a synced write on a busy disk, and short enough that a sender soon hears of an outage.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// Between two tries to reach NATS. Live positions stand still meanwhile, so it is short.
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_millis(500);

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
    /// Changes when the connection breaks, and when it is back.
    pub(crate) link: watch::Receiver<()>,
    pub(crate) echoes: Arc<OnceLock<Echoes>>,
}

impl Bus {
    /// The oldest series of nats-server that its makers support. Older ones can lose acknowledged messages.
    pub const OLDEST_SERVER: &str = "2.14";

    /// Whether a version of nats-server, such as `2.15.1`, is [`Bus::OLDEST_SERVER`] or later.
    pub fn accepts_server(version: &str) -> bool {
        fn numbers(version: &str) -> impl Iterator<Item = u32> {
            version.split('.').map_while(|number| number.parse().ok())
        }
        numbers(version).ge(numbers(Self::OLDEST_SERVER))
    }

    /// Connects, and creates the streams that are missing. Only [`BusError::Misconfigured`] is final.
    pub async fn connect(config: BusConfig) -> Result<Self, BusError> {
        // The URL may hold a password, so no error repeats it.
        let servers: Vec<ServerAddr> = (config.url.split(',').map(|url| url.trim().parse()).collect::<Result<_, _>>())
            .map_err(|error| BusError::Misconfigured(format!("the NATS URL is not valid: {error}")))?;
        let (linked, link) = watch::channel(());
        let client = (config.credentials.options(&servers).await?)
            .name("spoor")
            .connection_timeout(REQUEST_TIMEOUT)
            .request_timeout(Some(REQUEST_TIMEOUT))
            .ping_interval(Duration::from_secs(5))
            .reconnect_delay_callback(|attempts| pause_after(attempts, LONGEST_PAUSE))
            .event_callback(move |event| {
                if matches!(event, async_nats::Event::Connected | async_nats::Event::Disconnected) {
                    linked.send_replace(());
                }
                async move { log(&event) }
            })
            .connect(servers)
            .await
            .map_err(|error| match error.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    BusError::Misconfigured(format!("NATS refused the credentials: {error}"))
                }
                _ => BusError::unavailable(error),
            })?;

        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        let bus = Self { client, jetstream, config: Arc::new(config), link, echoes: Arc::default() };
        bus.check_version().map_err(BusError::Misconfigured)?;
        // In order, so that services that start together with different counts meet at partition 0.
        for partition in bus.partitions() {
            bus.stream_state(Topic::Events(partition)).await?;
            bus.check_durable(partition).await?;
        }
        Ok(bus)
    }

    pub fn partition_count(&self) -> u16 {
        self.config.partitions
    }

    pub fn partitions(&self) -> impl Iterator<Item = Partition> + Clone + use<> {
        Partition::all(self.config.partitions)
    }

    pub fn partition_of(&self, instance: &str) -> Partition {
        Partition::of(instance, self.config.partitions)
    }

    /// Waits until what has been published has left this process.
    pub async fn flush(&self) -> Result<(), BusError> {
        Ok(self.client.flush().await?)
    }

    /// Fails at once while the connection is down, or has come back to a server that is too old. That is an outage and
    /// not final, because upgrading the server ends it.
    pub fn check_connected(&self) -> Result<(), BusError> {
        match self.client.connection_state() {
            State::Connected => self.check_version().map_err(BusError::Unavailable),
            _ => Err(BusError::unavailable("the connection is down")),
        }
    }

    /// Whether it is connected to a single server that holds the streams itself. See [`crate::cues`].
    pub(crate) fn is_lossless(&self) -> bool {
        let server = self.client.server_info();
        self.client.connection_state() == State::Connected && server.jetstream && server.cluster.is_none()
    }

    /// How often it has connected. What was on its way when this changed may be lost.
    pub(crate) fn connections(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    pub(crate) fn check_version(&self) -> Result<(), String> {
        let version = self.client.server_info().version;
        if Self::accepts_server(&version) {
            return Ok(());
        }
        Err(format!(
            "nats-server {version} is too old, and can lose acknowledged events: upgrade it to {} or later",
            Self::OLDEST_SERVER
        ))
    }
}

fn log(event: &async_nats::Event) {
    match event {
        async_nats::Event::Connected => tracing::info!("connected to NATS"),
        async_nats::Event::Disconnected => tracing::warn!("lost the connection to NATS; reconnecting"),
        async_nats::Event::ServerError(error) => tracing::warn!(%error, "NATS reported an error"),
        other => tracing::debug!(event = %other, "NATS connection event"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        for version in ["2.14.0", "2.15.1", "2.16.0-RC.1", "2.100.0", "3.0.0"] {
            assert!(Bus::accepts_server(version), "{version}");
        }
        for version in ["2.9.10", "2.10.27", "2.12.15", "1.20.0", "2", ""] {
            assert!(!Bus::accepts_server(version), "{version}");
        }
    }
}
