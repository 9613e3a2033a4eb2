//! Keeps the book in step with the rosters in NATS. A write there is synced, so ordinary news waits for the next round.

use std::{collections::BTreeSet, mem::take, sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt, future::join_all};
use spoor_bus::{Bus, BusError};
use spoor_model::Partition;
use spoor_privacy::Directives;
use spoor_runtime::{Runtime, next_beat, now_ms};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout},
};

use super::{book::Book, gauges::Gauges};

const ROUND: Duration = Duration::from_secs(30);
/// The least time between two writes.
const TICK: Duration = Duration::from_secs(1);
/// How often the gauges are set while there is nothing to share.
const IDLE_TICK: Duration = Duration::from_secs(5);
/// How long the last write may hold up a shutdown.
const LAST_PATIENCE: Duration = Duration::from_secs(1);

pub(super) type Known = watch::Receiver<Option<Arc<Directives>>>;

struct Sharing {
    book: Arc<Book>,
    bus: Bus,
    directives: Known,
}

/// Runs until the shutdown.
pub(super) async fn run(book: Arc<Book>, bus: Bus, directives: Known, runtime: Runtime) {
    let sharing = Sharing { book, bus, directives };
    runtime.shutdown().run_until_cancelled(sharing.keep_up()).await;
    let _ = timeout(LAST_PATIENCE, join_all(sharing.bus.partitions().map(|it| sharing.exchange(it, true)))).await;
}

impl Sharing {
    async fn keep_up(&self) {
        let (mut changes, mut gauges) = (self.bus.roster_changes().await, Gauges::new(self.bus.partition_count()));
        let (mut next_round, mut announced) = (Instant::now(), BTreeSet::new());
        let mut heard = None;
        loop {
            let (began, mut has_written, mut has_failed) = (Instant::now(), false, false);
            let is_round = began >= next_round;
            // A write is announced before it is stored, so it is read a turn later.
            let outdated = take(&mut announced);
            announced.extend(heard.take());
            while let Some(Some(partition)) = changes.next().now_or_never() {
                announced.insert(partition);
            }
            for partition in self.bus.partitions() {
                let is_urgent = take(&mut self.book.page(partition).is_urgent);
                has_written |= is_urgent;
                if (is_round || is_urgent || outdated.contains(&partition))
                    && let Err(error) = self.exchange(partition, is_round || is_urgent).await
                {
                    tracing::debug!(%partition, %error, "cannot share what is known of the senders yet");
                    self.book.page(partition).is_urgent = true;
                    has_failed = true;
                }
                // Nobody can be heard without NATS, and that is no silence of theirs.
                if self.bus.check_connected().is_ok() {
                    gauges.show(partition, &self.book.page(partition).roster, now_ms());
                }
            }
            if is_round {
                next_round = next_beat(ROUND);
            }
            let is_idle = !has_written && !has_failed && announced.is_empty();
            tokio::select! {
                () = sleep_until(if is_idle { next_beat(IDLE_TICK).min(next_round) } else { began + TICK }) => {}
                partition = changes.next(), if is_idle => heard = partition,
                () = self.book.urgent.notified(), if !has_written => {}
            }
        }
    }

    /// Reads a partition's roster, and if it `writes`, adds what only this replica knows.
    async fn exchange(&self, partition: Partition, writes: bool) -> Result<(), BusError> {
        let read = self.bus.roster(partition).await?;
        let stored = read.value.unwrap_or_default();
        let sent = {
            let (mut page, now_ms) = (self.book.page(partition), now_ms());
            page.roster.absorb(&stored);
            self.directives.borrow().iter().for_each(|directives| page.roster.erase(&directives.erasures));
            page.roster.0.retain(|_, pulse| !pulse.is_stranger() || pulse.refused(now_ms).is_some());
            page.roster.trim();
            if !writes {
                return Ok(());
            }
            page.roster.clone()
        };
        let shared = sent.to_share();
        if shared != stored {
            self.bus.put_roster(partition, read.revision, &shared).await?;
        }
        self.book.page(partition).roster.settle(&sent);
        Ok(())
    }
}
