//! Thousands of live sockets, read as cheaply as possible so that the machine is left to the server.

use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt, stream};
use memchr::memmem::Finder;
use spoor_tests::{
    compact::{Record, Records},
    now_ms,
};
use tokio::{
    net::{TcpSocket, TcpStream},
    task::JoinSet,
};
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{Message, protocol::WebSocketConfig},
};

use crate::page::TRAFFIC;

const CONNECTING_AT_ONCE: usize = 64;
const TIME_FIELD: &str = r#""timeMs":"#;
/// Of a Unix millisecond, until the year 2286.
const TIME_DIGITS: usize = 13;

pub type Socket = WebSocketStream<TcpStream>;

/// What one viewer has been sent.
#[derive(Default)]
pub struct Received {
    pub positions: u64,
    /// With the WebSocket's own heads.
    pub bytes: usize,
    /// For each frame, the milliseconds since its oldest position was posted.
    pub delays: Vec<f64>,
    /// When its newest position was posted.
    pub newest_ms: i64,
}

pub struct Audience {
    viewers: Vec<Arc<Mutex<Received>>>,
    _reading: JoinSet<()>,
}

/// A small `window` makes a socket that is not read stall soon.
pub async fn open(fanout: &str, path: &str, window: Option<u32>) -> Socket {
    let address = fanout.trim_start_matches("http://");
    let socket = TcpSocket::new_v4().expect("a socket; is the limit on open files over 11,000?");
    window.into_iter().try_for_each(|bytes| socket.set_recv_buffer_size(bytes)).expect("a smaller buffer");
    let stream = socket.connect(address.parse().expect("an address")).await.expect("a connection");
    let config = WebSocketConfig::default().read_buffer_size(4096);
    client_async_with_config(format!("ws://{address}{path}"), stream, Some(config)).await.expect("a live socket").0
}

/// Opens a program's JSON socket for each filter, and reads its snapshot.
pub async fn connect(fanout: &str, filters: impl Iterator<Item = String>, window: Option<u32>) -> Vec<Socket> {
    let connect = async |filter| {
        let mut socket = open(fanout, &format!("/v1/live?{filter}"), window).await;
        socket.next().await.expect("a snapshot").expect("a socket that stays open");
        socket
    };
    stream::iter(filters).map(connect).buffered(CONNECTING_AT_ONCE).collect().await
}

/// Subscribes as the page does, with each of these games on view, and reads up to the end of the roster.
pub async fn open_maps(fanout: &str, games: impl Iterator<Item = usize>) -> Vec<Socket> {
    let open_map = async |game: usize| {
        let (mut socket, mut watch) = (open(fanout, &TRAFFIC.socket, None).await, TRAFFIC.watch.clone());
        watch["instance"] = game.to_string().into();
        socket.send(Message::text(watch.to_string())).await.expect("a socket that stays open");
        loop {
            if let Message::Binary(bytes) = socket.next().await.expect("a roster").expect("a socket that stays open")
                && let Records { is_roster: true, is_last: true, .. } = Records::of(&bytes)
            {
                return socket;
            }
        }
    };
    stream::iter(games).map(open_map).buffered(CONNECTING_AT_ONCE).collect().await
}

impl Audience {
    pub fn watch(sockets: Vec<Socket>) -> Self {
        let (mut viewers, mut reading) = (Vec::new(), JoinSet::new());
        for socket in sockets {
            viewers.push(Arc::default());
            reading.spawn(read(socket, Arc::clone(&viewers[viewers.len() - 1])));
        }
        Self { viewers, _reading: reading }
    }

    /// How many viewers this holds for, given their numbers.
    pub fn count(&self, holds: impl Fn(usize, &Received) -> bool) -> usize {
        self.viewers.iter().enumerate().filter(|(n, viewer)| holds(*n, &viewer.lock().expect("no panic"))).count()
    }

    /// What all have been sent since the last call.
    pub fn take(&self) -> Received {
        let mut all = Received::default();
        for viewer in &self.viewers {
            let mut viewer = viewer.lock().expect("no panic");
            all.positions += std::mem::take(&mut viewer.positions);
            all.bytes += std::mem::take(&mut viewer.bytes);
            all.delays.append(&mut viewer.delays);
        }
        all
    }
}

async fn read(mut socket: Socket, received: Arc<Mutex<Received>>) {
    let finder = Finder::new(TIME_FIELD);
    while let Some(Ok(message)) = socket.next().await {
        let mut received = received.lock().expect("no panic");
        received.bytes += message.len() + if message.len() < 126 { 2 } else { 4 };
        let mut oldest_ms = i64::MAX;
        let mut note = |time_ms: i64| {
            (oldest_ms, received.newest_ms) = (oldest_ms.min(time_ms), received.newest_ms.max(time_ms));
            received.positions += 1;
        };
        match &message {
            Message::Text(frame) => {
                for field in finder.find_iter(frame.as_bytes()) {
                    note(frame[field + TIME_FIELD.len()..][..TIME_DIGITS].parse().expect("a time"));
                }
            }
            Message::Binary(bytes) => {
                for record in Records::of(bytes) {
                    if let Record::Position(_, spot) = record {
                        note(spot.time_ms);
                    }
                }
            }
            _ => {}
        }
        if oldest_ms < i64::MAX {
            received.delays.push((now_ms() - oldest_ms) as f64);
        }
    }
}
