//! A webhook on loopback that keeps what it is sent, and answers as it is told.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use crate::eventually;

/// It stops listening when it is dropped.
pub struct Webhook {
    /// What to give a zone.
    pub url: String,
    state: Arc<Mutex<State>>,
    server: JoinHandle<()>,
}

/// One request.
#[derive(Debug, Clone)]
pub struct Call {
    /// The path and the query.
    pub target: String,
    /// Null unless it is JSON.
    pub body: Value,
    /// What it was answered, or 0 for nothing.
    pub status: u16,
    /// When it had come whole. That is before its answer.
    pub at: Instant,
}

/// How to answer.
#[derive(Debug, Clone)]
pub struct Reply {
    status: u16,
    headers: String,
    body: String,
}

struct State {
    calls: Vec<Call>,
    once: VecDeque<Reply>,
    standing: Reply,
}

impl Reply {
    /// This status, with an empty object.
    pub fn status(status: u16) -> Self {
        Self { status, headers: String::new(), body: "{}".into() }
    }

    /// No answer, on a connection that stays open.
    pub fn silence() -> Self {
        Self::status(0)
    }

    /// With a further header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// With this body.
    pub fn json(self, body: Value) -> Self {
        Self { body: body.to_string(), ..self }
    }
}

impl Webhook {
    /// The flags that let Spoor reach it.
    pub const ALLOW: [&str; 2] = ["--webhook-allow", "127.0.0.0/8"];
    /// The part of its URL that nothing may show.
    pub const SECRET: &str = "t0ken-of-the-hook";

    /// Starts one that answers 200.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
        let url = format!("http://{}/api/webhooks/1/{}", listener.local_addr().expect("an address"), Self::SECRET);
        let state = State { calls: Vec::new(), once: VecDeque::new(), standing: Reply::status(200) };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let server = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                let (mut socket, state) = (BufReader::new(socket), shared.clone());
                connections.spawn(async move { while serve(&mut socket, &state).await.is_some() {} });
            }
        });
        Self { url, state, server }
    }

    /// Answers so from now on.
    pub fn answer(&self, reply: Reply) {
        lock(&self.state).standing = reply;
    }

    /// Answers one request so, after any others that were given here.
    pub fn answer_once(&self, reply: Reply) {
        lock(&self.state).once.push_back(reply);
    }

    /// The requests so far, oldest first.
    pub fn calls(&self) -> Vec<Call> {
        lock(&self.state).calls.clone()
    }

    /// Waits until the requests are `enough`.
    pub async fn until(&self, what: &str, enough: impl Fn(&[Call]) -> bool) -> Vec<Call> {
        eventually(what, async || {
            let calls = self.calls();
            if enough(&calls) { Ok(calls) } else { Err(format!("the webhook got {calls:?}")) }
        })
        .await
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("a webhook that has not panicked")
}

/// Serves one request. `None` when the connection has ended.
async fn serve(socket: &mut BufReader<TcpStream>, state: &Mutex<State>) -> Option<()> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        socket.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
    }
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    socket.read_exact(&mut body).await.ok()?;
    let (target, body) = (head.split(' ').nth(1)?.to_owned(), serde_json::from_slice(&body).unwrap_or_default());
    let Reply { status, headers, body } = {
        let mut state = lock(state);
        let reply = state.once.pop_front().unwrap_or_else(|| state.standing.clone());
        state.calls.push(Call { target, body, status: reply.status, at: Instant::now() });
        reply
    };
    if status == 0 {
        return Some(());
    }
    let head = format!("HTTP/1.1 {status} Mock\r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
    socket.write_all(format!("{head}\r\n{headers}\r\n{body}").as_bytes()).await.ok()
}
