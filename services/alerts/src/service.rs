//! What the partitions of one replica share. It follows the bucket's word on which of them have zones.

use std::{sync::Arc, time::Duration};

use futures_util::StreamExt;
use spoor_bus::{Bus, BusError, Key, ZonesHead};
use spoor_runtime::{Check, Runtime};
use spoor_zones::{WARM_UP_MS, Zone};
use tokio::{
    sync::{Mutex, watch},
    time::sleep,
};

use crate::{delivery::Delivery, holdings::Holdings};

/// The head is read when it is written, and this often where the news of that can be lost.
const POLL: Duration = Duration::from_secs(5);
pub const RETRY_DELAY: Duration = Duration::from_secs(1);

const CONCURRENT_TRIALS: usize = 8;

pub struct Service {
    pub warm_up_ms: i64,
    pub bus: Bus,
    pub holdings: Arc<Holdings>,
    pub delivery: Delivery,
    pub head: watch::Sender<ZonesHead>,
    /// Held while the head is read, so that an older one never replaces a newer.
    reading: Mutex<()>,
}

impl Service {
    pub fn new(warm_up: Option<Duration>, bus: Bus, holdings: Arc<Holdings>, delivery: Delivery) -> Self {
        let warm_up_ms = warm_up.map_or(WARM_UP_MS, |it| it.as_millis() as i64);
        Self { warm_up_ms, bus, holdings, delivery, head: watch::Sender::default(), reading: Mutex::default() }
    }

    /// While a NATS that has lost its data has no head, what was known holds.
    pub async fn read_head(&self) -> Result<(), BusError> {
        let _turn = self.reading.lock().await;
        if let Some(head) = self.bus.zones_head().await?.value {
            self.head.send_if_modified(|known| std::mem::replace(known, head) != *known);
        }
        Ok(())
    }

    /// Runs until it is dropped.
    pub async fn follow_head(&self) {
        let mut cues = self.bus.key_cues([Key::Zones], POLL).await;
        loop {
            while let Err(error) = self.read_head().await {
                tracing::debug!(%error, "cannot tell which partitions have zones yet");
                sleep(RETRY_DELAY).await;
            }
            cues.next().await;
        }
    }

    /// Runs until the shutdown.
    pub async fn answer_trials(self: Arc<Self>, ready: Check, runtime: Runtime) {
        let (trials, addresses) = match tokio::try_join!(self.bus.trials::<Zone>(), self.bus.address_questions()) {
            Ok(questions) => questions,
            Err(error) => return runtime.fail(error),
        };
        ready.pass();
        let answering = trials.for_each_concurrent(CONCURRENT_TRIALS, |(zone, request)| {
            let delivery = self.delivery.clone();
            async move {
                if let Err(error) = request.answer(&Ok(delivery.trial(&zone).await)).await {
                    tracing::warn!(%error, "cannot tell what came of a trial message");
                }
            }
        });
        let judging = addresses.for_each(|(address, request)| {
            let is_permitted = self.delivery.permits(address);
            // Without an answer the zone is taken, and its address is judged when it is connected to.
            async move { drop(request.answer(&Ok(is_permitted)).await) }
        });
        runtime.shutdown().run_until_cancelled(async { tokio::join!(answering, judging) }).await;
    }
}
