//! Publishing batches and waiting until they are durable.

use async_nats::{
    RequestErrorKind, Subject,
    jetstream::{ErrorCode, publish::PublishAck, response::Response},
};
use bytes::Bytes;
use spoor_model::Partition;

use crate::{
    Bus, BusError, Parts,
    subjects::{self, Topic},
};

impl Bus {
    /// Publishes the parts in order, each acknowledged before the next, since a mark knows a request only up to an index.
    /// After an error any number of them may have been stored.
    pub async fn publish(&self, partition: Partition, parts: Parts) -> Result<(), BusError> {
        let subject = subjects::events(partition, parts.backfill);
        self.publish_in_order(Topic::Events(partition), subject, parts.messages).await
    }

    pub(crate) async fn publish_in_order(
        &self,
        topic: Topic,
        subject: String,
        messages: Vec<Bytes>,
    ) -> Result<(), BusError> {
        let (partition, subject) = (topic.partition(), Subject::from(subject));
        for message in messages {
            self.check_connected()?;
            if !self.publish_one(partition, &subject, message.clone()).await? {
                // Nobody took the message, so it is safe to send again once the stream is back.
                self.stream_state(topic).await?;
                if !self.publish_one(partition, &subject, message).await? {
                    return Err(BusError::unavailable(format_args!("partition {partition} has no leader")));
                }
            }
        }
        Ok(())
    }

    /// False if no stream listens on the subject.
    async fn publish_one(&self, partition: Partition, subject: &Subject, message: Bytes) -> Result<bool, BusError> {
        let reply = match self.client.request(subject.clone(), message).await {
            Err(error) if error.kind() == RequestErrorKind::NoResponders => return Ok(false),
            reply => reply?,
        };
        match serde_json::from_slice(&reply.payload).map_err(BusError::unavailable)? {
            // The message may have waited out a reconnect, and gone to another server than the one that was checked.
            Response::<PublishAck>::Ok(_) => self.check_version().map(|()| true).map_err(BusError::Unavailable),
            Response::Err { error }
                if error.error_code() == ErrorCode::STREAM_STORE_FAILED && error.to_string().contains("maximum") =>
            {
                Err(BusError::Full(partition))
            }
            Response::Err { error } => Err(BusError::unavailable(error)),
        }
    }
}
