//! What this replica knows of the senders: its own requests, and what it has read of the others'.

use parking_lot::{Mutex, MutexGuard};
use spoor_bus::fleet::{News, Pulse, Refusal, Roster};
use spoor_events::{Checked, What};
use spoor_model::{InstanceId, Partition, Skew};
use spoor_runtime::Post;
use tokio::sync::Notify;

/// The further instances of one request are not noted.
const MAX_IN_REQUEST: usize = 1024;
/// Anyone can name an instance in a request that is refused, so a partition lists only this many that were never heard.
const MAX_STRANGERS: usize = 8;

pub(crate) struct Book {
    pages: Vec<Mutex<Page>>,
    unnamed: Mutex<Option<Refusal>>,
    /// A page has become urgent.
    pub(super) urgent: Notify,
}

/// One partition's instances.
#[derive(Default)]
pub(super) struct Page {
    pub roster: Roster,
    /// An instance has come, stopped or emptied. If a crash lost that, the instance would be misjudged for good.
    pub is_urgent: bool,
}

/// What a live request that arrives at `time_ms` shows of each of its instances, whose clocks have these `skews`.
pub(crate) fn pulses_of(events: &[Checked<'_>], skews: &[Option<Skew>], time_ms: i64) -> Vec<Pulse> {
    let heard = |skew: &Option<Skew>| {
        let mut pulse = Pulse::default();
        pulse.skew_ms = skew.map(|skew| (time_ms, skew.ahead_ms));
        pulse
    };
    let mut pulses = Vec::from_iter(skews.iter().take(MAX_IN_REQUEST).map(heard));
    for event in events {
        let Some(pulse) = pulses.get_mut(event.instance) else { continue };
        pulse.heard_ms = Some(time_ms);
        match &event.what {
            What::Position { .. } => pulse.position(time_ms),
            What::SessionEnd { .. } => pulse.session_end(time_ms),
            What::InstanceStop => pulse.stop(time_ms),
            What::Heartbeat(heartbeat) => pulse.heartbeat(heartbeat, time_ms),
            What::Chunk(_) | What::Record(_) => {}
        }
    }
    pulses
}

impl Book {
    pub(super) fn new(partitions: u16) -> Self {
        let pages = Partition::all(partitions).map(|_| Mutex::default()).collect();
        Self { pages, unnamed: Mutex::default(), urgent: Notify::new() }
    }

    pub(super) fn page(&self, partition: Partition) -> MutexGuard<'_, Page> {
        self.pages[partition.index()].lock()
    }

    fn page_of(&self, instance: &InstanceId) -> MutexGuard<'_, Page> {
        self.page(Partition::of(instance.as_str(), self.pages.len() as u16))
    }

    /// Tells a post which instances its events have, in case it is refused after all.
    pub fn name(post: &Post, instances: &[InstanceId]) {
        let _ = post.instances.set(instances.iter().take(MAX_IN_REQUEST).cloned().collect());
    }

    /// Notes a post that was taken, with the `pulses` of its `instances`.
    pub fn taken(&self, post: &Post, instances: &[InstanceId], pulses: Vec<Pulse>, now_ms: i64) {
        if let Some(instance) = post.instance.as_ref().filter(|_| instances.is_empty())
            && let Some(known) = self.page_of(instance).roster.0.get_mut(instance)
            && known.refused(now_ms).is_some()
        {
            known.taken_ms = Some(now_ms);
        }
        for (instance, mut pulse) in instances.iter().zip(pulses) {
            pulse.taken_ms = Some(now_ms);
            pulse.version = post.version.clone().map(|version| (now_ms, version));
            // A heartbeat tells of the spool as it was when the heartbeat went in, which may be long ago.
            if let Some(age_ms) = post.spool_age_ms.filter(|_| pulse.reported_ms().is_some()) {
                pulse.spool_age_ms = Some((now_ms, age_ms));
            }
            let mut page = self.page_of(instance);
            if pulse.is_stranger() && !page.roster.0.contains_key(instance) {
                continue;
            }
            let known = page.roster.0.entry(instance.clone()).or_default();
            let before = (known.is_active(), known.standing());
            known.absorb(&pulse);
            if before != (known.is_active(), known.standing()) {
                page.is_urgent = true;
                self.urgent.notify_one();
            }
            // Trimming sorts, so a sender that invents ids gets it done only now and then.
            if page.roster.0.len() >= 2 * Roster::MAX {
                page.roster.trim();
            }
        }
    }

    /// Notes a post's rejected events, and the rows that its sender skipped. They may have no instance that can be read,
    /// so they count for the post's only one.
    pub fn rejected(&self, post: &Post, instances: &[InstanceId], count: u64, now_ms: i64) {
        let count = count + u64::from(post.skipped);
        if count > 0
            && let [instance] = if instances.is_empty() { post.instance.as_slice() } else { instances }
            && let Some(known) = self.page_of(instance).roster.0.get_mut(instance)
        {
            known.unshared.rejected = known.unshared.rejected.saturating_add(count);
            known.rejected_ms = Some(now_ms);
        }
    }

    /// Notes a post that was answered with an error.
    pub fn refused(&self, post: &Post, status: u16, now_ms: i64) {
        let refusal =
            Refusal { time_ms: now_ms, status, version: post.version.clone(), spool_age_ms: post.spool_age_ms };
        let read = post.instances.get().filter(|instances| !instances.is_empty());
        let mut is_listed = false;
        for instance in read.map_or(post.instance.as_slice(), Vec::as_slice) {
            let mut page = self.page_of(instance);
            let pulses = &mut page.roster.0;
            if pulses.contains_key(instance) || pulses.values().filter(|it| it.is_stranger()).count() < MAX_STRANGERS {
                let pulse = pulses.entry(instance.clone()).or_default();
                pulse.refusal = Some(refusal.clone());
                pulse.unshared.refused += 1;
                is_listed = true;
            }
        }
        // A sender that is told to split its batch or to wait gets on by itself.
        if !is_listed && post.is_deliberate && ![408, 413, 429].contains(&status) {
            *self.unnamed.lock() = Some(refusal);
        }
    }

    /// The answer to a roll call.
    pub(super) fn news(&self) -> Vec<News> {
        let roster = |page: &Mutex<Page>| {
            let mut page = page.lock();
            page.roster.trim();
            News { roster: page.roster.clone(), ..News::default() }
        };
        let mut all = Vec::from_iter(self.pages.iter().map(roster).filter(|news| !news.roster.0.is_empty()));
        all.push(News { unnamed: self.unnamed.lock().clone(), ..News::default() });
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invented_instances_are_few_push_nobody_out_and_are_not_shared() {
        let (book, real) = (Book::new(1), InstanceId::new("real").unwrap());
        book.taken(&Post::default(), std::slice::from_ref(&real), vec![Pulse::heard_at(1)], 1);
        for id in (0..2000).map(|number| number.to_string()).chain(["real".into()]) {
            book.refused(&Post { instance: id.parse().ok(), is_deliberate: true, ..Post::default() }, 401, 2);
        }
        let news = book.news();
        assert_eq!((news[0].roster.0.len(), news[0].roster.0[&real].counts().refused), (MAX_STRANGERS + 1, 1));
        assert_eq!((news[0].roster.to_share().0.len(), news[1].unnamed.is_some()), (1, true));
    }
}
