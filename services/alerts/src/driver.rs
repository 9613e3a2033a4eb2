//! Drives a partition's [`Watcher`] with the real stream, query and clock.

use std::{fmt::Display, sync::Arc, time::Duration};

use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::BoxStream,
};
use spoor_bus::{BusError, Read, StoredAlerts, StoredAlertsQuestion, Watched, ZonesQuestion};
use spoor_model::Partition;
use spoor_privacy::Directives;
use spoor_runtime::now_ms;
use spoor_zones::{Alert, Zone};
use tokio::{
    task::coop::unconstrained,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    holdings::KnownDirectives,
    meters,
    privacy::Fired,
    service::{RETRY_DELAY, Service},
    watcher::{Outcome, Watcher},
};

/// Changes of zones that come faster than this are fetched together.
const FETCH_EVERY: Duration = Duration::from_millis(100);

/// How long a stopping owner waits for its last checkpoint. Without it, its successor only repeats more.
const LAST_CHECKPOINT: Duration = Duration::from_secs(3);

/// The next question, unless this was the last page or query has failed.
type Page = (Option<StoredAlertsQuestion>, Result<StoredAlerts<Alert>, BusError>);

struct Driver<'a> {
    service: &'a Service,
    partition: Partition,
    directives: KnownDirectives,
    watcher: Watcher,
    /// What the head said of the zones that the watcher has.
    version: Option<(String, u64)>,
    fetched: Instant,
    is_failing: bool,
}

/// Watches the partition until `stop`, or until it has no zone.
pub async fn run(service: &Service, partition: Partition, directives: KnownDirectives, stop: &CancellationToken) {
    let taking_up = Driver::take_up(service, partition, directives);
    let Some((mut driver, news)) = stop.run_until_cancelled(taking_up).await.flatten() else { return };
    tracing::info!(%partition, "watching the partition's zones");
    stop.run_until_cancelled(driver.watch(news)).await;
    if watched(service, partition).is_none() {
        // A later zone of the same name must not send what the last one left.
        service.holdings.release(partition);
    }
    let leaving = async {
        driver.store().await;
        driver.write_checkpoint().await;
    };
    let _ = timeout(LAST_CHECKPOINT, leaving).await;
}

fn watched(service: &Service, partition: Partition) -> Option<Watched> {
    service.head.borrow().watched.get(&partition).copied()
}

impl<'a> Driver<'a> {
    async fn take_up(
        service: &'a Service,
        partition: Partition,
        directives: KnownDirectives,
    ) -> Option<(Self, BoxStream<'static, ()>)> {
        let (bus, began) = (&service.bus, Instant::now());
        let (news, checkpoint) = loop {
            let attempt = async {
                if directives.borrow().is_none() {
                    timeout(RETRY_DELAY, directives.clone().wait_for(Option::is_some).map(drop)).await.ok()?;
                }
                tokio::try_join!(bus.zone_news(partition), bus.alerts_checkpoint(partition)).ok()
            };
            if let Some((news, checkpoint)) = attempt.await {
                break (news, checkpoint.value);
            }
            service.holdings.set_lag(partition, began.elapsed().as_millis() as i64);
            sleep(RETRY_DELAY).await;
        };
        let watcher = Watcher::new(checkpoint.as_ref(), watched(service, partition)?, service.warm_up_ms, now_ms());
        let fetched = began.checked_sub(FETCH_EVERY).unwrap_or(began);
        Some((Self { service, partition, directives, watcher, version: None, fetched, is_failing: false }, news))
    }

