//! The alerts that wait for their webhooks, and every decision about them. It has no I/O, and is told the time, in
//! milliseconds of a clock that starts at 0 and never goes back.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    mem,
};

use serde_json::Value;
use spoor_zones::{Alert, AlertId, Webhook, ZoneName};

use super::{
    answer::Outcome,
    lane::{Lane, Waiting, WebhookId},
    message::{self, Setting},
};

pub const MAX_AGE_MS: i64 = 3_600_000;
pub const MAX_WAITING: usize = 10_000;
/// Webhooks that have failed get only half of these, so that they leave room for the sound ones.
pub const MAX_REQUESTS: usize = 256;
/// How often the age of what waits is looked at, and what is held is asked about again.
const TICK_MS: i64 = 1000;
/// How long dropped alerts are told of, as other losses are in the status, and for how many zones.
pub const LOSS_LASTS_MS: i64 = 15 * 60_000;
const MAX_LOSSES: usize = 10_000;

/// What is to become of an alert now.
pub enum Route {
    To(Webhook),
    /// It cannot be known yet.
    Hold,
    /// No webhook is to get it, which is no loss.
    Drop,
}

/// How an alert left the outbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Delivered,
    Withdrawn,
    TooOld,
    NoRoom,
    GivenUp,
}

#[derive(Debug)]
pub struct Request {
    pub id: WebhookId,
    pub webhook: Webhook,
    pub body: Value,
}

/// The alerts of one zone that were dropped lately.
pub struct Loss {
    /// Whose they were, if that was known.
    pub webhook: Option<WebhookId>,
    pub count: u64,
    pub latest_ms: i64,
}

type Router<'a> = &'a dyn Fn(&Alert) -> Route;

#[derive(Default)]
pub struct Outbox {
    pub lanes: BTreeMap<WebhookId, Lane>,
    pub given_up: HashSet<WebhookId>,
    pub losses: HashMap<ZoneName, Loss>,
    /// What has left, for the driver to take.
    pub settled: Vec<(Alert, Fate)>,
    held: Vec<Waiting>,
    ids: HashSet<AlertId>,
    /// Until when a whole host wants no request.
    limited_origins: HashMap<String, i64>,
    tick_ms: i64,
}

impl Outbox {
    pub fn waiting(&self) -> usize {
        self.ids.len()
    }

    /// Takes an alert, unless it has it already. Room is made at the cost of whoever has most.
    pub fn add(&mut self, alert: Alert, route: Router<'_>, now_ms: i64) {
        if self.ids.insert(alert.id) {
            self.place(route(&alert), Waiting { alert, since_ms: now_ms }, now_ms);
        }
        if self.ids.len() > MAX_WAITING {
            let longest = self.lanes.iter_mut().max_by_key(|(_, lane)| lane.queue.len());
            let (id, oldest) = match longest.filter(|(_, lane)| lane.queue.len() > self.held.len()) {
                Some((id, lane)) => (Some(*id), lane.queue.pop_front()),
                None => (None, (!self.held.is_empty()).then(|| self.held.remove(0))),
            };
            self.settle(oldest, Fate::NoRoom, id, now_ms);
        }
    }

    /// Asks again about all that wait.
    pub fn reconsider(&mut self, route: Router<'_>, now_ms: i64) {
        let mut all = mem::take(&mut self.held);
        all.extend(self.lanes.values_mut().flat_map(|lane| mem::take(&mut lane.queue)));
        all.into_iter().for_each(|waiting| self.place(route(&waiting.alert), waiting, now_ms));
    }

    /// The requests that are to be made now. Each must be [answered](Self::answered).
    pub fn poll(&mut self, route: Router<'_>, setting: Setting<'_>, now_ms: i64) -> Vec<Request> {
        if now_ms >= self.tick_ms {
            self.tick(route, now_ms);
        }
        let mut requests = Vec::new();
        for id in Vec::from_iter(self.ready().filter(|(_, due_ms)| *due_ms <= now_ms).map(|(id, _)| id)) {
            requests.extend(self.request(id, route, setting, now_ms));
        }
        requests
    }

    /// When to poll again, if nothing else happens.
    pub fn wake_ms(&self) -> Option<i64> {
        let tick_ms = (self.waiting() > 0).then_some(self.tick_ms);
        self.ready().map(|(_, due_ms)| due_ms).chain(tick_ms).min()
    }

    pub fn answered(&mut self, id: WebhookId, outcome: Outcome, now_ms: i64) {
        let Some(lane) = self.lanes.get_mut(&id) else { return };
        lane.answered(outcome, now_ms);
        if let Outcome::Answered(answer) = outcome
            && answer.is_global
        {
            let limited_ms = self.limited_origins.entry(lane.origin.clone()).or_default();
            *limited_ms = (now_ms + answer.wait_ms).max(*limited_ms);
        }
        let sent = mem::take(&mut lane.sent);
        if outcome.is_delivered() {
            self.settle(sent, Fate::Delivered, Some(id), now_ms);
        } else if outcome.blames_the_message() {
            // So one that is never taken does not hold up the rest.
            lane.queue.extend(sent);
        } else {
            sent.into_iter().rev().for_each(|waiting| lane.queue.push_front(waiting));
        }
        if outcome.is_gone() || self.given_up.contains(&id) {
            self.give_up(id, now_ms);
        }
    }

