//! Answering requests that arrive over NATS.

use async_nats::{Client, Subject, Subscriber};
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};

use crate::{Bus, BusError, subjects};

/// A question, and the way back to whoever asked.
#[derive(Debug)]
pub struct Request {
    /// What was asked.
    pub body: Bytes,
    client: Client,
    reply: Subject,
}

impl Request {
    /// The longest reply that fits in a message.
    pub fn max_reply_bytes(&self) -> usize {
        self.client.max_payload()
    }

    /// Sends one message back.
    pub async fn reply(&self, body: Bytes) -> Result<(), BusError> {
        self.client.publish(self.reply.clone(), body).await.map_err(BusError::unavailable)
    }
}

impl Bus {
    /// This process's share of the GetPlayerPathRequests.
    pub async fn player_path_requests(&self) -> Result<BoxStream<'static, Request>, BusError> {
        let subscriber = self.client.queue_subscribe(subjects::PLAYER_PATH, subjects::QUERY_GROUP.into()).await;
        Ok(requests(self.client.clone(), subscriber.map_err(BusError::unavailable)?))
    }
}

pub(crate) fn requests(client: Client, subscriber: Subscriber) -> BoxStream<'static, Request> {
    let answerable = subscriber.filter_map(move |message| {
        std::future::ready(message.reply.map(|reply| Request { body: message.payload, client: client.clone(), reply }))
    });
    answerable.boxed()
}
