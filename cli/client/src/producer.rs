//! The client of `POST /v1/events`. It keeps a producer's side of the contract: one numbered request in flight,
//! repeated until Spoor itself has answered it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use reqwest::{Client, StatusCode, Url, header};
use spoor_api::events::{self, Answer, Rejection};
use spoor_runtime::{Retryable, backoff, now_ms};
use tokio::time::Instant;

use crate::{
    batch::Batch,
    server::{Server, describe_failure},
};

pub(crate) const USER_AGENT: &str = concat!("spoor/", env!("CARGO_PKG_VERSION"));
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
enum Failure {
    /// The server is there, but cannot take events at the moment.
    Busy(String),
    /// Nothing listens, or what listens does not take these requests.
    Refused(String),
}

/// Spoor's answer, or `None` if the request is too large.
fn judge(status: StatusCode, body: &[u8]) -> Result<Option<Answer>, Failure> {
    match status.as_u16() {
        // A proxy's own 200 has stored nothing, so only Spoor's answer counts.
        200 | 422 => serde_json::from_slice(body)
            .map(Some)
            .map_err(|_| Failure::Refused(format!("the answer ({status}) is not Spoor's"))),
        413 => Ok(None),
        408 | 429 | 500..600 => Err(Failure::Busy(describe_failure(status, body))),
        _ => Err(Failure::Refused(describe_failure(status, body))),
    }
}

/// A sender of events with an id of its own.
pub struct Producer {
    client: Client,
    server: Server,
    endpoint: Url,
    /// Whether the events that are delivered next may be older than they are dated.
    pub estimated: bool,
    /// Since when the events that are delivered next have waited, if that is known. The status shows it.
    pub waiting_since: Option<Instant>,
    /// The unreadable rows of which the status has yet to be told. They go with the next events.
    pub skipped: usize,
    /// Whether the requests ask for [`Answer::generations`].
    asks_generations: bool,
    id: String,
    /// The events answered so far. A request's sequence number is that of its last event, which leaves a number
    /// free for each part of a batch that has to be split.
    sequence: u64,
    patience: Duration,
    /// Until the server has been reached once, a refusal more likely means a wrong address than an outage.
    reached: bool,
    /// This machine's clock dates the events, so the server is told it, and corrects its skew.
    tells_clock: bool,
}

impl Producer {
    /// A producer whose id has never been used.
    pub fn fresh_id(purpose: &str) -> String {
        format!("{purpose}-{:032x}", rand::random::<u128>())
    }

    /// A producer of live events that fails if its first request is refused, and never gives up after that.
    pub fn new(server: &Server, id: String) -> Result<Self> {
        let (client, endpoint) = (server.client()?, server.endpoint(events::PATH));
        Ok(Self {
            client,
            server: server.clone(),
            endpoint,
            estimated: false,
            waiting_since: None,
            skipped: 0,
            asks_generations: false,
            id,
            sequence: 0,
            patience: Duration::MAX,
            reached: false,
            tells_clock: true,
        })
    }

    /// Adds one of the route's parameters: `instance`, `backfill` or `verbatim`.
    pub fn with_parameter(mut self, name: &str, value: &str) -> Self {
        self.endpoint.query_pairs_mut().append_pair(name, value);
        self
    }

    /// For events that another machine's clock may have dated.
    pub fn relaying(self) -> Self {
        Self { tells_clock: false, ..self }
    }

    /// Gives up on a request that has failed for this long.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Goes on from an earlier run's [`Producer::sequence`], and waits for the server if it is not up yet.
    pub fn resuming(self, sequence: u64) -> Self {
        Self { sequence, reached: true, ..self }
    }

    /// The number of events answered so far.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// Returns once every event of the batch is durable or rejected. If it is cancelled, the same batch may be
    /// delivered again without doubling anything.
    pub async fn deliver(&mut self, batch: &Batch) -> Result<Answer> {
        let mut answer = Answer::default();
        let (mut start, mut size) = (0, batch.len());
        while start < batch.len() {
            let end = batch.len().min(start + size);
            match self.request(Some(self.sequence + end as u64), batch.body(start..end)).await? {
                Some(part) => {
                    self.skipped = 0;
                    answer.accepted += part.accepted;
                    answer.erased += part.erased;
                    answer.more_rejected += part.more_rejected;
                    let in_batch = |it: Rejection| Rejection { index: start.saturating_add(it.index), ..it };
                    answer.rejected.extend(part.rejected.into_iter().map(in_batch));
                    start = end;
                }
                None if end - start > 1 => size = (end - start) / 2,
                None => {
                    answer.rejected.push(Rejection { index: start, reason: "too large for the server".into() });
                    (start, size) = (end, batch.len());
                }
            }
        }
        self.sequence += batch.len() as u64;
        Ok(answer)
    }