    /// Returns once there is no zone. Each word of the reader is also a tick, and it says something every second.
    async fn watch(&mut self, mut news: BoxStream<'static, ()>) -> Option<()> {
        let Service { bus, holdings, head, .. } = self.service;
        let mut head = head.subscribe();
        self.renew_zones(true).await?;
        let progress = &self.watcher.progress;
        let mut stream = bus.read_all(self.partition, progress.next(), progress.judged());
        // Events wait for the first search of the stored alerts, which brings the running cooldowns.
        let (mut search, mut is_partial, mut has_searched) = (None::<BoxFuture<'static, Page>>, false, false);
        loop {
            let reading = self.watcher.can_read() && (has_searched || search.is_none());
            tokio::select! {
                Some(read) = stream.next(), if reading => {
                    // The news of a zone comes before the events that it has to judge, unless the connection was lost.
                    if take_news(&mut news) || matches!(read, Read::Opened { .. }) {
                        self.renew_zones(true).await?;
                    }
                    if matches!(read, Read::Unavailable(_)) {
                        holdings.note_outage();
                    }
                    self.watcher.read(read, now_ms());
                }
                Some(()) = news.next() => {
                    take_news(&mut news);
                    self.renew_zones(true).await?;
                }
                Ok(()) = head.changed() => self.renew_zones(false).await?,
                Some((next, page)) = OptionFuture::from(search.as_mut()) => {
                    is_partial |= !page.as_ref().is_ok_and(|page| !page.partial);
                    let alerts = page.into_iter().flat_map(|page| page.alerts);
                    alerts.for_each(|alert| self.watcher.found(Fired::stored(alert), false));
                    search = next.map(|question| self.ask_stored(question));
                    if search.is_none() {
                        self.watcher.owed.searched(!std::mem::take(&mut is_partial), now_ms());
                        has_searched = true;
                    }
                }
                () = sleep(RETRY_DELAY), if !reading => {}
            }
            self.act().await;
            if search.is_none() && self.watcher.progress.is_open() && self.watcher.owed.is_due(now_ms()) {
                search = Some(self.ask_stored(self.watcher.stored_alerts_question(now_ms())));
            }
        }
    }

    /// Waits until the watcher has the zones that the head stands for. `None` if there are none.
    async fn renew_zones(&mut self, reads_head: bool) -> Option<()> {
        let (Service { bus, holdings, delivery, head, .. }, partition) = (self.service, self.partition);
        let mut is_due = reads_head;
        loop {
            if is_due && let Err(error) = self.service.read_head().await {
                self.wait_after(error).await;
                continue;
            }
            let (version, number) = {
                let head = head.borrow();
                (Some((head.life.clone(), head.watched.get(&partition)?.digest)), head.number)
            };
            if version == self.version {
                return Some(());
            }
            // Until the new ones come, no version is right.
            self.version = None;
            holdings.doubt_zones(partition);
            sleep_until(self.fetched + FETCH_EVERY).await;
            let answer = bus.ask_zones::<Zone>(ZonesQuestion { partition, number }).await;
            self.fetched = Instant::now();
            match answer {
                Ok(zones) => {
                    let zones = Vec::from_iter(zones.into_iter().map(Arc::new));
                    holdings.set_zones(partition, &zones);
                    self.watcher.set_zones(zones);
                    (self.version, self.is_failing) = (version, false);
                    delivery.reconsider();
                    return Some(());
                }
                Err(error) => self.wait_after(error).await,
            }
            is_due = true;
        }
    }

    async fn wait_after(&mut self, error: impl Display) {
        if !std::mem::replace(&mut self.is_failing, true) {
            tracing::warn!(partition = %self.partition, %error, "cannot get the zones yet; events wait in the stream");
        }
        self.show_lag();
        sleep(RETRY_DELAY).await;
    }

    fn ask_stored(&self, question: StoredAlertsQuestion) -> BoxFuture<'static, Page> {
        let bus = self.service.bus.clone();
        Box::pin(async move {
            let page = bus.ask_stored_alerts::<Alert>(&question).await;
            let cursor = page.as_ref().ok().and_then(|page| page.next.clone());
            (cursor.is_some().then_some(StoredAlertsQuestion { cursor, ..question }), page)
        })
    }

    /// Does what the watcher has for it. If it is dropped midway, the watcher still has the rest.
    async fn act(&mut self) {
        while self.watcher.has_candidates() {
            if let Some(question) = self.watcher.play_times_question(now_ms()) {
                let answer = self.service.bus.ask_play_times(&question).await;
                let answer = answer.inspect_err(|error| tracing::warn!(%error, "taking everybody for a newcomer"));
                self.watcher.play_times(question, answer.ok(), now_ms());
            }
            self.watcher.decide(&self.directives());
        }
        let (Service { holdings, delivery, .. }, partition) = (self.service, self.partition);
        let Outcome { alerts, fired, missed, named } = self.watcher.take_outcome();
        named.into_iter().for_each(|(instance, name)| delivery.name(instance, name));
        fired.into_iter().for_each(|trigger| meters::fired(trigger).increment(1));
        alerts.into_iter().filter(|fired| holdings.add(partition, fired)).for_each(|fired| delivery.send(fired.alert));
        if missed > 0 {
            tracing::error!(%partition, missed, "messages were gone before they could be judged against the zones");
            delivery.missed(missed);
        }
        if self.watcher.starts_storing(now_ms()) {
            self.store().await;
        }
        let (changes, waiting) = holdings.changes(partition);
        if self.watcher.progress.is_due(changes, waiting, now_ms()) {
            if !self.watcher.has_checkpoint() && self.watcher.can_read() {
                // Alerts that keep firing must not put it off for ever.
                self.store().await;
            }
            self.write_checkpoint().await;
        }
        self.show_lag();
    }

    async fn store(&mut self) {
        while let Some((parts, count)) = self.watcher.unstored(&self.directives()) {
            if let Err(error) = self.service.bus.publish(self.partition, parts).await {
                return tracing::debug!(%error, "cannot store alerts yet");
            }
            self.watcher.stored(count);
        }
    }

    async fn write_checkpoint(&mut self) {
        let (Service { bus, holdings, .. }, partition) = (self.service, self.partition);
        if self.watcher.has_checkpoint() {
            let (changes, _) = holdings.changes(partition);
            let checkpoint = self.watcher.checkpoint(&holdings.waiting(partition), changes, now_ms());
            if let Err(error) = bus.put_alerts_checkpoint(partition, &checkpoint).await {
                tracing::debug!(%error, "cannot write a checkpoint");
                self.watcher.progress.not_written();
            }
        }
    }

    fn directives(&self) -> Arc<Directives> {
        self.directives.borrow().clone().expect("a partition is taken up only once they are known")
    }

    fn show_lag(&self) {
        self.service.holdings.set_lag(self.partition, self.watcher.progress.lag_ms(now_ms()));
    }
}

/// Whether there was any. The scheduler must not hold an item back for fairness' sake.
fn take_news(news: &mut BoxStream<'static, ()>) -> bool {
    std::iter::from_fn(|| unconstrained(news.next()).now_or_never().flatten()).count() > 0
}
