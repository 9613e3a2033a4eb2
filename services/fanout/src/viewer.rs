//! One viewer's socket: paces its frames, answers its messages, and notices when it is gone.

use std::{pin::pin, time::Duration};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use bytes::Bytes;
use futures_util::{FutureExt, SinkExt};
use spoor_api::live::{self, Filter, Frame, Request};
use spoor_runtime::{AuditLog, Ended, Grant, Visit, now_ms};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::{frame::Encoded, groups::Interest, hub::Subscription, meters::Disconnect, service::Service, stage::Stage};

/// How long a viewer has to take its close frame and answer it.
const CLOSE_WAIT: Duration = Duration::from_secs(1);
/// The least time between an anonymous viewer's subscriptions, each of which costs a snapshot.
const ANONYMOUS_PACE: Duration = Duration::from_millis(250);
/// What fits in a close frame beside its code.
const MAX_CLOSE_REASON_BYTES: usize = 123;

pub struct Viewer<'a> {
    service: &'a Service,
    stage: &'a Stage,
    socket: WebSocket,
    subscription: Subscription,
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
    pub fn join(service: &'a Service, stage: &'a Stage, socket: WebSocket, interest: Interest) -> Self {
        service.meters.viewers.increment(1);
        let subscription = stage.hub().join(interest);
        Self {
            service,
            stage,
            socket,
            subscription,
            has_seen_anyone: false,
            next_frame: Instant::now(),
            next_subscription: Instant::now(),
            alive: Instant::now(),
        }
    }

    /// Serves the viewer until it goes, or its token ends.
    pub async fn serve(mut self, grant: &Grant, audit: &AuditLog) {
        let service = self.service;
        let reason = tokio::select! {
            biased;
            () = service.shutdown.cancelled() => Disconnect::Shutdown,
            ended = grant.ended() => if ended == Ended::Expired { Disconnect::Expired } else { Disconnect::Revoked },
            Err(reason) = self.converse(grant, audit) => reason,
        };
        service.meters.disconnected(reason);
        match reason {
            Disconnect::Shutdown => self.close(close_code::AWAY, "the server is stopping").await,
            Disconnect::Expired => self.close(close_code::POLICY, Ended::Expired.reason()).await,
            Disconnect::Revoked => self.close(close_code::POLICY, Ended::Revoked.reason()).await,
            Disconnect::Silent => self.close(close_code::POLICY, "no answer to pings").await,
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
                self.subscription.behind().await;
                pace(self.next_frame).await;
            };
            tokio::select! {
                message = self.socket.recv() => self.receive(message, grant, audit).await?,
                () = news => self.send_news().await?,
                () = &mut ping => {
                    if self.alive.elapsed() >= config.viewer_timeout {
                        return Err(Disconnect::Silent);
                    }
                    self.send(Message::Ping(Bytes::new())).await?;
                    self.look_again(grant).await;
                    ping.as_mut().reset(Instant::now() + config.ping_interval);
                }
            }
        }
    }

    async fn receive(
        &mut self,
        message: Option<Result<Message, axum::Error>>,
        grant: &Grant,
        audit: &AuditLog,
    ) -> Result<(), Disconnect> {
        self.alive = Instant::now();
        let request = match message {
            Some(Ok(Message::Text(text))) => Request::parse(&text).map_err(|error| error.to_string()),
            Some(Ok(Message::Binary(_))) => Err("a message must be text, not binary".to_owned()),
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => return Ok(()),
            Some(Ok(Message::Close(_))) | None => return Err(Disconnect::Closed),
            Some(Err(error)) => {
                self.close(close_code::POLICY, &error.to_string()).await;
                return Err(Disconnect::Broken);
            }
        };
        // Answers are paced like any frame, which also limits the work that a talkative viewer can cause.
        pace(self.next_frame).await;
        if grant.is_anonymous() && matches!(request, Ok(Request::Subscribe(_))) {
            pace(self.next_subscription).await;
            self.next_subscription = Instant::now() + ANONYMOUS_PACE;
        }
        let answer = match request {
            Ok(Request::Subscribe(filter)) => {
                let visit = visit(grant, &filter);
                match audit.recording(&visit, 101, self.service.with_id(filter, grant)).await {
                    Ok(filter) => {
                        self.subscribe(filter);
                        return self.send_news().await;
                    }
                    Err(problem) => Frame::Error { message: problem.to_string() },
                }
            }
            Ok(Request::Ping) => Frame::Pong { now_ms: self.stage.now_ms() },
            Err(message) => Frame::Error { message },
        };
        let text = serde_json::to_string(&answer).expect("a frame is plain data").into();
        self.send_frame(Encoded { text, positions: 0 }).await
    }

    /// The filter may hold the name of a server that had not reported yet.
    async fn look_again(&mut self, grant: &Grant) {
        let filter = self.subscription.interest().filter.clone();
        if !self.has_seen_anyone
            && let Ok(found) = self.service.with_id(filter.clone(), grant).await
            && found != filter
        {
            self.subscribe(found);
        }
    }

    fn subscribe(&mut self, filter: Filter) {
        let interest = Interest { filter, reach: self.subscription.interest().reach.clone() };
        let mut hub = self.stage.hub();
        let old = std::mem::replace(&mut self.subscription, hub.join(interest));
        hub.leave(&old);
        self.has_seen_anyone = false;
    }

    async fn send_news(&mut self) -> Result<(), Disconnect> {
        let (now, now_ms) = (Instant::now().into_std(), self.stage.now_ms());
        let frame = self.stage.hub().next_frame(&mut self.subscription, now, now_ms);
        match frame {
            Some(frame) => self.send_frame(frame).await,
            None => Ok(()),
        }
    }

    async fn send_frame(&mut self, frame: Encoded) -> Result<(), Disconnect> {
        self.service.meters.sent(&frame);
        self.has_seen_anyone |= frame.positions > 0;
        self.send(Message::Text(frame.text)).await?;
        self.next_frame = Instant::now() + self.service.config.frame_interval;
        Ok(())
    }

    /// Returns once the kernel has the whole message, so that the next one can be made from newer state.
    async fn send(&mut self, message: Message) -> Result<(), Disconnect> {
        let mut sending = pin!(self.socket.send(message));
        let sent = match sending.as_mut().now_or_never() {
            Some(sent) => sent,
            None => {
                let sent = timeout(self.service.config.viewer_timeout, sending).await.or(Err(Disconnect::Stalled))?;
                // It made room, so it is reading, even though it has not reached our pings.
                self.alive = Instant::now();
                sent
            }
        };
        sent.or(Err(Disconnect::Broken))
    }

    async fn close(&mut self, code: u16, reason: &str) {
        let reason = reason.chars().filter(char::is_ascii).take(MAX_CLOSE_REASON_BYTES).collect::<String>().into();
        let farewell = async {
            if self.socket.send(Message::Close(Some(CloseFrame { code, reason }))).await.is_ok() {
                // Closing with unread input would reset the connection, and could take the close frame with it.
                while let Some(Ok(_)) = self.socket.recv().await {}
            }
        };
        let _ = timeout(CLOSE_WAIT, farewell).await;
    }
}

impl Drop for Viewer<'_> {
    fn drop(&mut self) {
        self.service.meters.viewers.decrement(1);
        if !std::thread::panicking() {
            self.stage.hub().leave(&self.subscription);
        }
    }
}

/// A `subscribe` is recorded like a handshake with the same filter.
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
