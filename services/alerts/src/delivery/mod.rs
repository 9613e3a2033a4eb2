//! Gets alerts to their webhooks, at least once. `outbox` decides, `message` words them and `http` posts them. This
//! file is the driver. A webhook's URL is a secret, so no log, metric or error here has any part of one.

mod address;
mod answer;
mod config;
mod given_up;
mod http;
mod lane;
mod message;
mod meters;
mod outbox;
#[cfg(test)]
mod tests;
mod troubles;

use std::{
    collections::{BTreeMap, HashSet},
    future::pending,
    mem,
    net::IpAddr,
    sync::Arc,
    time::Duration,
};

pub use config::{Config, MapUrl};
use futures_util::{StreamExt, stream::FuturesUnordered};
pub use outbox::Route;
use parking_lot::Mutex;
use spoor_api::zones::Trial;
use spoor_bus::{
    Bus,
    fleet::{News, WebhookTrouble},
};
use spoor_model::{InstanceId, InstanceName};
use spoor_runtime::{Runtime, ServiceKind, now_ms};
use spoor_zones::{Alert, Zone};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};

use self::{
    given_up::GivenUp,
    http::Http,
    lane::WebhookId,
    message::Setting,
    outbox::{LOSS_LASTS_MS, Outbox, Request},
};

/// How long an alert waits for its webhook.
pub const GIVE_UP_AFTER: Duration = Duration::from_millis(outbox::MAX_AGE_MS as u64);
/// Troubles are found among all zones, so their gauge is renewed no more often than this.
const GAUGE_EVERY_MS: i64 = 5000;
/// So many fit one message of a roll call's answer.
const TROUBLES_IN_A_MESSAGE: usize = 500;
/// Past this they are forgotten, until their next heartbeats.
const MAX_NAMES: usize = 10_000;

/// What delivery asks of the service. It answers from memory, and does not call back.
pub trait Source: Send + Sync + 'static {
    /// Asked when an alert is queued, and again just before each attempt.
    fn route(&self, alert: &Alert) -> Route;

    /// It was delivered, or never will be.
    fn settled(&self, alert: &Alert);

    /// How far the slowest of its partitions is behind its stream.
    fn lag_ms(&self) -> i64;

    /// The zones of this replica's partitions, if they are known.
    fn zones(&self) -> Option<Vec<Arc<Zone>>>;
}

#[derive(Clone)]
pub struct Delivery(Arc<Shared>);

struct Shared {
    source: Arc<dyn Source>,
    map_url: MapUrl,
    http: Http,
    given_up: GivenUp,
    /// Nothing that the service calls takes this lock, so it may call while it holds its own.
    outbox: Mutex<Outbox>,
    /// The driver takes these as fast as they come, and the outbox has the bound.
    inputs: mpsc::UnboundedSender<Input>,
    /// How many messages were missed lately, and when the latest was.
    missed: Mutex<(u64, i64)>,
    names: Mutex<BTreeMap<InstanceId, InstanceName>>,
    started: Instant,
}

enum Input {
    Alert(Alert),
    Reconsider,
    /// The webhooks that are given up.
    Listed(HashSet<WebhookId>),
    /// A trial has got through.
    Revived(WebhookId),
}

impl Delivery {
    /// Delivers, and answers roll calls, until the shutdown.
    pub fn start(config: Config, map_url: MapUrl, bus: Bus, source: Arc<dyn Source>, runtime: &Runtime) -> Self {
        meters::register();
        let (inputs, receiver) = mpsc::unbounded_channel();
        let http = Http::new(config.webhook_allow.into_iter().flatten().collect());
        let ((given_up, outbox, missed, names), started) = (Default::default(), Instant::now());
        let shared = Arc::new(Shared { source, map_url, http, given_up, outbox, inputs, missed, names, started });
        let (asked, own, stopping) = (shared.clone(), shared.clone(), runtime.shutdown().clone());
        bus.answer_roll_calls(ServiceKind::Alerts, runtime, move || asked.news());
        runtime.spawn("delivery", async move {
            let adopt = |list: &[u64]| own.tell(Input::Listed(list.iter().copied().map(WebhookId).collect()));
            let working = async { tokio::join!(own.drive(receiver), own.given_up.follow(&bus, adopt)) };
            stopping.run_until_cancelled(working).await;
        });
        Self(shared)
    }

    /// Queues an alert, unless one with its id waits already.
    pub fn send(&self, alert: Alert) {
        self.0.tell(Input::Alert(alert));
    }

    /// Messages call the instance so from now on.
    pub fn name(&self, instance: InstanceId, name: InstanceName) {
        let mut names = self.0.names.lock();
        if names.len() >= MAX_NAMES && !names.contains_key(&instance) {
            names.clear();
        }
        names.insert(instance, name);
    }

    /// Has the [`Source`] asked again about all that wait.
    pub fn reconsider(&self) {
        self.0.tell(Input::Reconsider);
    }

    /// Whether a webhook may be at this address.
    pub fn permits(&self, address: IpAddr) -> bool {
        self.0.http.permits(address)
    }

    /// So many messages left a stream before they were judged.
    pub fn missed(&self, count: u64) {
        meters::count_missed(count);
        let lately = self.0.missed_lately();
        *self.0.missed.lock() = (lately + count, self.0.now_ms());
    }

