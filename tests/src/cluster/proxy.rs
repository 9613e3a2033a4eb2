//! A proxy in front of the test's own S3 server, which fails as networks and stores do.

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::until;

const SERVER_ERROR: &[u8] = b"HTTP/1.1 500 Internal Server Error\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";

/// What becomes of requests.
#[derive(Debug, Clone, Copy)]
pub enum Weather {
    /// They pass.
    Clear,
    /// Their connections are closed before the store sees them.
    Unreachable,
    /// Each waits for a random time of up to this long, so they also overtake each other.
    Slow(Duration),
    /// The store carries out every write and delete, but half of their answers become a 500 or are cut off.
    FailingAfterSuccess,
}

/// A running proxy. Dropping it closes its connections.
pub struct Proxy {
    port: u16,
    state: Shared,
    _listener: JoinSet<()>,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<State>>);

struct State {
    weather: Weather,
    random: StdRng,
    /// The requests that the current weather has hit.
    hits: usize,
}

/// What becomes of one request.
enum Fate {
    Pass,
    Refuse,
    Delay(Duration),
    AnswerWith(&'static [u8]),
}

impl Proxy {
    pub(super) async fn start(store_port: u16, seed: u64) -> Self {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.expect("a loopback port");
        let port = socket.local_addr().expect("a bound socket").port();
        let state = State { weather: Weather::Clear, random: StdRng::seed_from_u64(seed), hits: 0 };
        let (state, mut listener) = (Shared(Arc::new(Mutex::new(state))), JoinSet::new());
        listener.spawn(accept(socket, store_port, state.clone()));
        Self { port, state, _listener: listener }
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Changes what becomes of requests, also on connections that are open.
    pub fn set(&self, weather: Weather) {
        let mut state = self.state.lock();
        (state.weather, state.hits) = (weather, 0);
    }

    /// Waits until the current weather has hit this many requests.
    pub async fn until_hit(&self, requests: usize) {
        until(&format!("{requests} requests to the store to suffer"), async || self.state.lock().hits >= requests)
            .await;
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("a proxy that has not panicked")
    }
}

impl State {
    fn judge(&mut self, request: &[u8]) -> Fate {
        let writes = !request.starts_with(b"GET") && !request.starts_with(b"HEAD");
        let fate = match self.weather {
            Weather::Unreachable => Fate::Refuse,
            Weather::Slow(most) => Fate::Delay(most.mul_f64(self.random.random())),
            Weather::FailingAfterSuccess if writes && self.random.random() => {
                Fate::AnswerWith(if self.random.random() { SERVER_ERROR } else { b"" })
            }
            Weather::FailingAfterSuccess | Weather::Clear => return Fate::Pass,
        };
        self.hits += 1;
        fate
    }
}

async fn accept(socket: TcpListener, store_port: u16, state: Shared) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = socket.accept().await {
        connections.spawn(relay(client, store_port, state.clone()));
        while connections.try_join_next().is_some() {}
    }
}

/// HTTP/1.1 takes turns, so the first bytes after an answer begin a request, and nothing needs parsing.
async fn relay(mut client: TcpStream, store_port: u16, state: Shared) -> io::Result<()> {
    let mut store = TcpStream::connect((Ipv4Addr::LOCALHOST, store_port)).await?;
    client.set_nodelay(true)?;
    store.set_nodelay(true)?;
    let (mut request, mut answer) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let (mut answered, mut false_answer) = (true, None);
    loop {
        tokio::select! {
            length = client.read(&mut request) => {
                let bytes @ [_, ..] = &request[..length?] else { return Ok(()) };
                let fate = if std::mem::take(&mut answered) { state.lock().judge(bytes) } else { Fate::Pass };
                match fate {
                    Fate::Pass => {}
                    Fate::Refuse => return Ok(()),
                    Fate::Delay(time) => tokio::time::sleep(time).await,
                    Fate::AnswerWith(bytes) => false_answer = Some(bytes),
                }
                store.write_all(bytes).await?;
            }
            length = store.read(&mut answer) => {
                let bytes @ [_, ..] = &answer[..length?] else { return Ok(()) };
                if let Some(bytes) = false_answer {
                    return client.write_all(bytes).await;
                }
                answered = true;
                client.write_all(bytes).await?;
            }
        }
    }
}
