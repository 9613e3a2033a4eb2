//! A client of Spoor's HTTP API.

use std::fmt;

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{PATIENCE, Sample, Viewer, eventually, ndjson, oracle};

/// Where a running Spoor takes events, shows them live and answers questions.
#[derive(Clone)]
pub struct Api {
    /// The base URL of ingest.
    pub ingest: String,
    /// The base URL of fanout.
    pub fanout: String,
    /// The base URL of query.
    pub query: String,
    /// For requests that the methods here do not cover.
    pub http: Client,
}

/// A session as `/v1/paths` serves it. The fields are the contract's.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub session_id: String,
    pub player_id: String,
    pub instance_id: String,
    pub surface: String,
    pub kind: String,
    pub start_ms: i64,
    pub end_ms: Option<i64>,
    pub end_reason: Option<String>,
    pub legs: Vec<Vec<Point>>,
}

/// `[timeMs, tick, x, y]` on a leg.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Point {
    pub time_ms: i64,
    pub tick: u64,
    pub x: f64,
    pub y: f64,
}

#[derive(Deserialize)]
struct Page {
    sessions: Vec<Session>,
    partial: bool,
    next: Option<String>,
}

/// A whole HTTP response.
pub struct Answer {
    /// The status code.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub body: Vec<u8>,
}

impl Answer {
    /// Sends a request that must get an answer of some kind.
    pub async fn to(request: RequestBuilder) -> Self {
        Self::try_to(request).await.expect("an HTTP answer")
    }

    /// Sends a request to a server that may be gone.
    pub async fn try_to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Self { status, headers, body: response.bytes().await?.into() })
    }

    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON, of an answer that must have this status.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{self:?}");
        serde_json::from_slice(&self.body).expect("a body in JSON")
    }

    /// The text of an answer that must be a problem document with this status.
    #[track_caller]
    pub fn problem(&self, status: u16) -> String {
        let document = self.json(status);
        assert_eq!(self.header("content-type"), Some("application/problem+json"), "{self:?}");
        document.to_string()
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:.600}", self.status, self.text())
    }
}

/// A client for servers on loopback.
#[expect(deprecated, reason = "reqwest demands a provider, but nothing here speaks TLS")]
pub fn http_client() -> Client {
    // This fails only when another test has done it already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Reading the system's certificates takes longer than most tests.
    Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE).build().expect("an HTTP client")
}

impl Api {
    /// A client of services at these base URLs.
    pub fn new(ingest: &str, fanout: &str, query: &str) -> Self {
        Self { ingest: ingest.into(), fanout: fanout.into(), query: query.into(), http: http_client() }
    }

    /// A `POST /v1/events` that still needs its body.
    pub fn events(&self) -> RequestBuilder {
        self.http.post(format!("{}/v1/events", self.ingest))
    }

    /// A `POST /v1/events` of a producer whose retries are safe.
    pub fn marked(&self, producer: &str, sequence: u64, events: &[impl Serialize]) -> RequestBuilder {
        self.events().header("Spoor-Producer", producer).header("Spoor-Sequence", sequence).body(ndjson(events))
    }

    /// Sends events as NDJSON.
    pub async fn post(&self, events: &[impl Serialize]) -> Answer {
        Answer::to(self.events().body(ndjson(events))).await
    }

    /// Sends events that must all be accepted.
    pub async fn send(&self, events: &[impl Serialize]) {
        let answer = self.post(events).await;
        assert_eq!(answer.json(200)["accepted"], events.len(), "{answer:?}");
    }

    /// Does what the contract asks of a producer: repeats a request until it is answered with 200.
    pub async fn deliver(&self, producer: &str, sequence: u64, events: &[impl Serialize]) {
        eventually("ingest to accept a batch", async || {
            match Answer::try_to(self.marked(producer, sequence, events)).await {
                Ok(answer) if answer.status == 200 => Ok(()),
                Ok(answer) if [429, 503].contains(&answer.status) => Err(format!("{answer:?}")),
                Ok(answer) => panic!("a good batch was refused: {answer:?}"),
                Err(error) => Err(error.to_string()),
            }
        })
        .await;
    }

    /// Asks query. `path` may have parameters.
    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.http.get(format!("{}{path}", self.query))).await
    }

    /// Opens the live socket with these parameters.
    pub async fn watch(&self, parameters: &str) -> Viewer {
        Viewer::connect(&format!("{}/v1/live?{parameters}", self.fanout.replacen("http", "ws", 1))).await
    }

    /// Every page of `/v1/paths`, once none of them is partial.
    pub async fn paths(&self, parameters: &str) -> Vec<Session> {
        eventually("a complete answer", async || self.try_paths(parameters).await).await
    }

    /// Every page of `/v1/paths`, unless one of them is partial.
    pub async fn try_paths(&self, parameters: &str) -> Result<Vec<Session>, String> {
        self.paths_after(parameters, None).await
    }

    /// Like [`Api::try_paths`], from a cursor on.
    pub async fn paths_after(&self, parameters: &str, cursor: Option<&str>) -> Result<Vec<Session>, String> {
        let (mut sessions, mut cursor) = (Vec::new(), cursor.map(str::to_owned));
        loop {
            let request = self.http.get(format!("{}/v1/paths?{parameters}", self.query));
            let answer = Answer::try_to(request.query(&[("cursor", cursor)])).await.map_err(|e| e.to_string())?;
            if answer.status == 503 {
                return Err(format!("{answer:?}"));
            }
            assert_eq!(answer.status, 200, "{answer:?}");
            let page: Page = serde_json::from_slice(&answer.body).expect("paths in the contract's shape");
            if page.partial {
                return Err("the answer is partial".into());
            }
            sessions.extend(page.sessions);
            cursor = page.next;
            if cursor.is_none() {
                return Ok(sessions);
            }
        }
    }

    /// Waits until the oracle finds exactly these samples in all that is served.
    pub async fn verify(&self, acknowledged: &[Sample]) -> Vec<Session> {
        self.verify_when(acknowledged, |_| true).await
    }

    /// Like [`Api::verify`], and waits until every session has ended.
    pub async fn verify_ended(&self, acknowledged: &[Sample]) -> Vec<Session> {
        self.verify_when(acknowledged, |sessions| sessions.iter().all(|session| session.end_ms.is_some())).await
    }

    /// Like [`Api::verify`], and waits until the sessions are `ready`.
    pub async fn verify_when(&self, acknowledged: &[Sample], ready: impl Fn(&[Session]) -> bool) -> Vec<Session> {
        eventually("the served paths to match what was acknowledged", async || {
            let sessions = self.try_paths("kind=all").await?;
            oracle::check(acknowledged, &sessions)?;
            if !ready(&sessions) {
                let ends: Vec<_> = sessions.iter().map(|s| (&s.player_id, &s.kind, &s.end_reason)).collect();
                return Err(format!("the paths match, but the sessions are {ends:?}"));
            }
            Ok(sessions)
        })
        .await
    }
}