    /// Sends a trial message once, even to a webhook that is given up. One that fails changes nothing.
    pub async fn trial(&self, zone: &Zone) -> Trial {
        let Some(webhook) = &zone.webhook else {
            return Trial { delivered: false, status: None, detail: "the zone has no webhook".into() };
        };
        let body = self.0.with_setting(|setting| message::trial(webhook.format(), zone, setting, now_ms()));
        let outcome = self.0.http.post(webhook, &body).await;
        meters::count_request(outcome);
        if outcome.is_delivered() {
            self.0.tell(Input::Revived(WebhookId::of(webhook)));
        }
        Trial { delivered: outcome.is_delivered(), status: outcome.status(), detail: format!("the webhook {outcome}") }
    }
}

impl Shared {
    fn now_ms(&self) -> i64 {
        self.started.elapsed().as_millis() as i64
    }

    fn with_setting<T>(&self, work: impl FnOnce(Setting<'_>) -> T) -> T {
        let names = self.names.lock();
        work(Setting { map_url: self.map_url.as_str(), names: &names })
    }

    /// It fails only after the shutdown.
    fn tell(&self, input: Input) {
        let _ = self.inputs.send(input);
    }

    async fn drive(&self, mut inputs: mpsc::UnboundedReceiver<Input>) {
        let (mut requests, mut taken) = (FuturesUnordered::new(), Vec::new());
        let mut gauge_ms = None;
        loop {
            let (due, wake_ms) = self.poll();
            requests.extend(due.into_iter().map(|request| self.post(request)));
            let wake = async {
                match wake_ms.into_iter().chain(gauge_ms).min() {
                    Some(wake_ms) => sleep_until(self.started + Duration::from_millis(wake_ms as u64)).await,
                    None => pending().await,
                }
            };
            let has_news = tokio::select! {
                _ = inputs.recv_many(&mut taken, usize::MAX) => true,
                Some(()) = requests.next() => true,
                () = wake => wake_ms.is_some(),
            };
            taken.drain(..).for_each(|input| self.take(input));
            if gauge_ms.take_if(|gauge_ms| *gauge_ms <= self.now_ms()).is_some() {
                meters::show_troubles(&self.troubles());
            }
            if has_news {
                gauge_ms.get_or_insert(self.now_ms() + GAUGE_EVERY_MS);
            }
        }
    }

    fn poll(&self) -> (Vec<Request>, Option<i64>) {
        let mut outbox = self.outbox.lock();
        let due = self.with_setting(|setting| outbox.poll(&|alert| self.source.route(alert), setting, self.now_ms()));
        for (alert, fate) in mem::take(&mut outbox.settled) {
            meters::count_fate(fate);
            self.source.settled(&alert);
        }
        meters::show_waiting(outbox.waiting());
        (due, outbox.wake_ms())
    }

    fn take(&self, input: Input) {
        let (mut outbox, now_ms) = (self.outbox.lock(), self.now_ms());
        let route = |alert: &Alert| self.source.route(alert);
        match input {
            Input::Alert(alert) => outbox.add(alert, &route, now_ms),
            Input::Reconsider => outbox.reconsider(&route, now_ms),
            Input::Listed(listed) => {
                for id in Vec::from_iter(listed.symmetric_difference(&outbox.given_up).copied()) {
                    match self.given_up.unlisted(id).unwrap_or(listed.contains(&id)) {
                        true => outbox.give_up(id, now_ms),
                        false => outbox.revive(id),
                    }
                }
            }
            Input::Revived(id) => {
                self.given_up.set(id, false);
                outbox.revive(id);
            }
        }
    }

    async fn post(&self, Request { id, webhook, body }: Request) {
        let outcome = self.http.post(&webhook, &body).await;
        meters::count_request(outcome);
        let mut outbox = self.outbox.lock();
        // Only the first of a run of failures is logged.
        let lane = outbox.lanes.get(&id).filter(|lane| !lane.has_failed() || outcome.is_gone());
        if let Some(first) = lane.and_then(|lane| lane.sent.first()).filter(|_| !outcome.is_delivered()) {
            tracing::warn!(zone = first.alert.zone.as_str(), is_given_up = outcome.is_gone(), "a webhook {outcome}");
        }
        if outcome.is_gone() {
            self.given_up.set(id, true);
        }
        // The clock rounds down, and a wait must not end early.
        outbox.answered(id, outcome, self.now_ms() + i64::from(!outcome.is_delivered()));
    }

    fn troubles(&self) -> Vec<WebhookTrouble> {
        let zones = self.source.zones().unwrap_or_default();
        troubles::troubles(&self.outbox.lock(), &zones, self.now_ms())
    }

    fn missed_lately(&self) -> u64 {
        let (count, latest_ms) = *self.missed.lock();
        if self.now_ms() - latest_ms < LOSS_LASTS_MS { count } else { 0 }
    }

    fn news(&self) -> Vec<News> {
        let troubles = self.troubles();
        let of_webhooks =
            troubles.chunks(TROUBLES_IN_A_MESSAGE).map(|some| News { webhooks: some.into(), ..News::default() });
        let own = News { missed: self.missed_lately(), zones_lag_ms: self.source.lag_ms(), ..News::default() };
        of_webhooks.chain([own]).collect()
    }
}
