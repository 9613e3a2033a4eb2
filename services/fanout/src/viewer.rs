//! One viewer's socket: paces its frames, answers its messages, and notices when it is gone.

use std::{future::pending, pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::FutureExt;
use serde::Serialize;
use spoor_api::live::{
    self, Filter, Format, Frame, Request,
    compact::{self, Answer},
};
use spoor_runtime::{AuditLog, Ended, Grant, Problem, Reach, Visit, now_ms};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_tungstenite::tungstenite::{
    Error, Message,
    protocol::{
        CloseFrame,
        frame::coding::{CloseCode, Data},
    },
};

use crate::{
    frame::{Form, Part},
    groups::Interest,
    hub::Subscription,
    meters::Disconnect,
    service::Service,
    socket::Socket,
    stage::Stage,
};

/// How long a viewer has to take its close frame and answer it.
const CLOSE_WAIT: Duration = Duration::from_secs(1);
/// The least time between an anonymous viewer's subscriptions, each of which costs a snapshot.
const ANONYMOUS_PACE: Duration = Duration::from_millis(250);
/// What fits in a close frame beside its code.
const MAX_CLOSE_REASON_BYTES: usize = 123;

const POSITIONS: usize = 0;
const ROSTER: usize = 1;

pub struct Viewer<'a> {
    service: &'a Service,
    stage: &'a Stage,
    socket: Socket,
    /// Every subscription is made with this.
    reach: Reach,
    format: Format,
    /// At [`POSITIONS`] and [`ROSTER`]. In JSON there is always the first, and never the second.
    subscriptions: [Option<Subscription>; 2],
    /// Under its present filter.
    has_seen_anyone: bool,
    /// No frame goes out before this.
    next_frame: Instant,
    /// No subscription is taken before this.
    next_subscription: Instant,
    /// The last sign of life.
    alive: Instant,
}

impl<'a> Viewer<'a> {
    pub fn new(service: &'a Service, stage: &'a Stage, socket: Socket, reach: Reach, format: Format) -> Self {
        service.meters.viewers.increment(1);
        Self {
            service,
            stage,
            socket,
            reach,
            format,
            subscriptions: [None, None],
            has_seen_anyone: false,
            next_frame: Instant::now(),
            next_subscription: Instant::now(),
            alive: Instant::now(),
        }
    }

    /// Serves the viewer until it goes, or its token ends.
    pub async fn serve(mut self, filter: Filter, grant: &Grant, audit: &AuditLog) {
        if self.format == Format::Json {
            self.subscribe(Form::Json, Some(filter));
        }
        let service = self.service;
        let reason = tokio::select! {
            biased;
            () = service.shutdown.cancelled() => Disconnect::Shutdown,
            ended = grant.ended() => if ended == Ended::Expired { Disconnect::Expired } else { Disconnect::Revoked },
            Err(reason) = self.converse(grant, audit) => reason,
        };
        service.meters.disconnected(reason);
        match reason {
            Disconnect::Shutdown => self.close(CloseCode::Away, "the server is stopping").await,
            Disconnect::Expired => self.close(CloseCode::Policy, Ended::Expired.reason()).await,
            Disconnect::Revoked => self.close(CloseCode::Policy, Ended::Revoked.reason()).await,
            Disconnect::Silent => self.close(CloseCode::Policy, "no answer to pings").await,
            // This sends the answer to its close frame.
            Disconnect::Closed => _ = timeout(CLOSE_WAIT, self.socket.flush()).await,
            Disconnect::Broken | Disconnect::Stalled => {}
        }
    }

    /// Goes on until there is a reason to disconnect.
    async fn converse(&mut self, grant: &Grant, audit: &AuditLog) -> Result<(), Disconnect> {
        let config = &self.service.config;
        // Viewers that came together, as after a restart, would otherwise be pinged together for good and delay frames.
        let mut ping = pin!(sleep(config.ping_interval.mul_f64(rand::random())));
        // Even a viewer that speaks first gets the snapshot first.
        self.send_news().await?;
        loop {
            let news = async {
                let [positions, roster] = self.subscriptions.each_mut().map(behind);
                tokio::select! {
                    () = positions => {}
                    () = roster => {}
                }
                pace(self.next_frame).await;
            };
            tokio::select! {
                message = self.socket.receive() => self.receive(message, grant, audit).await?,
                () = news => self.send_news().await?,
                () = &mut ping => {
                    if self.alive.elapsed() >= config.viewer_timeout {
                        return Err(Disconnect::Silent);
                    }
                    let ping_sent = self.socket.send_control(Message::Ping(Bytes::new()));
                    patiently(ping_sent, config.viewer_timeout, &mut self.alive).await?;
                    self.look_again(grant).await;
                    ping.as_mut().reset(Instant::now() + config.ping_interval);
                }
            }
        }
    }

