//! What the alerts service keeps in the bucket, which holds no name, and what it asks query about the past.

use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use spoor_model::{InstanceId, Partition, PlayerId};
use spoor_runtime::now_ms;

use crate::{Board, Bus, BusError, Key, Revised, Seen, Topic, requests::Questions, subjects};

/// A compactor spares a message for the alerts service until it is this old.
const LONGEST_SPARING_MS: i64 = 15 * 60_000;

/// Query may first have to give up on a compactor.
const PATIENCE: Duration = Duration::from_secs(10);

/// An alert waits for a play time, so it gets less.
const PLAY_TIMES_PATIENCE: Duration = Duration::from_secs(5);

/// How far the alerts service has come in a partition.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AlertsCheckpoint {
    /// See [`Seen`].
    pub epoch: u64,
    pub stored_ns: i64,
    /// What the messages up to this one have fired is in the stream.
    pub judged: u64,
    /// The messages from here to `judged` are read again, to learn where everyone is.
    pub resume: u64,
    /// The id and the time of each alert that no webhook has taken yet.
    pub undelivered: Vec<(String, i64)>,
    /// So may be any alert that fired since then.
    pub doubtful_since_ms: Option<i64>,
}

/// Which alerts are stored for these instances, from this time on?
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredAlertsQuestion {
    pub instances: Vec<InstanceId>,
    pub from_ms: i64,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// A page of them, oldest first, with those of hidden players.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredAlerts<A> {
    pub alerts: Vec<A>,
    pub next: Option<String>,
    /// Some may be missing.
    pub partial: bool,
}

/// How long had each of these players played by that time, in milliseconds?
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlayTimesQuestion {
    pub players: Vec<(PlayerId, i64)>,
}

impl Bus {
    pub async fn alerts_checkpoint(&self, partition: Partition) -> Result<Revised<AlertsCheckpoint>, BusError> {
        (self as &dyn Board).read(Key::AlertsCheckpoint(partition)).await
    }

    /// It replaces any other, since each is a safe place to go on from.
    pub async fn put_alerts_checkpoint(
        &self,
        partition: Partition,
        checkpoint: &AlertsCheckpoint,
    ) -> Result<(), BusError> {
        self.check_connected()?;
        let body = serde_json::to_vec(checkpoint).map_err(BusError::unavailable)?;
        self.jetstream.publish(subjects::key(Key::AlertsCheckpoint(partition)), body.into()).await?.await?;
        Ok(())
    }

    /// As much of what is `stored` as may be purged, if that is anything. In doubt it is all, since recording comes first.
    pub async fn unneeded_by_alerts(&self, partition: Partition, stored: Seen) -> Option<Seen> {
        match self.first_needed(partition, stored).await {
            Ok(Some((needed, first))) => (needed > first).then_some(Seen { last: needed - 1, ..stored }),
            _ => Some(stored),
        }
    }

    /// The first of the `stored` messages that is to be spared, and the first that the stream has.
    async fn first_needed(&self, partition: Partition, stored: Seen) -> Result<Option<(u64, u64)>, BusError> {
        if !self.zones_head().await?.value.is_some_and(|head| head.watched.contains_key(&partition)) {
            return Ok(None);
        }
        let checkpoint = self.alerts_checkpoint(partition).await?.value;
        let resume = checkpoint.filter(|it| it.epoch == stored.epoch).map_or(0, |it| it.resume);
        if resume > stored.last {
            return Ok(None);
        }
        let first = self.stream_state(Topic::Events(partition)).await?.first;
        let needed = resume.max(first);
        if needed > stored.last {
            return Ok(None);
        }
        let message = self.stream(Topic::Events(partition)).await?.get_raw_message(needed).await?;
        let age_ms = now_ms() - message.time.unix_timestamp() * 1000;
        Ok((age_ms < LONGEST_SPARING_MS).then_some((needed, first)))
    }

    /// Asks one replica of query.
    pub async fn ask_stored_alerts<A: DeserializeOwned>(
        &self,
        question: &StoredAlertsQuestion,
    ) -> Result<StoredAlerts<A>, BusError> {
        self.ask_query(subjects::STORED_ALERTS, question, PATIENCE).await
    }

    /// This process's share of those questions.
    pub async fn stored_alerts_questions(&self) -> Result<Questions<StoredAlertsQuestion>, BusError> {
        self.shared_questions(subjects::STORED_ALERTS, subjects::QUERY_GROUP).await
    }

    /// Asks one replica of query. The answer is in the question's order.
    pub async fn ask_play_times(&self, question: &PlayTimesQuestion) -> Result<Vec<i64>, BusError> {
        self.ask_query(subjects::PLAY_TIMES, question, PLAY_TIMES_PATIENCE).await
    }

    /// This process's share of those questions.
    pub async fn play_times_questions(&self) -> Result<Questions<PlayTimesQuestion>, BusError> {
        self.shared_questions(subjects::PLAY_TIMES, subjects::QUERY_GROUP).await
    }
}
