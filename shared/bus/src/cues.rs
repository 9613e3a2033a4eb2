//! Tells a service when to look at something in NATS, so that it need not poll.
//!
//! A single server drops no message without dropping the connection, so a change is either heard of or followed by a
//! reconnection. A cluster loses messages while its servers are cut off from each other, so there the cues also come
//! at a steady pace.

use std::time::Duration;

use futures_util::{StreamExt, stream, stream::BoxStream};
use spoor_runtime::next_beat;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use crate::{Bus, Key, subjects};

/// A write is heard of before it is stored. The last of these is later than its writer would wait for that.
const AFTER_NEWS: [Duration; 3] = [Duration::from_millis(50), Duration::from_secs(1), Duration::from_secs(4)];

/// For what nobody tells of, such as a stream that an operator has deleted.
const SAFETY_NET: Duration = Duration::from_secs(300);

/// Gives an item whenever it is time to look. It never ends, and is safe to poll in `select!`.
pub type Cues = BoxStream<'static, ()>;

impl Bus {
    /// Cues to read some entries of the bucket. Where news can be lost, one comes in each `poll`.
    pub async fn key_cues(&self, keys: impl IntoIterator<Item = Key>, poll: Duration) -> Cues {
        self.cues(keys.into_iter().map(subjects::key).collect(), poll).await
    }

    pub(crate) async fn cues(&self, subjects: Vec<String>, poll: Duration) -> Cues {
        let mut link = self.link.clone();
        link.mark_unchanged();
        let mut news = vec![changes(link)];
        for subject in subjects {
            news.push(stream::iter(self.client.subscribe(subject).await).flatten().map(drop).boxed());
        }
        let (bus, news) = (self.clone(), gathered(stream::select_all(news).boxed()));
        paced(news, move || next_beat(if bus.is_lossless() { SAFETY_NET } else { poll }))
    }
}

fn changes(receiver: watch::Receiver<()>) -> BoxStream<'static, ()> {
    let changes = stream::unfold(receiver, async |mut it| it.changed().await.ok().map(|()| ((), it)));
    changes.chain(stream::pending()).boxed()
}

/// Takes the news as it comes, and keeps only that there was some. A busy service may not ask for hours, and each
/// message that waited would hold on to a whole read buffer of the connection.
fn gathered(mut news: BoxStream<'static, ()>) -> BoxStream<'static, ()> {
    let (sender, receiver) = watch::channel(());
    tokio::spawn(async move {
        loop {
            tokio::select! {
                () = sender.closed() => break,
                Some(()) = news.next() => sender.send_replace(()),
            }
        }
    });
    changes(receiver)
}

/// `regular` gives the time of the next cue if there is no news.
fn paced(news: BoxStream<'static, ()>, regular: impl Fn() -> Instant + Send + 'static) -> Cues {
    let due: [Option<Instant>; 3] = Default::default();
    let cues = stream::unfold((news.ready_chunks(4096), due, regular), async |(mut news, mut due, regular)| {
        let latest = regular();
        loop {
            let next = due.into_iter().flatten().fold(latest, Instant::min);
            if Instant::now() >= next || timeout_at(next, news.next()).await.is_err() {
                return Some(((), (news, due.map(|at| at.filter(|at| *at > next)), regular)));
            }
            // A flood of news must not put the first look off.
            let [soon, later, last] = AFTER_NEWS.map(|wait| Some(Instant::now() + wait));
            due = [due[0].or(soon), later, last];
        }
    });
    cues.boxed()
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn news_does_not_pile_up_while_nobody_asks_and_is_not_lost() {
        let (sender, mut receiver) = mpsc::channel(1);
        let mut news = gathered(stream::poll_fn(move |context| receiver.poll_recv(context)).boxed());
        for _ in 0..1000 {
            sender.send(()).await.unwrap();
        }
        drop(sender.reserve().await);
        assert!(news.next().await.is_some() && news.next().now_or_never().is_none());
        drop(news);
        sender.closed().await;
    }
}
