//! Asking and answering over NATS.

use std::time::Duration;

use async_nats::{Client, Message, Subject, Subscriber};
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Bus, BusError, subjects};

const CHUNK_BYTES: usize = 256 << 10;
const MAX_ANSWER_BYTES: usize = 256 << 20;

/// The first byte of each message of a long answer.
const MORE: u8 = 1;
const LAST: u8 = 0;

pub type Questions<T> = BoxStream<'static, (T, Request)>;

/// A question, and the way back to whoever asked.
#[derive(Debug)]
pub struct Request {
    pub body: Bytes,
    client: Client,
    reply: Subject,
}

impl Request {
    pub fn max_reply_bytes(&self) -> usize {
        self.client.max_payload()
    }

    pub async fn reply(&self, body: Bytes) -> Result<(), BusError> {
        Ok(self.client.publish(self.reply.clone(), body).await?)
    }

    /// Sends an answer of any length in JSON, or the reason why there is none.
    pub async fn answer(&self, answer: &Result<impl Serialize, String>) -> Result<(), BusError> {
        self.reply_at_length(&serde_json::to_vec(answer).map_err(BusError::unavailable)?).await
    }

    /// Replies in as many messages as it takes.
    pub(crate) async fn reply_at_length(&self, answer: &[u8]) -> Result<(), BusError> {
        let mut chunks = answer.chunks(CHUNK_BYTES).peekable();
        while let Some(chunk) = chunks.next() {
            self.reply([&[if chunks.peek().is_some() { MORE } else { LAST }], chunk].concat().into()).await?;
        }
        Ok(())
    }
}

impl Bus {
    /// This process's share of the GetPlayerPathRequests.
    pub async fn player_path_requests(&self) -> Result<BoxStream<'static, Request>, BusError> {
        Ok(self.requests(self.client.queue_subscribe(subjects::PLAYER_PATH, subjects::QUERY_GROUP.into()).await?))
    }

    /// The requests on a subject whose body is a `T` in JSON, until the stream is dropped.
    pub(crate) async fn questions<T: DeserializeOwned>(&self, subject: String) -> Result<Questions<T>, BusError> {
        let parse = async |request: Request| Some((serde_json::from_slice(&request.body).ok()?, request));
        Ok(self.requests(self.client.subscribe(subject).await?).filter_map(parse).boxed())
    }

    /// Likewise this process's share of them, among the members of a `group`.
    pub(crate) async fn shared_questions<T: DeserializeOwned>(
        &self,
        subject: &'static str,
        group: &str,
    ) -> Result<Questions<T>, BusError> {
        let parse = async |request: Request| Some((serde_json::from_slice(&request.body).ok()?, request));
        Ok(self.requests(self.client.queue_subscribe(subject, group.into()).await?).filter_map(parse).boxed())
    }

    /// Gets what [`Request::answer`] sends. `None` if nobody answers.
    pub(crate) async fn ask_json<A: DeserializeOwned>(
        &self,
        subject: &str,
        question: &impl Serialize,
        patience: Duration,
    ) -> Result<Option<A>, BusError> {
        let body = serde_json::to_vec(question).map_err(BusError::unavailable)?;
        let Some(answer) = self.ask_at_length(subject.into(), body.into(), patience).await? else { return Ok(None) };
        // The parser's own words could quote a secret.
        let answer: Result<A, String> = serde_json::from_slice(&answer)
            .map_err(|_| BusError::unavailable(format_args!("the answer on {subject} cannot be read")))?;
        answer.map(Some).map_err(BusError::unavailable)
    }

    /// The same of one replica of query.
    pub(crate) async fn ask_query<A: DeserializeOwned>(
        &self,
        subject: &str,
        question: &impl Serialize,
        patience: Duration,
    ) -> Result<A, BusError> {
        let answer = self.ask_json(subject, question, patience).await?;
        answer.ok_or_else(|| BusError::unavailable("no query service answers"))
    }

    /// Sends a request that may get many replies. "No responders" comes as one with no body.
    pub(crate) async fn ask(&self, subject: String, body: Bytes) -> Result<Subscriber, BusError> {
        let inbox = self.client.new_inbox();
        let replies = self.client.subscribe(inbox.clone()).await?;
        self.client.publish_with_reply(subject, inbox, body).await?;
        Ok(replies)
    }

    /// Gathers what [`Request::reply_at_length`] sends. `None` if nobody answers, or a message takes over `patience`.
    pub(crate) async fn ask_at_length(
        &self,
        subject: String,
        body: Bytes,
        patience: Duration,
    ) -> Result<Option<Vec<u8>>, BusError> {
        self.check_connected()?;
        let (mut replies, mut answer) = (self.ask(subject, body).await?, Vec::new());
        while answer.len() < MAX_ANSWER_BYTES {
            let reply = tokio::time::timeout(patience, replies.next()).await.ok().flatten();
            let Some((more, chunk)) = reply.as_ref().and_then(|reply| reply.payload.split_first()) else { break };
            answer.extend_from_slice(chunk);
            if *more == LAST {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    pub(crate) fn requests(&self, subscriber: Subscriber) -> BoxStream<'static, Request> {
        let client = self.client.clone();
        let request = move |message: Message| {
            Some(Request { reply: message.reply?, body: message.payload, client: client.clone() })
        };
        subscriber.map(request).filter_map(std::future::ready).boxed()
    }
}
