//! What one connection is waiting for from its client, since when, and for how long it may.

use std::{net::IpAddr, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit},
    time::Instant,
};

use crate::units;

/// How long a server waits for its clients. A WebSocket is bound by its own route instead.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Connections")]
pub struct Timeouts {
    /// A connection is closed if a request's head takes longer to arrive
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = units::duration)]
    pub head_timeout: Duration,
    /// A request's body gets 408 if it stalls for this long, or falls this far behind 8 KiB/s
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = units::duration)]
    pub body_timeout: Duration,
    /// A connection is closed if its client takes nothing of an answer for this long
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    pub answer_timeout: Duration,
    // A client's pool must give a connection up first, or a request may cross with the close and fail. Caddy keeps one
    // for 120 s, which is the longest among the usual proxies and our own clients.
    /// A connection is closed after this long between requests. Keep it longer than a proxy keeps its idle ones
    #[arg(long, value_name = "DURATION", default_value = "130s", value_parser = units::duration)]
    pub idle_timeout: Duration,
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
            Self::Head => timeouts.head_timeout,
            Self::Body => timeouts.body_timeout,
            Self::Answer => timeouts.answer_timeout,
            Self::Idle => timeouts.idle_timeout,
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
    pub peer: IpAddr,
    pub state: Mutex<State>,
    /// Asks the task to close the connection if its grace is over.
    pub wanted: Notify,
}

#[derive(Debug, Default)]
pub(super) struct State {
    /// None while the server is at work.
    pub reading: Option<(Wait, Instant)>,
    /// Since when the socket has taken nothing.
    pub blocked: Option<Instant>,
    /// The request's body is given up, so the answer is 408.
    pub is_late: bool,
    /// Held by a WebSocket.
    pub seat: Option<OwnedSemaphorePermit>,
    /// Held beside that by an anonymous caller's.
    pub anonymous_seat: Option<OwnedSemaphorePermit>,
    /// Held until the kernel has all of the answer to an anonymous caller.
    pub anonymous_turn: Option<OwnedSemaphorePermit>,
}

impl Watch {
    pub fn new(peer: IpAddr) -> Self {
        let state = State { reading: Some((Wait::Head, Instant::now())), ..State::default() };
        Self { peer, state: Mutex::new(state), wanted: Notify::new() }
    }

    /// The present wait, and when it will have lasted for what `allowed` gives it.
    pub fn due(&self, allowed: impl FnOnce(Wait) -> Duration) -> Option<(Wait, Instant)> {
        let state = self.state.lock();
        let (wait, since) = state.blocked.map(|since| (Wait::Answer, since)).or(state.reading)?;
        Some((wait, since.checked_add(allowed(wait))?))
    }
}
