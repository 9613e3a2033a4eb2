//! What one connection is waiting for from its client, since when, and for how long it may.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit},
    time::Instant,
};

/// How long a server waits for its clients. A WebSocket is bound by its own route instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timeouts {
    /// For a request's head, from its first byte, or from the start of a new connection.
    pub head: Duration,
    /// How far a body may lag behind the least [`Pace`](crate::Pace).
    pub body: Duration,
    /// For a client to take any more of its answer.
    pub answer: Duration,
    /// Between requests. A client's pool must give a connection up first, or a request may cross with the close and
    /// fail. Caddy keeps one for 120 s, which is the longest among the usual proxies and our own clients.
    pub idle: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let [head, body, answer, idle] = [10, 30, 60, 130].map(Duration::from_secs);
        Self { head, body, answer, idle }
    }
}

/// What only the client can end. It is displayed as its `reason` in metrics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Wait {
    Head,
    Body,
    /// For the client to take more of the answer.
    Answer,
    /// For the next request.
    Idle,
}

impl Wait {
    pub fn timeout(self, timeouts: &Timeouts) -> Duration {
        match self {
            Self::Head => timeouts.head,
            Self::Body => timeouts.body,
            Self::Answer => timeouts.answer,
            Self::Idle => timeouts.idle,
        }
    }

    /// How long it may last while a newcomer needs the place. A healthy client sends its head at once, a busy game
    /// posts four times a second, and a slow reader makes room in bursts.
    pub fn grace(self) -> Duration {
        Duration::from_millis(match self {
            Self::Head => 250,
            Self::Body | Self::Idle => 1000,
            Self::Answer => 5000,
        })
    }
}

/// Shared by a connection's socket, bodies and task.
#[derive(Debug)]
pub(super) struct Watch {
    pub state: Mutex<State>,
    /// Asks the task to close the connection if its grace is over.
    pub wanted: Notify,
}

#[derive(Debug)]
pub(super) struct State {
    /// None while the server is at work.
    pub reading: Option<(Wait, Instant)>,
    /// Since when the socket has taken nothing.
    pub blocked: Option<Instant>,
    /// The request's body is given up, so the answer is 408.
    pub is_late: bool,
    /// Held by a WebSocket.
    pub seat: Option<OwnedSemaphorePermit>,
}

impl Watch {
    pub fn new() -> Self {
        let state = State { reading: Some((Wait::Head, Instant::now())), blocked: None, is_late: false, seat: None };
        Self { state: Mutex::new(state), wanted: Notify::new() }
    }

    /// The present wait, and when it will have lasted for what `allowed` gives it.
    pub fn due(&self, allowed: impl FnOnce(Wait) -> Duration) -> Option<(Wait, Instant)> {
        let state = self.state.lock();
        let (wait, since) = state.blocked.map(|since| (Wait::Answer, since)).or(state.reading)?;
        Some((wait, since.checked_add(allowed(wait))?))
    }
}