    pub fn give_up(&mut self, id: WebhookId, now_ms: i64) {
        self.given_up.insert(id);
        let queue = self.lanes.get_mut(&id).map(|lane| mem::take(&mut lane.queue));
        self.settle(queue.unwrap_or_default(), Fate::GivenUp, Some(id), now_ms);
    }

    /// A trial has got through, so whoever sent it knows of the trouble and has mended it.
    pub fn revive(&mut self, id: WebhookId) {
        self.given_up.remove(&id);
        self.losses.retain(|_, loss| loss.webhook != Some(id));
        if let Some(lane) = self.lanes.get_mut(&id) {
            lane.forgive();
        }
    }

    /// The lanes that have a request to make and room for it, with its time, earliest first.
    fn ready(&self) -> impl Iterator<Item = (WebhookId, i64)> {
        let busy = self.lanes.values().filter(|lane| !lane.sent.is_empty());
        let (all, failed) = busy.fold((0, 0), |(all, failed), lane| (all + 1, failed + usize::from(lane.has_failed())));
        let due = |(id, lane): (&WebhookId, &Lane)| {
            let due_ms = lane.due_ms()?.max(self.limited_origins.get(&lane.origin).copied().unwrap_or(0));
            Some((due_ms, lane.has_failed(), *id))
        };
        let mut ready = Vec::from_iter(self.lanes.iter().filter_map(due));
        ready.sort_unstable();
        let mut room_for_failed = (MAX_REQUESTS / 2).saturating_sub(failed);
        ready.retain(|(_, has_failed, _)| {
            let has_room = !has_failed || room_for_failed > 0;
            room_for_failed = room_for_failed.saturating_sub(usize::from(*has_failed));
            has_room
        });
        ready.into_iter().take(MAX_REQUESTS - all).map(|(due_ms, _, id)| (id, due_ms))
    }

    /// Each alert is asked about once more, since its player may have been hidden while it waited.
    fn request(&mut self, id: WebhookId, route: Router<'_>, setting: Setting<'_>, now_ms: i64) -> Option<Request> {
        let (webhook, mut taken) = (self.lanes.get(&id)?.webhook.clone(), Vec::new());
        while taken.len() < message::capacity(webhook.format())
            && let Some(waiting) = self.lanes.get_mut(&id)?.queue.pop_front()
        {
            match route(&waiting.alert) {
                Route::To(to) if to == webhook => taken.push(waiting),
                elsewhere => self.place(elsewhere, waiting, now_ms),
            }
        }
        if taken.is_empty() {
            return None;
        }
        let (body, count) =
            message::compose(webhook.format(), &Vec::from_iter(taken.iter().map(|it| &it.alert)), setting);
        let lane = self.lanes.get_mut(&id)?;
        taken.drain(count..).rev().for_each(|waiting| lane.queue.push_front(waiting));
        lane.pause(!lane.queue.is_empty(), now_ms);
        lane.sent = taken;
        Some(Request { id, webhook, body })
    }

    fn tick(&mut self, route: Router<'_>, now_ms: i64) {
        self.tick_ms = now_ms + TICK_MS;
        let is_old = |waiting: &Waiting| now_ms - waiting.since_ms >= MAX_AGE_MS;
        for waiting in mem::take(&mut self.held) {
            match is_old(&waiting) {
                true => self.settle([waiting], Fate::TooOld, None, now_ms),
                false => self.place(route(&waiting.alert), waiting, now_ms),
            }
        }
        let mut expired = Vec::new();
        for (id, lane) in self.lanes.iter_mut().filter(|(_, lane)| lane.queue.iter().any(is_old)) {
            let (old, young) = mem::take(&mut lane.queue).into_iter().partition(is_old);
            lane.queue = young;
            expired.push((*id, old));
        }
        expired.into_iter().for_each(|(id, old)| self.settle(old, Fate::TooOld, Some(id), now_ms));
        self.lanes.retain(|_, lane| !lane.is_spent(now_ms));
        self.limited_origins.retain(|_, limited_ms| *limited_ms > now_ms);
        self.losses.retain(|_, loss| now_ms - loss.latest_ms < LOSS_LASTS_MS);
    }

    fn place(&mut self, route: Route, waiting: Waiting, now_ms: i64) {
        match route {
            Route::Hold => self.held.push(waiting),
            Route::Drop => self.settle([waiting], Fate::Withdrawn, None, now_ms),
            Route::To(webhook) => match WebhookId::of(&webhook) {
                id if self.given_up.contains(&id) => self.settle([waiting], Fate::GivenUp, Some(id), now_ms),
                id => self.lanes.entry(id).or_insert_with(|| Lane::new(webhook)).queue.push_back(waiting),
            },
        }
    }

    fn settle(&mut self, all: impl IntoIterator<Item = Waiting>, fate: Fate, webhook: Option<WebhookId>, now_ms: i64) {
        for Waiting { alert, .. } in all {
            let has_room = self.losses.len() < MAX_LOSSES || self.losses.contains_key(&alert.zone);
            if !matches!(fate, Fate::Delivered | Fate::Withdrawn) && has_room {
                let count = self.losses.get(&alert.zone).map_or(0, |loss| loss.count) + 1;
                self.losses.insert(alert.zone.clone(), Loss { webhook, count, latest_ms: now_ms });
            }
            self.ids.remove(&alert.id);
            self.settled.push((alert, fate));
        }
    }
}
