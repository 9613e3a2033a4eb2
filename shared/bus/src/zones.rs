//! How zones get from query to the alerts service. They hold names and secrets, and nothing can rinse the bucket, so
//! that says only which partitions have any. The service asks query for them.

use std::{collections::BTreeMap, net::IpAddr, time::Duration};

use futures_util::{StreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use spoor_model::Partition;

use crate::{Board, Bus, BusError, Key, Revised, Topic, requests::Questions, subjects};

/// Query may first have to read the store.
const PATIENCE: Duration = Duration::from_secs(6);

/// Longer than a webhook gets for its answer.
const TRIAL_PATIENCE: Duration = Duration::from_secs(12);

/// The answer is from memory, and a change of a zone waits for it.
const ADDRESS_PATIENCE: Duration = Duration::from_secs(2);

/// What the bucket says of the zones. A deployment that never had one has no such entry.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ZonesHead {
    /// Differs after a restore, which may take `number` back.
    pub life: String,
    /// The latest entry of their log.
    pub number: u64,
    /// The partitions that have any.
    pub watched: BTreeMap<Partition, Watched>,
}

/// A partition that has zones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watched {
    /// Changes when they do.
    pub digest: u64,
    /// Its stream's epoch and last message when it got the first of them. What is purged up to there is no loss.
    pub epoch: u64,
    pub after: u64,
}

/// Which zones does this partition have?
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ZonesQuestion {
    pub partition: Partition,
    /// Their log has at least this many entries, unless it has been restored.
    pub number: u64,
}

impl Bus {
    pub async fn zones_head(&self) -> Result<Revised<ZonesHead>, BusError> {
        (self as &dyn Board).read(Key::Zones).await
    }

    /// Makes this the head, if that is still as it was `read`. `digests` has the partitions with zones. Once it returns,
    /// the news is ahead of any event that is accepted later.
    pub async fn post_zones(
        &self,
        read: &Revised<ZonesHead>,
        life: String,
        number: u64,
        digests: BTreeMap<Partition, u64>,
    ) -> Result<(), BusError> {
        let before = |partition| read.value.as_ref().and_then(|head| head.watched.get(&partition)).copied();
        let mut head = ZonesHead { life, number, watched: BTreeMap::new() };
        for (partition, digest) in digests {
            let watched = match before(partition) {
                Some(watched) => Watched { digest, ..watched },
                None => {
                    let stream = self.stream_state(Topic::Events(partition)).await?;
                    Watched { digest, epoch: stream.epoch, after: stream.last }
                }
            };
            head.watched.insert(partition, watched);
        }
        // A log with entries and no zone is told too, or a service that outlived its NATS would keep the last zone.
        if read.value.as_ref().map_or(number == 0 && head.watched.is_empty(), |posted| *posted == head) {
            return Ok(());
        }
        (self as &dyn Board).write(Key::Zones, read.revision, &head).await?;
        for partition in self.partitions().filter(|it| before(*it) != head.watched.get(it).copied()) {
            self.client.publish(subjects::zones_changed(partition), "".into()).await?;
        }
        self.flush().await
    }

    /// An item for each time that the head has been written with other zones for a partition. On one connection, it comes
    /// before the events that were accepted after that.
    pub async fn zone_news(&self, partition: Partition) -> Result<BoxStream<'static, ()>, BusError> {
        Ok(self.client.subscribe(subjects::zones_changed(partition)).await?.map(drop).boxed())
    }

    /// Asks one replica of query.
    pub async fn ask_zones<Z: DeserializeOwned>(&self, question: ZonesQuestion) -> Result<Vec<Z>, BusError> {
        self.ask_query(subjects::ZONES, &question, PATIENCE).await
    }

    /// This process's share of those questions.
    pub async fn zones_questions(&self) -> Result<Questions<ZonesQuestion>, BusError> {
        self.shared_questions(subjects::ZONES, subjects::QUERY_GROUP).await
    }

    /// Whether one replica of alerts would let a webhook be at this address. `None` if none answers.
    pub async fn ask_address(&self, address: IpAddr) -> Option<bool> {
        self.ask_json(subjects::ADDRESSES, &address, ADDRESS_PATIENCE).await.ok().flatten()
    }

    /// This process's share of those addresses.
    pub async fn address_questions(&self) -> Result<Questions<IpAddr>, BusError> {
        self.shared_questions(subjects::ADDRESSES, subjects::ALERTS_GROUP).await
    }

    /// Has one replica of alerts send a trial message for a zone. `None` if none answers.
    pub async fn ask_trial<Z: Serialize, A: DeserializeOwned>(&self, zone: &Z) -> Result<Option<A>, BusError> {
        self.ask_json(subjects::TRIALS, zone, TRIAL_PATIENCE).await
    }

    /// This process's share of those zones.
    pub async fn trials<Z: DeserializeOwned>(&self) -> Result<Questions<Z>, BusError> {
        self.shared_questions(subjects::TRIALS, subjects::ALERTS_GROUP).await
    }
}
