//! Query calls the roll, and each replica of each service answers from memory.

use std::{collections::BTreeMap, time::Duration};

use futures_util::{StreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize};
use spoor_model::InstanceId;
use spoor_runtime::{Runtime, ServiceKind, now_ms};
use tokio::time::timeout;

use super::{Refusal, Roster, WebhookTrouble};
use crate::{Bus, BusError, subjects};

/// How long a goodbye may hold up a shutdown.
const GOODBYE_PATIENCE: Duration = Duration::from_millis(500);

/// One run of one service.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replica {
    pub id: u64,
    pub service: ServiceKind,
    /// Its machine or pod, and its process id.
    pub name: String,
    pub version: String,
    pub started_ms: i64,
    /// What its `/readyz` says.
    pub failures: Vec<String>,
}

/// What a replica knows of instances. It must fit a message.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct News {
    pub roster: Roster,
    /// How many players are live.
    pub players: BTreeMap<InstanceId, u64>,
    /// The latest refusal of a sender that named no instance.
    pub unnamed: Option<Refusal>,
    pub webhooks: Vec<WebhookTrouble>,
    /// How many messages have lately left a stream before the zones judged them.
    pub missed: u64,
    /// How far the judging of zones is behind.
    pub zones_lag_ms: i64,
}

/// One message of an answer. The replica comes last.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Report {
    News(News),
    Replica(Replica),
}

/// What a replica says unasked, so that one that has died can be told from one that was stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Notice {
    Started,
    /// The [`Replica::id`].
    Stopped(u64),
}

impl Replica {
    /// This process's, with a new id.
    pub fn here(service: ServiceKind) -> Self {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").or_else(|_| std::env::var("HOSTNAME"));
        let name = format!("{} pid {}", host.unwrap_or_default().trim(), std::process::id()).trim().to_owned();
        let version = env!("CARGO_PKG_VERSION").into();
        Self { id: rand::random(), service, name, version, started_ms: now_ms(), failures: Vec::new() }
    }
}

impl Bus {
    /// Answers in the background until the shutdown, with what `news` gives each time.
    pub fn answer_roll_calls(
        &self,
        service: ServiceKind,
        runtime: &Runtime,
        news: impl Fn() -> Vec<News> + Send + Sync + 'static,
    ) {
        let (bus, own, replica) = (self.clone(), runtime.clone(), Replica::here(service));
        runtime.spawn("roll calls", async move {
            let answering = async {
                let mut calls = bus.questions::<()>(subjects::ROLL_CALL.into()).await?;
                bus.give_notice(Notice::Started).await;
                while let Some(((), call)) = calls.next().await {
                    let mut reports = Vec::from_iter(news().into_iter().map(Report::News));
                    reports.push(Report::Replica(Replica { failures: own.health().failures(), ..replica.clone() }));
                    for report in reports {
                        if let Err(error) = call.reply(serde_json::json!(report).to_string().into()).await {
                            tracing::warn!(%error, "cannot answer a roll call");
                        }
                    }
                }
                Ok::<_, BusError>(())
            };
            if let Some(Err(error)) = own.shutdown().run_until_cancelled(answering).await {
                return own.fail(error);
            }
            if bus.check_connected().is_ok() {
                let goodbye = async {
                    bus.give_notice(Notice::Stopped(replica.id)).await;
                    bus.flush().await
                };
                let _ = timeout(GOODBYE_PATIENCE, goodbye).await;
            }
        });
    }

    /// The answers, as they come. It never ends, since NATS cannot say how many there will be.
    pub async fn call_roll(&self) -> Result<BoxStream<'static, Report>, BusError> {
        self.check_connected()?;
        let replies = self.ask(subjects::ROLL_CALL.into(), "null".into()).await?;
        Ok(replies.filter_map(async |reply| serde_json::from_slice(&reply.payload).ok()).boxed())
    }

    /// What replicas say unasked from now on.
    pub async fn notices(&self) -> Result<BoxStream<'static, Notice>, BusError> {
        let messages = self.client.subscribe(subjects::NOTICES).await?;
        Ok(messages.filter_map(async |message| serde_json::from_slice(&message.payload).ok()).boxed())
    }

    /// One that is lost only makes a stopped replica look dead for a while.
    async fn give_notice(&self, notice: Notice) {
        let _ = self.client.publish(subjects::NOTICES, serde_json::json!(notice).to_string().into()).await;
    }
}
