//! Tokens on the bus: revocations come to every service with the directives, and a token's first use goes to query.

use std::time::Duration;

use futures_util::{StreamExt, stream::BoxStream};
use spoor_privacy::TokenRecord;
use spoor_runtime::KnownTokens;
use tokio::time::sleep;

use crate::{Bus, BusError, subjects};

/// A token is reported at each use until it is listed, which makes up for a message that is lost. This paces that.
const REPORT_PAUSE: Duration = Duration::from_millis(500);

impl Bus {
    /// Runs until it is dropped.
    pub async fn keep_tokens(&self, known: &KnownTokens) {
        let mut directives = self.watch_directives();
        let learn = async {
            while directives.changed().await.is_ok() {
                let latest = directives.borrow_and_update().clone();
                latest.into_iter().for_each(|latest| known.learn(&latest.tokens));
            }
        };
        let report = async {
            loop {
                for record in known.take_unlisted().await {
                    let body = serde_json::json!(record).to_string();
                    let _ = self.client.publish(subjects::UNLISTED_TOKENS, body.into()).await;
                }
                sleep(REPORT_PAUSE).await;
            }
        };
        tokio::join!(learn, report);
    }

    /// This process's share of the tokens that services have met and found unlisted.
    pub async fn unlisted_tokens(&self) -> Result<BoxStream<'static, TokenRecord>, BusError> {
        let subscriber = self.client.queue_subscribe(subjects::UNLISTED_TOKENS, subjects::QUERY_GROUP.into()).await?;
        Ok(subscriber.filter_map(|message| std::future::ready(serde_json::from_slice(&message.payload).ok())).boxed())
    }
}
