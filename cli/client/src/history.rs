//! The client of the history routes. It waits out a busy server for a moment, and exports take no partial answer.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use backon::{ConstantBuilder, Retryable};
use itertools::Itertools;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, Method, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use spoor_api::{
    coverage::{Coverage, Lack},
    history::{Instance, Instances, MAX_PAGE_INSTANCES},
};

use crate::{
    selection::Selection,
    server::{Server, describe_failure},
};

/// A compactor that is restarting, or catching up with an import, needs a few seconds.
const RETRIES: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_secs(1)).with_max_times(5);

const RECENT: &str = "some recent data could not be reached. \
    Check that the compactors are running and have caught up, and try again";

type Query<'a> = &'a [(&'static str, String)];

/// Takes a page apart into its rows, what it lacks, and its `next`.
type Open<Page, Row> = fn(Page) -> (Vec<Row>, Coverage, Option<String>);

/// A failure that may be over in a moment.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Transient(String);

/// A name as one segment of a route's path.
pub fn segment(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

/// However `.` and `..` are escaped, a URL resolves them. So these names go from the path into parameters.
fn without_dots(path: &str) -> (String, Vec<(&str, String)>) {
    let (mut segments, mut moved) = (Vec::from_iter(path.split('/')), Vec::new());
    for place in 1..segments.len() {
        if let dots @ ("%2E" | "%2E%2E") = segments[place] {
            // The `player` follows `players`.
            moved.push((segments[place - 1].trim_end_matches('s'), dots.replace("%2E", ".")));
            segments[place] = spoor_api::ELSEWHERE;
        }
    }
    (segments.join("/"), moved)
}

/// What a partial answer lacks, and what to do about it. It is safe to print.
pub fn why_partial(coverage: &Coverage) -> String {
    let part = |lack: &Lack| match (&lack.instance_id, lack.partition) {
        (Some(instance), _) => format!("instance {}", instance.as_str().escape_debug()),
        (None, partition) => format!("the instances of partition {}", partition.unwrap_or_default()),
    };
    match coverage.unreadable().map(part).sorted().dedup().join(", ").as_str() {
        "" => RECENT.into(),
        parts => format!(
            "stored history of {parts} cannot be read. `spoor verify` names the damage, and `spoor repair` mends it"
        ),
    }
}

/// Asks a server about the past.
pub struct History {
    client: Client,
    server: Server,
}

impl History {
    /// Does not connect yet.
    pub fn new(server: &Server) -> Result<Self> {
        Ok(Self { client: server.client()?, server: server.clone() })
    }

    /// The same for a command whose user goes by the answer. It notes what the server keeps from them.
    pub async fn for_question(server: &Server) -> Result<Self> {
        crate::limits::note(server).await;
        Self::new(server)
    }

    /// The instances and surfaces that a selection may have sessions on.
    pub async fn instances(&self, selection: &Selection) -> Result<Vec<Instance>> {
        let places = Selection { player: None, ..selection.clone() }.query(&[("limit", &MAX_PAGE_INSTANCES)]);
        let open = |answer: Instances| (answer.instances, answer.coverage, answer.next);
        let mut all = Vec::new();
        let keep = |instance| {
            all.push(instance);
            Ok(())
        };
        self.for_each("/v1/instances", &places, open, keep).await?;
        Ok(all)
    }

    /// Visits the rows of an answer that lacks nothing, with one page in memory at a time.
    pub async fn for_each<Page: DeserializeOwned, Row>(
        &self,
        path: &str,
        query: Query<'_>,
        open: Open<Page, Row>,
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let mut query = query.to_vec();
        loop {
            let (rows, next) = self.complete(path, &query, open).await?;
            rows.into_iter().try_for_each(&mut visit)?;
            let Some(cursor) = next else { return Ok(()) };
            query = at_cursor(&query, cursor);
        }
    }

    /// An answer with the lists of all its pages joined. It is `partial` if any page was.
    pub async fn whole<T: DeserializeOwned>(&self, path: &str, query: Query<'_>) -> Result<T> {
        let mut whole: Map<String, Value> = self.call(Method::GET, path, query, None).await?;
        while let Some(Value::String(cursor)) = whole.remove("next") {
            let page: Map<_, _> = self.call(Method::GET, path, &at_cursor(query, cursor), None).await?;
            for (field, value) in page {
                let may_repeat = field == "lacks";
                match (whole.entry(field).or_insert(Value::Null), value) {
                    (Value::Array(rows), Value::Array(mut more)) => {
                        more.retain(|row| !(may_repeat && rows.contains(row)));
                        rows.append(&mut more);
                    }
                    (Value::Bool(partial), Value::Bool(also)) => *partial |= also,
                    (other, value) => *other = value,
                }
            }
        }
        serde_json::from_value(whole.into()).with_context(|| self.not_spoor())
    }

    /// One page of an answer, which may be partial.
    pub async fn page<T: DeserializeOwned>(&self, path: &str, query: Query<'_>) -> Result<T> {
        self.call(Method::GET, path, query, None).await
    }

    /// One request and its answer. It is repeated while the server is busy, so it must be safe to repeat.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: Query<'_>,
        body: Option<&Value>,
    ) -> Result<T> {
        patiently(|| async { self.read(self.send(method.clone(), path, query, body).await?).await }).await
    }

    /// Deletes what has a route that answers with no body.
    pub async fn delete(&self, path: &str) -> Result<()> {
        patiently(|| async {
            let response = self.send(Method::DELETE, path, &[], None).await?;
            if response.status() != StatusCode::NO_CONTENT {
                self.successful(response).await?;
                bail!(self.not_spoor());
            }
            Ok(())
        })
        .await
    }

    /// An answer that lacks nothing. It waits for recent data, but not for what is damaged.
    async fn complete<Page: DeserializeOwned, Row>(
        &self,
        path: &str,
        query: Query<'_>,
        open: Open<Page, Row>,
    ) -> Result<(Vec<Row>, Option<String>)> {
        patiently(|| async {
            let (rows, coverage, next) = open(self.read(self.send(Method::GET, path, query, None).await?).await?);
            ensure!(coverage.unreadable().next().is_none(), "the answer is partial: {}", why_partial(&coverage));
            ensure!(!coverage.partial, Transient(format!("the answer is partial: {RECENT}")));
            Ok((rows, next))
        })
        .await
    }

    async fn send(&self, method: Method, path: &str, query: Query<'_>, body: Option<&Value>) -> Result<Response> {
        let (path, moved) = without_dots(path);
        let request = self.client.request(method, self.server.endpoint(&path)).query(&moved).query(query);
        let mut request =
            self.server.authorize(request.header(reqwest::header::USER_AGENT, crate::producer::USER_AGENT));
        if let Some(body) = body {
            request = request.json(body);
        }
        request.send().await.map_err(|error| self.unreachable(error))
    }

    async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let body = self.successful(response).await?.bytes().await.map_err(|error| self.unreachable(error))?;
        serde_json::from_slice(&body).with_context(|| self.not_spoor())
    }

    async fn successful(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if matches!(status, StatusCode::OK | StatusCode::CREATED | StatusCode::ACCEPTED) {
            return Ok(response);
        }
        let cause = describe_failure(status, &response.bytes().await.unwrap_or_default());
        let failure = format!("{} answered {cause}", self.server.origin());
        Err(if matches!(status.as_u16(), 429 | 502..=504) { Transient(failure).into() } else { anyhow!(failure) })
    }

    fn not_spoor(&self) -> String {
        format!("the answer of {} is not Spoor's; check --url", self.server.origin())
    }

    fn unreachable(&self, error: reqwest::Error) -> anyhow::Error {
        let cause = anyhow::Error::new(error).root_cause().to_string();
        anyhow!("cannot ask {}: {cause}. Start Spoor with `spoor serve`, or check --url", self.server.origin())
    }
}

fn at_cursor(query: Query<'_>, cursor: String) -> Vec<(&'static str, String)> {
    query.iter().filter(|(name, _)| *name != "cursor").cloned().chain([("cursor", cursor)]).collect()
}

async fn patiently<T, F: Future<Output = Result<T>>>(attempt: impl FnMut() -> F) -> Result<T> {
    attempt.retry(RETRIES).when(anyhow::Error::is::<Transient>).await
}