    async fn receive(
        &mut self,
        message: Option<Result<Message, Error>>,
        grant: &Grant,
        audit: &AuditLog,
    ) -> Result<(), Disconnect> {
        self.alive = Instant::now();
        let text = match message {
            Some(Ok(Message::Text(text))) => Ok(text),
            Some(Ok(Message::Binary(_))) => Err("a message must be text, not binary".to_owned()),
            Some(Ok(Message::Ping(_) | Message::Pong(_) | Message::Frame(_))) => return Ok(()),
            Some(Ok(Message::Close(_))) | None => return Err(Disconnect::Closed),
            Some(Err(error)) => {
                self.close(CloseCode::Policy, &error.to_string()).await;
                return Err(Disconnect::Broken);
            }
        };
        // Answers are paced like any frame, which also limits the work that a talkative viewer can cause.
        pace(self.next_frame).await;
        let answer = match self.format {
            Format::Json => match text.and_then(|text| Request::parse(&text)) {
                Ok(Request::Subscribe(filter)) => {
                    self.wait_to_subscribe(grant).await;
                    let visit = visit(grant, &filter);
                    // It is rare and large, and would otherwise be part of every viewer.
                    match Box::pin(audit.recording(&visit, 101, self.service.with_id(filter, grant))).await {
                        Ok(filter) => {
                            self.subscribe(Form::Json, Some(filter));
                            return self.send_news().await;
                        }
                        Err(problem) => json(Frame::Error { message: problem.to_string() }),
                    }
                }
                Ok(Request::Ping) => json(Frame::Pong { now_ms: self.stage.now_ms() }),
                Err(message) => json(Frame::Error { message }),
            },
            Format::Compact => json(match text.and_then(|text| compact::Request::parse(&text)) {
                Ok(compact::Request::Watch { roster, instance, surface }) => {
                    let place = Filter { instance, surface, ..Filter::default() };
                    match Box::pin(self.watch(roster, place, grant, audit)).await {
                        Ok(()) => {
                            let answer = json(Answer::Watching { now_ms: self.stage.now_ms() });
                            self.send(Data::Text, true, answer).await?;
                            return self.send_news().await;
                        }
                        Err(problem) => Answer::Error { message: problem.to_string() },
                    }
                }
                Ok(compact::Request::Ping) => Answer::Pong { now_ms: self.stage.now_ms() },
                Err(message) => Answer::Error { message },
            }),
        };
        self.send(Data::Text, true, answer).await
    }

    async fn wait_to_subscribe(&mut self, grant: &Grant) {
        if grant.is_anonymous() {
            pace(self.next_subscription).await;
            self.next_subscription = Instant::now() + ANONYMOUS_PACE;
        }
    }

    async fn watch(&mut self, roster: bool, place: Filter, grant: &Grant, audit: &AuditLog) -> Result<(), Problem> {
        self.wait_to_subscribe(grant).await;
        let allowed = place.instance.as_ref().map(|instance| self.reach.refuse(instance));
        // The handshake has been recorded as one that watches everything, which covers the roster.
        let place = match allowed {
            Some(allowed) => {
                Some(audit.recording(&visit(grant, &place), 101, async { allowed }).await.map(|()| place)?)
            }
            None => None,
        };
        for (at, form, filter) in
            [(POSITIONS, Form::Positions, place), (ROSTER, Form::Roster, roster.then(Filter::default))]
        {
            if self.filter(at) != filter.as_ref() {
                self.subscribe(form, filter);
            }
        }
        Ok(())
    }

    fn filter(&self, at: usize) -> Option<&Filter> {
        self.subscriptions[at].as_ref().map(|subscription| &subscription.interest().filter)
    }

    /// A filter in JSON may hold the name of a server that had not reported yet.
    async fn look_again(&mut self, grant: &Grant) {
        if self.format == Format::Json
            && !self.has_seen_anyone
            && let Some(filter) = self.filter(POSITIONS).cloned()
            && let Ok(found) = Box::pin(self.service.with_id(filter.clone(), grant)).await
            && found != filter
        {
            self.subscribe(Form::Json, Some(found));
        }
    }