    /// Sends a batch that is not empty as one request, for a caller that numbers its requests itself.
    /// Without a number, the events must be harmless to repeat.
    pub async fn deliver_whole(&mut self, sequence: Option<u64>, batch: &Batch) -> Result<Answer> {
        let body = batch.body(0..batch.len());
        let (bytes, url) = (body.len(), self.server.origin());
        let answer = self.request(sequence, body).await?;
        answer.with_context(|| format!("{url} refuses a request of {bytes} bytes; let its proxy pass 8 MiB"))
    }

    /// The generation of the instance that was given as a parameter, if the server tells it.
    pub async fn generation(&mut self) -> Result<Option<String>> {
        self.asks_generations = true;
        let answer = self.request(None, Bytes::new()).await;
        self.asks_generations = false;
        Ok(answer?.and_then(|answer| answer.generations.into_values().next()))
    }

    /// Repeats one request until it is answered. `None` means that it is too large.
    async fn request(&mut self, sequence: Option<u64>, body: Bytes) -> Result<Option<Answer>> {
        let (began, url) = (Instant::now(), self.server.origin());
        let (mut reached, mut reported) = (self.reached, String::new());
        let result = (|| self.attempt(sequence, body.clone()))
            .retry(backoff(LONGEST_PAUSE))
            .when(|(failure, _)| {
                reached |= matches!(failure, Failure::Busy(_));
                reached
            })
            .adjust(|(_, retry_after), pause| {
                let left = self.patience.saturating_sub(began.elapsed());
                pause.filter(|_| !left.is_zero()).map(|pause| pause.max(*retry_after).min(left))
            })
            .notify(|(Failure::Busy(cause) | Failure::Refused(cause), _), _| {
                if std::mem::replace(&mut reported, cause.clone()) != *cause {
                    tracing::warn!(%url, %cause, "the server did not take the events; trying again");
                }
            })
            .await;
        self.reached = reached || result.is_ok();
        result.map_err(|(Failure::Busy(cause) | Failure::Refused(cause), _)| {
            if reached {
                anyhow!("gave up on {url} after {} s: {cause}", began.elapsed().as_secs())
            } else {
                anyhow!("cannot send to {url}: {cause}. Start Spoor with `spoor serve`, or check --url and --token")
            }
        })
    }

    /// One try. A failure comes with the time for which the server asks to be left alone.
    async fn attempt(&self, sequence: Option<u64>, body: Bytes) -> Result<Option<Answer>, (Failure, Duration)> {
        let mut endpoint = self.endpoint.clone();
        if self.estimated {
            endpoint.query_pairs_mut().append_pair("estimated", "true");
        }
        let mut request = (self.server.authorize(self.client.post(endpoint)))
            .timeout(REQUEST_TIMEOUT)
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::CONTENT_TYPE, "application/x-ndjson");
        if let Some(since) = self.waiting_since.filter(|_| !body.is_empty()) {
            request = request.header(events::SPOOL_AGE_HEADER, since.elapsed().as_millis() as u64);
        }
        if self.skipped > 0 && !body.is_empty() {
            request = request.header(events::SKIPPED_HEADER, self.skipped);
        }
        if let Some(sequence) = sequence {
            request = request.header(events::PRODUCER_HEADER, &self.id).header(events::SEQUENCE_HEADER, sequence);
        }
        if self.asks_generations {
            request = request.header(events::GENERATIONS_HEADER, "true");
        }
        if self.tells_clock {
            request = request.header(events::CLOCK_HEADER, now_ms());
        }
        let broken = |error: reqwest::Error| {
            let failure = if error.is_connect() || error.is_builder() { Failure::Refused } else { Failure::Busy };
            (failure(anyhow::Error::new(error).root_cause().to_string()), Duration::ZERO)
        };
        let response = request.body(body).send().await.map_err(broken)?;
        let seconds = response.headers().get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        let retry_after = Duration::from_secs(seconds.unwrap_or(0)).min(LONGEST_RETRY_AFTER);
        judge(response.status(), &response.bytes().await.map_err(broken)?).map_err(|failure| (failure, retry_after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spoors_own_answer_counts_as_success() {
        let answer = Answer { accepted: 2, ..Answer::default() };
        assert_eq!(judge(StatusCode::OK, br#"{"accepted":2,"rejected":[]}"#), Ok(Some(answer)));
        assert!(matches!(judge(StatusCode::OK, b"<h1>Sign in</h1>"), Err(Failure::Refused(_))));
        assert!(matches!(judge(StatusCode::UNPROCESSABLE_ENTITY, b"{}"), Err(Failure::Refused(_))));
    }

    #[test]
    fn a_problem_is_quoted() {
        let verdict = judge(StatusCode::SERVICE_UNAVAILABLE, br#"{"detail":"NATS is down"}"#);
        assert_eq!(verdict, Err(Failure::Busy("503 Service Unavailable: NATS is down".into())));
    }
}
