//! Follows the bus into the hub, and reports on how that is going.

use std::{
    mem::{replace, take},
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use futures_util::StreamExt;
use spoor_bus::{Bus, Read};
use spoor_model::{Partition, wire::DecodeError};
use spoor_runtime::{Check, now_ms};

use crate::{feed::Feed, service::Service};

/// Reads one partition until the shutdown, or until a batch that only a newer Spoor can read.
pub async fn events(service: Arc<Service>, bus: Bus, partition: Partition, check: Check) {
    let mut feed = Feed::new(partition, bus.partition_count(), &service.config);
    let (mut started, mut in_outage) = (false, false);
    let mut last_read = Instant::now();
    // Whoever is online has been heard of within this time.
    let mut current_ms = now_ms() - service.config.silence.as_millis() as i64;
    let reader = bus.read_live(partition, current_ms);
    let mut reader = std::pin::pin!(reader.take_until(service.shutdown.cancelled()));
    while let Some(read) = reader.next().await {
        let now = Instant::now();
        let caught_up = matches!(read, Read::Idle | Read::Message { batch: Ok(_), caught_up: true, .. });
        match read {
            Read::Unavailable(error) => {
                if !replace(&mut in_outage, true) {
                    tracing::warn!(%partition, %error, "live positions are standing still");
                }
                check.fail(error);
                continue;
            }
            Read::Opened { .. } => {
                if take(&mut in_outage) {
                    feed.note_outage((now - last_read).as_millis() as i64);
                    check.fail("catching up");
                }
            }
            Read::Idle => feed.heard_until(now_ms(), &mut service.hub()),
            Read::Message { batch: Ok(batches), .. } => {
                for batch in batches {
                    let skipped = feed.apply(&batch, now, &mut service.hub());
                    service.meters.skipped(skipped);
                    // That is by ingest's clock, which may be slow.
                    current_ms = current_ms.max(batch.header.accepted_ms).min(now_ms());
                    // The minute that is read again at the start was never on its way to a viewer.
                    if started {
                        service.meters.delivered(&batch, now_ms());
                    }
                }
            }
            Read::Message { batch: Err(error @ DecodeError::Newer { .. }), sequence, .. } => {
                let reason = format!("stopped at batch {sequence} of partition {partition}: {error}");
                tracing::error!("{reason}");
                check.fail(reason);
                service.meters.stopped_partitions.increment(1);
                // The other partitions can still be watched, and this one goes stale.
                return finish_starting(&service, &mut started);
            }
            Read::Message { batch: Err(error), sequence, .. } => {
                tracing::error!(%partition, sequence, %error, "passing over a damaged batch");
                service.meters.damaged_batches.increment(1);
            }
        }
        if caught_up {
            current_ms = now_ms();
        }
        service.read_until(partition, current_ms);
        if caught_up {
            finish_starting(&service, &mut started);
            check.pass();
        }
        service.changed();
        last_read = now;
    }
}

/// Runs until the shutdown. Until the first directives are known, the service is not ready and admits no viewer.
pub async fn directives(service: Arc<Service>, bus: Bus, check: Check) {
    check.fail("waiting for the privacy directives");
    let (mut directives, mut started) = (bus.watch_directives(), false);
    while let Some(Ok(())) = service.shutdown.run_until_cancelled(directives.changed()).await {
        let Some(latest) = directives.borrow_and_update().clone() else { continue };
        service.hub().change(|online, journal| online.obey(latest, journal));
        finish_starting(&service, &mut started);
        check.pass();
    }
}

fn finish_starting(service: &Service, started: &mut bool) {
    if !replace(started, true) {
        // The first viewers must not be told of a backlog that has just been read.
        service.judge_freshness();
        if service.starting.fetch_sub(1, Ordering::AcqRel) == 1 {
            service.present.open();
        }
    }
}
