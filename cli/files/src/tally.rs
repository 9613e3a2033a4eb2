//! What `send` and `import` have read, and how much of it the server had already.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::{Timestamp, tz::TimeZone};
use spoor_api::questions::Sessions;
use spoor_client::{
    history::History,
    output::count,
    selection::{Period, Selection},
    server::Server,
};
use spoor_model::{InstanceId, PlayerId, Window};

const LISTED_NAMES: usize = 5;

/// Feed it every position with [`add`](Self::add), call [`compare`](Self::compare) before any is sent, and print what
/// that gives once they are.
#[derive(Debug, Default)]
pub struct Tally {
    instances: BTreeMap<InstanceId, BTreeMap<PlayerId, Vec<Beat>>>,
}

/// The times of positions that follow each other evenly, as most do.
#[derive(Debug, Clone, Copy)]
struct Beat {
    first_ms: i64,
    step_ms: u32,
    count: u32,
}

impl Tally {
    /// Counts a position, in any order. One with a name that the server will reject does not count.
    pub fn add(&mut self, instance: &str, player: &str, time_ms: i64) {
        let (Ok(instance), Ok(player)) = (InstanceId::new(instance), PlayerId::new(player)) else { return };
        let beats = self.instances.entry(instance).or_default().entry(player).or_default();
        if !beats.last_mut().is_some_and(|beat| beat.extend(time_ms)) {
            beats.push(Beat { first_ms: time_ms, step_ms: 0, count: 1 });
        }
    }

    /// Asks the server what it has, and gives the lines of a report. There are none if no position was read.
    pub async fn compare(self, server: &Server) -> Vec<String> {
        let Some(read) = self.describe(&TimeZone::system()) else { return Vec::new() };
        let total: u64 = self.beats().map(|beat| u64::from(beat.count)).sum();
        let news = match self.known(server).await {
            Ok(Some(known)) => {
                format!("New: {}. In times that the server had already: {known}.", count(total - known, "position"))
            }
            Ok(None) => "Cannot tell how much of it was new, since the server's answer was partial.".into(),
            Err(_) => "Cannot tell how much of it was new: that takes a server and a token that give history.".into(),
        };
        vec![read, news]
    }

    fn beats(&self) -> impl Iterator<Item = &Beat> {
        self.instances.values().flat_map(BTreeMap::values).flatten()
    }

    /// The line that tells who, where and when, unless no position was read.
    pub fn describe(&self, zone: &TimeZone) -> Option<String> {
        let Window { from_ms, to_ms } = span(self.beats())?;
        let [from, to] = [from_ms, to_ms].map(|time_ms| match Timestamp::from_millisecond(time_ms) {
            Ok(time) => time.to_zoned_datetime(zone.clone()).strftime("%F %T %Z").to_string(),
            Err(_) => time_ms.to_string(),
        });
        let mut players: Vec<_> = self.instances.values().flat_map(BTreeMap::keys).collect();
        players.sort();
        players.dedup();
        let players = listed("player", players.into_iter().map(PlayerId::as_str));
        let instances = listed("instance", self.instances.keys().map(InstanceId::as_str));
        Some(format!("Read {players} on {instances}, from {from} to {to}."))
    }

    /// How many positions lie within a session of their player on their instance, unless an answer is partial.
    async fn known(&self, server: &Server) -> Result<Option<u64>> {
        let (history, mut known) = (History::new(server)?, 0);
        for (instance, players) in &self.instances {
            let Some(window) = span(players.values().flatten()) else { continue };
            let period = Period { from: Some(window.from_ms), to: Some(window.to_ms), world: None };
            let selection = Selection { instance: Some(instance.clone()), period, ..Selection::default() };
            let query = selection.query(&[("kind", &"all"), ("limit", &10_000)]);
            let answer: Sessions = history.whole("/v1/sessions", &query).await?;
            if answer.coverage.partial {
                return Ok(None);
            }
            let mut had = BTreeMap::<_, Vec<_>>::new();
            for session in answer.sessions {
                let seen = Window { from_ms: session.first_seen_ms, to_ms: session.last_seen_ms };
                had.entry(session.player_id).or_default().push(seen);
            }
            known += had.into_iter().filter_map(|(player, had)| Some(within(players.get(&player)?, had))).sum::<u64>();
        }
        Ok(Some(known))
    }
}

impl Beat {
    fn at(self, index: u32) -> i64 {
        self.first_ms + i64::from(self.step_ms) * i64::from(index)
    }

    /// Takes in a time if it is the next of the beat.
    fn extend(&mut self, time_ms: i64) -> bool {
        let step_ms = u32::try_from(time_ms.saturating_sub(self.at(self.count - 1))).ok();
        let fits = |step_ms: &u32| self.count == 1 || *step_ms == self.step_ms && self.count < u32::MAX;
        step_ms.filter(fits).map(|step_ms| (self.step_ms, self.count) = (step_ms, self.count + 1)).is_some()
    }
}

fn span<'a>(beats: impl Iterator<Item = &'a Beat>) -> Option<Window> {
    beats.map(|beat| Window { from_ms: beat.first_ms, to_ms: beat.at(beat.count - 1) }).reduce(Window::union)
}

/// How many of the times lie in any of the windows.
fn within(beats: &[Beat], mut windows: Vec<Window>) -> u64 {
    windows.sort_by_key(|window| window.from_ms);
    windows.dedup_by(|next, kept| kept.overlaps(*next).then(|| *kept = kept.union(*next)).is_some());
    let is_within = |time_ms: &i64| {
        let ahead = &windows[windows.partition_point(|window| window.to_ms < *time_ms)..];
        ahead.first().is_some_and(|window| window.from_ms <= *time_ms)
    };
    beats.iter().flat_map(|beat| (0..beat.count).map(|index| beat.at(index))).filter(is_within).count() as u64
}

/// `2 players (ada, bo)`.
fn listed<'a>(noun: &str, names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let total = names.len();
    let shown: Vec<_> = names.take(LISTED_NAMES).map(|name| name.escape_debug().to_string()).collect();
    let more = if total > LISTED_NAMES { ", …" } else { "" };
    format!("{} ({}{more})", count(total as u64, noun), shown.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_tells_who_where_and_when() {
        let mut tally = Tally::default();
        assert_eq!(tally.describe(&TimeZone::UTC), None);
        for (instance, player, time_ms) in [("7", "bo", 61_000), ("7", "ada", 1000), ("8", "bo", 5000), ("7", "", 0)] {
            tally.add(instance, player, time_ms);
        }
        assert_eq!(
            tally.describe(&TimeZone::UTC).unwrap(),
            "Read 2 players (ada, bo) on 2 instances (7, 8), from 1970-01-01 00:00:01 UTC to 1970-01-01 00:01:01 UTC."
        );
    }

    #[test]
    fn a_position_counts_once_in_any_order_and_however_sessions_overlap() {
        let mut tally = Tally::default();
        [0, 10, 20, 30, 40, 45, 45, 45, 5, 100].into_iter().for_each(|time_ms| tally.add("7", "ada", time_ms));
        let beats: Vec<_> = tally.beats().copied().collect();
        let windows = [(45, 45), (5, 30), (10, 15)].map(|(from_ms, to_ms)| Window { from_ms, to_ms });
        assert_eq!((beats.len(), within(&beats, windows.into())), (3, 7));
    }
}
