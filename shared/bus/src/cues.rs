//! Tells a service when to look at something in NATS, so that it need not poll.
//!
//! A single server drops no message without dropping the connection, so a change is either heard of or followed by a
//! reconnection. A cluster loses messages while its servers are cut off from each other, so there the cues also come
//! at a steady pace.

use std::time::Duration;

use futures_util::{StreamExt, stream, stream::BoxStream};
use spoor_runtime::next_beat;
use tokio::time::{Instant, timeout_at};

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
        let breaks = stream::unfold(link, async |mut link| link.changed().await.ok().map(|()| ((), link)));
        let mut news = vec![breaks.boxed(), stream::pending().boxed()];
        for subject in subjects {
            news.push(stream::iter(self.client.subscribe(subject).await).flatten().map(drop).boxed());
        }
        let bus = self.clone();
        paced(stream::select_all(news).boxed(), move || next_beat(if bus.is_lossless() { SAFETY_NET } else { poll }))
    }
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
