//! Shows once a second that the connection is alive, for all the readers of a process at once.

use std::time::Duration;

use async_nats::{Client, connection::State};
use futures_util::StreamExt;
use spoor_runtime::beats;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use crate::{Bus, connection::REQUEST_TIMEOUT};

pub(crate) const ECHO_EVERY: Duration = Duration::from_secs(1);

/// When the latest message to this process itself was sent, or `None` if it did not come back. All that the server had
/// sent by then has arrived before it.
pub(crate) type Echoes = watch::Receiver<Option<Instant>>;

impl Bus {
    /// The echoes from now on.
    pub(crate) fn echoes(&self) -> Echoes {
        let start = || {
            let ((sender, receiver), client) = (watch::channel(None), self.client.clone());
            tokio::spawn(async move {
                tokio::select! {
                    () = sender.closed() => {}
                    () = call(&client, &sender) => {}
                }
            });
            receiver
        };
        let mut echoes = self.echoes.get_or_init(start).clone();
        echoes.mark_unchanged();
        echoes
    }
}

async fn call(client: &Client, echoes: &watch::Sender<Option<Instant>>) {
    let inbox = async_nats::Subject::from(client.new_inbox());
    let Ok(mut replies) = client.subscribe(inbox.clone()).await else { return };
    let mut beats = beats(ECHO_EVERY);
    for number in 0_u64.. {
        beats.tick().await;
        let (sent, number) = (Instant::now(), number.to_le_bytes());
        let round_trip = async {
            client.publish(inbox.clone(), number.to_vec().into()).await.ok()?;
            while replies.next().await?.payload != number[..] {}
            Some(sent)
        };
        let is_up = client.connection_state() == State::Connected;
        echoes.send_replace(if is_up { timeout(REQUEST_TIMEOUT, round_trip).await.ok().flatten() } else { None });
    }
}
