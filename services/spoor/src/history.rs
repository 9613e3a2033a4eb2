//! The client of the history routes. It waits out a busy server for a moment, and takes no partial answer.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use jiff::tz::TimeZone;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, Response, StatusCode};
use serde::{Serialize, de::DeserializeOwned};
use spoor_api::history::{Instance, Instances, PARTIAL_HEADER, Paths, SessionPath};
use spoor_runtime::now_ms;
use spoor_track::{InstanceId, PlayerId, Surface, Window};
use tokio::time::sleep;

use crate::server::{Server, describe_failure};

/// A compactor that is restarting, or catching up with an import, needs a few seconds.
const TRIES: u32 = 6;
const PAUSE: Duration = Duration::from_secs(1);
const PARTIAL: &str = "the answer is partial, because some recent data could not be reached. \
    Check that the compactors are running and have caught up, and try again";

/// The part of history that a command is about. Its fields are the routes' parameters too.
#[derive(Debug, Clone, Default, Serialize, clap::Args)]
pub struct Selection {
    /// Only this game server
    #[arg(long, env = "SPOOR_INSTANCE", value_name = "ID", allow_hyphen_values = true)]
    pub instance: Option<InstanceId>,
    /// Only surfaces of this name
    #[arg(long, env = "SPOOR_SURFACE", value_name = "NAME")]
    pub surface: Option<Surface>,
    /// Only this player
    #[arg(long, env = "SPOOR_PLAYER", value_name = "NAME")]
    pub player: Option<PlayerId>,
    /// From this time: RFC 3339, local time, Unix milliseconds, or relative, such as -2h
    #[arg(long, env = "SPOOR_FROM", value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    pub from: Option<i64>,
    /// Up to and including this time
    #[arg(long, env = "SPOOR_TO", value_name = "TIME", value_parser = time, allow_hyphen_values = true)]
    pub to: Option<i64>,
}

fn time(text: &str) -> Result<i64, spoor_api::time::TimeError> {
    // The API has no spelling for times before 1970, and no data from then.
    spoor_api::time::parse_local(text, now_ms(), &TimeZone::system()).map(|time_ms| time_ms.max(0))
}

impl Selection {
    /// From `--from` to `--to`.
    pub fn window(&self) -> Window {
        Window { from_ms: self.from.unwrap_or(i64::MIN), to_ms: self.to.unwrap_or(i64::MAX) }
    }
}

/// Asks a server about the past.
pub struct History {
    client: Client,
    server: Server,
}

/// The sessions of a selection, a page at a time.
pub struct Pages<'a> {
    history: &'a History,
    selection: &'a Selection,
    kind: &'a str,
    cursor: Option<String>,
    finished: bool,
}

impl History {
    /// Does not connect yet.
    pub fn new(server: &Server) -> Result<Self> {
        Ok(Self { client: server.client()?, server: server.clone() })
    }

    /// The instances and surfaces that a selection may have sessions on.
    pub async fn instances(&self, selection: &Selection) -> Result<Vec<Instance>> {
        let places = Selection { player: None, ..selection.clone() };
        Ok(self.complete("/v1/instances", &places, |answer: &Instances| answer.partial).await?.instances)
    }

    /// The sessions of this `kind`: `player`, `camera` or `all`.
    pub fn paths<'a>(&'a self, selection: &'a Selection, kind: &'a str) -> Pages<'a> {
        Pages { history: self, selection, kind, cursor: None, finished: false }
    }

    /// Starts the download of a surface's `.positions`, or gives `None` if no player has been there.
    pub async fn positions(&self, instance: &InstanceId, surface: &Surface) -> Result<Option<Response>> {
        let [instance, surface] =
            [instance.as_str(), surface.as_str()].map(|name| utf8_percent_encode(name, NON_ALPHANUMERIC));
        let path = format!("/v1/instances/{instance}/surfaces/{surface}/positions");
        for _ in 0..TRIES {
            let response = self.get(&path, &()).await?;
            if response.status() == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            if !response.headers().contains_key(PARTIAL_HEADER) {
                return self.successful(response).await.map(Some);
            }
            sleep(PAUSE).await;
        }
        bail!(PARTIAL)
    }

    async fn complete<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
        partial: fn(&T) -> bool,
    ) -> Result<T> {
        for _ in 0..TRIES {
            let response = self.successful(self.get(path, query).await?).await?;
            let body = response.bytes().await.map_err(|error| self.unreachable(error))?;
            let answer = serde_json::from_slice(&body)
                .with_context(|| format!("the answer of {} is not Spoor's; check --url", self.server.origin()))?;
            if !partial(&answer) {
                return Ok(answer);
            }
            sleep(PAUSE).await;
        }
        bail!(PARTIAL)
    }

    async fn get(&self, path: &str, query: &impl Serialize) -> Result<Response> {
        let mut tries = 1;
        loop {
            let request = self.server.authorize(self.client.get(self.server.endpoint(path)).query(query));
            let response = request.send().await.map_err(|error| self.unreachable(error))?;
            if tries == TRIES || !matches!(response.status().as_u16(), 429 | 502..=504) {
                return Ok(response);
            }
            tries += 1;
            sleep(PAUSE).await;
        }
    }

    async fn successful(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status == StatusCode::OK {
            return Ok(response);
        }
        let cause = describe_failure(status, &response.bytes().await.unwrap_or_default());
        bail!("{} answered {cause}", self.server.origin())
    }

    fn unreachable(&self, error: reqwest::Error) -> anyhow::Error {
        let cause = anyhow::Error::new(error).root_cause().to_string();
        anyhow!("cannot ask {}: {cause}. Start Spoor with `spoor serve`, or check --url", self.server.origin())
    }
}

impl Pages<'_> {
    /// The next page, or `None` after the last.
    pub async fn next(&mut self) -> Result<Option<Vec<SessionPath>>> {
        #[derive(Serialize)]
        struct Query<'a> {
            #[serde(flatten)]
            selection: &'a Selection,
            kind: &'a str,
            cursor: Option<&'a str>,
        }

        if self.finished {
            return Ok(None);
        }
        let query = Query { selection: self.selection, kind: self.kind, cursor: self.cursor.as_deref() };
        let page = self.history.complete("/v1/paths", &query, |page: &Paths| page.partial).await?;
        (self.finished, self.cursor) = (page.next.is_none(), page.next);
        Ok(Some(page.sessions))
    }
}