    /// Replaces a subscription, or without a filter ends it.
    fn subscribe(&mut self, form: Form, filter: Option<Filter>) {
        let mut hub = self.stage.hub();
        let new = filter.map(|filter| hub.join(Interest { filter, reach: self.reach.clone(), form }));
        let at = if form == Form::Roster { ROSTER } else { POSITIONS };
        if let Some(old) = std::mem::replace(&mut self.subscriptions[at], new) {
            hub.leave(&old);
        }
        self.has_seen_anyone = false;
    }

    /// Sends a whole frame of each subscription that has one.
    async fn send_news(&mut self) -> Result<(), Disconnect> {
        for at in [POSITIONS, ROSTER] {
            let mut is_first = true;
            while let Some(subscription) = &mut self.subscriptions[at] {
                let (now, now_ms) = (Instant::now().into_std(), self.stage.now_ms());
                let Some(part) = self.stage.hub().next_part(subscription, now, now_ms) else { break };
                let is_last = part.next.is_none();
                match self.format {
                    Format::Json => {
                        self.send(if is_first { Data::Text } else { Data::Continue }, is_last, part).await?
                    }
                    Format::Compact => self.send(Data::Binary, true, part).await?,
                }
                if is_last {
                    break;
                }
                is_first = false;
                // A frame of the whole cluster must not hold up the other viewers' small ones.
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    async fn send(&mut self, kind: Data, is_final: bool, part: Part) -> Result<(), Disconnect> {
        let config = &self.service.config;
        self.service.meters.sent(&part);
        self.has_seen_anyone |= part.positions > 0;
        patiently(self.socket.send(kind, is_final, part.bytes), config.viewer_timeout, &mut self.alive).await?;
        self.next_frame = Instant::now() + config.frame_interval;
        Ok(())
    }

    async fn close(&mut self, code: CloseCode, reason: &str) {
        let reason = reason.chars().filter(char::is_ascii).take(MAX_CLOSE_REASON_BYTES).collect::<String>().into();
        let farewell = async {
            if self.socket.send_control(Message::Close(Some(CloseFrame { code, reason }))).await.is_ok() {
                // Closing with unread input would reset the connection, and could take the close frame with it.
                while let Some(Ok(_)) = self.socket.receive().await {}
            }
        };
        let _ = timeout(CLOSE_WAIT, farewell).await;
    }
}

impl Drop for Viewer<'_> {
    fn drop(&mut self) {
        self.service.meters.viewers.decrement(1);
        if !std::thread::panicking() {
            self.subscriptions.iter().flatten().for_each(|subscription| self.stage.hub().leave(subscription));
        }
    }
}

async fn behind(subscription: &mut Option<Subscription>) {
    match subscription {
        Some(subscription) => subscription.behind().await,
        None => pending().await,
    }
}

/// Waits until the kernel has what is being sent, so that what follows can be made from newer state.
async fn patiently(
    sending: impl Future<Output = Result<(), Error>>,
    patience: Duration,
    alive: &mut Instant,
) -> Result<(), Disconnect> {
    let mut sending = pin!(sending);
    let sent = match sending.as_mut().now_or_never() {
        Some(sent) => sent,
        None => {
            let sent = timeout(patience, sending).await.or(Err(Disconnect::Stalled))?;
            // It made room, so it is reading, even though it has not reached our pings.
            *alive = Instant::now();
            sent
        }
    };
    sent.or(Err(Disconnect::Broken))
}

fn json(answer: impl Serialize) -> Part {
    Part { bytes: serde_json::to_vec(&answer).expect("an answer is plain data").into(), positions: 0, next: None }
}

/// A `subscribe` or a `watch` is recorded like a handshake with the same filter.
fn visit(grant: &Grant, Filter { instance, surface, player, .. }: &Filter) -> Visit {
    let given = [
        ("instance", instance.as_ref().map(ToString::to_string)),
        ("surface", surface.as_ref().map(ToString::to_string)),
        ("player", player.as_ref().map(ToString::to_string)),
    ];
    let given = given.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
    Visit { time_ms: now_ms(), caller: grant.claims().cloned(), method: "GET", route: live::PATH.into(), given }
}

/// Waits until `deadline`, without the cost of a timer if it has passed.
async fn pace(deadline: Instant) {
    if Instant::now() < deadline {
        sleep_until(deadline).await;
    }
}
