//! What `send` and `import` have read, and how much of it the server had already.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::{Timestamp, tz::TimeZone};
use reqwest::Method;
use spoor_api::{history::Paths, privacy::Privacy};
use spoor_client::{
    history::{History, segment},
    output::count,
    selection::{Period, Selection},
    server::Server,
};
use spoor_model::{InstanceId, PlayerId, Window};
use spoor_privacy::Mode;

const LISTED_NAMES: usize = 5;
/// Only the ends of legs are wanted, so their points may be as few as can be.
const TOLERANCE: u32 = 1000;

/// Feed it every position with [`add`](Self::add), call [`compare`](Self::compare) before any is sent, and print its
/// [report](Comparison::report) once they are. An input of any size is read twice instead, a part at a time: to
/// [`widen`](Self::widen) a tally that then [asks](Self::ask), and to [count](Comparison::count).
#[derive(Debug, Default)]
pub struct Tally {
    instances: BTreeMap<InstanceId, BTreeMap<PlayerId, Vec<Beat>>>,
}

/// When the server had a path of a player on an instance.
type Had = BTreeMap<(InstanceId, PlayerId), Vec<Window>>;

/// How many positions a player has on an instance, and how many of them at times that the server had.
type Counts = BTreeMap<(InstanceId, PlayerId), (u64, u64)>;

/// What was read, beside what the server had before it was sent.
pub struct Comparison {
    read: Tally,
    counts: Counts,
    /// Those of them that an erasure has kept out.
    kept_out: Counts,
    /// Or else why that is not known.
    had: Result<Had, &'static str>,
    /// `None` if the token may not know.
    untracked: Option<BTreeSet<PlayerId>>,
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

    /// Takes in only who is in `part`, and each player's first and last time.
    pub fn widen(&mut self, part: Self) {
        for (instance, players) in part.instances {
            let known = self.instances.entry(instance).or_default();
            for (player, beats) in players {
                let ends = known.entry(player).or_default();
                let Some(Window { from_ms, to_ms }) = span(ends.iter().chain(&beats)) else { continue };
                *ends = [from_ms, to_ms].map(|first_ms| Beat { first_ms, step_ms: 0, count: 1 }).into();
            }
        }
    }

    /// Asks the server what it has, and counts all that was added.
    pub async fn compare(self, server: &Server) -> Comparison {
        let mut comparison = self.ask(server).await;
        comparison.had.iter().for_each(|had| comparison.read.count_into(&mut comparison.counts, had));
        comparison
    }

    /// Asks the server what it has, and counts nothing yet.
    pub async fn ask(self, server: &Server) -> Comparison {
        let had = match self.had(server).await {
            Ok(had) => had.ok_or("the server's answer was partial"),
            Err(_) => Err("that takes a server and a token that give history"),
        };
        let untracked = if had.is_ok() { self.untracked(server).await.ok() } else { None };
        Comparison { read: self, counts: Counts::new(), kept_out: Counts::new(), had, untracked }
    }

    fn players(&self) -> BTreeSet<&PlayerId> {
        self.instances.values().flat_map(BTreeMap::keys).collect()
    }

    fn beats(&self) -> impl Iterator<Item = &Beat> {
        self.instances.values().flat_map(BTreeMap::values).flatten()
    }

    /// The line that tells who, where and when, unless no position was read.
    pub fn describe(&self, zone: &TimeZone) -> Option<String> {
        Some(format!("Read {}.", self.in_words(zone)?))
    }

    /// The same as a part of a sentence.
    pub fn in_words(&self, zone: &TimeZone) -> Option<String> {
        let Window { from_ms, to_ms } = span(self.beats())?;
        let [from, to] = [from_ms, to_ms].map(|time_ms| match Timestamp::from_millisecond(time_ms) {
            Ok(time) => time.to_zoned_datetime(zone.clone()).strftime("%F %T %Z").to_string(),
            Err(_) => time_ms.to_string(),
        });
        let players = listed("player", self.players().into_iter().map(PlayerId::as_str));
        let instances = listed("instance", self.instances.keys().map(InstanceId::as_str));
        Some(format!("{players} on {instances}, from {from} to {to}"))
    }

    /// The times of the server's legs, unless an answer is partial. A session would also span its holes.
    async fn had(&self, server: &Server) -> Result<Option<Had>> {
        let (history, mut had) = (History::new(server)?, Had::new());
        for (instance, players) in &self.instances {
            let Some(window) = span(players.values().flatten()) else { continue };
            let period = Period { from: Some(window.from_ms), to: Some(window.to_ms), world: None };
            let selection = Selection { instance: Some(instance.clone()), period, ..Selection::default() };
            let query = selection.query(&[("kind", &"all"), ("limit", &10_000), ("tolerance", &TOLERANCE)]);
            let answer: Paths = history.whole("/v1/paths", &query).await?;
            if answer.coverage.partial {
                return Ok(None);
            }
            for session in answer.sessions {
                let legs = session.legs.iter().filter_map(|leg| leg.first().zip(leg.last()));
                let legs = legs.map(|(first, last)| Window { from_ms: first.0, to_ms: last.0 });
                had.entry((instance.clone(), session.player_id)).or_default().extend(legs);
            }
        }
        Ok(Some(had))
    }

    /// The server takes their events and stores none. It tells only an admin who they are.
    async fn untracked(&self, server: &Server) -> Result<BTreeSet<PlayerId>> {
        let (history, mut untracked) = (History::new(server)?, BTreeSet::new());
        for player in self.players() {
            let path = format!("/v1/players/{}/privacy", segment(player.as_str()));
            let Privacy { mode } = history.call(Method::GET, &path, &[], None).await?;
            untracked.extend((mode == Mode::Untracked).then(|| player.clone()));
        }
        Ok(untracked)
    }

    fn count_into(&self, counts: &mut Counts, had: &Had) {
        for (instance, players) in &self.instances {
            for (player, beats) in players {
                let key = (instance.clone(), player.clone());
                let more_known = had.get(&key).map_or(0, |had| within(beats, had.clone()));
                let (total, known) = counts.entry(key).or_default();
                *total += beats.iter().map(|beat| u64::from(beat.count)).sum::<u64>();
                *known += more_known;
            }
        }
    }
}

impl Comparison {
    pub fn count(&mut self, part: &Tally) {
        self.had.iter().for_each(|had| part.count_into(&mut self.counts, had));
    }

    /// Counts positions that an erasure has kept out.
    pub fn keep_out(&mut self, part: &Tally) {
        self.had.iter().for_each(|had| part.count_into(&mut self.kept_out, had));
    }

    /// The lines of a report. There are none if no position was read.
    pub fn report(&self) -> Vec<String> {
        let Some(read) = self.read.describe(&TimeZone::system()) else { return Vec::new() };
        if let Err(why) = &self.had {
            return vec![read, format!("Cannot tell how much of it was new: {why}.")];
        }
        let is_untracked = |player: &PlayerId| self.untracked.as_ref().is_some_and(|them| them.contains(player));
        let [all, out] = [&self.counts, &self.kept_out].map(|counts| sum(counts, |player| !is_untracked(player)));
        let (stored, known) = (all.0.saturating_sub(out.0), all.1.saturating_sub(out.1));
        let new = count(stored.saturating_sub(known), "position");
        let mut lines = vec![read, format!("New: {new}. In times that the server had already: {known}.")];
        match &self.untracked {
            None if stored > known => {
                lines.push("A hidden or untracked player would count as new, since only an admin may know.".into());
            }
            Some(them) if !them.is_empty() => {
                let positions = count(sum(&self.counts, is_untracked).0, "position");
                let them = listed("untracked player", them.iter().map(PlayerId::as_str));
                lines.push(format!("Not stored: {positions} of {them}."));
            }
            _ => {}
        }
        lines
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

/// That of the players who are `wanted`.
fn sum(counts: &Counts, wanted: impl Fn(&PlayerId) -> bool) -> (u64, u64) {
    let counts = counts.iter().filter(|((_, player), _)| wanted(player));
    counts.fold((0, 0), |sum, (_, (total, known))| (sum.0 + total, sum.1 + known))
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
    fn only_what_is_stored_can_be_new() {
        let tally = |players: &[&str]| {
            let mut tally = Tally::default();
            players.iter().for_each(|player| (0..10).for_each(|time_ms| tally.add("7", player, time_ms)));
            tally
        };
        let had = ["ada", "erased"]
            .map(|player| (("7".parse().unwrap(), player.parse().unwrap()), vec![Window { from_ms: 0, to_ms: 2 }]));
        let report = |untracked| {
            let (parts, mut read) = ([&["ada", "erased"][..], &["shy"]], Tally::default());
            parts.into_iter().chain(parts).for_each(|part| read.widen(tally(part)));
            assert_eq!(read.beats().count(), 6);
            let (counts, kept_out) = Default::default();
            let mut comparison = Comparison { read, counts, kept_out, had: Ok(had.clone().into()), untracked };
            parts.into_iter().for_each(|part| comparison.count(&tally(part)));
            comparison.keep_out(&tally(&["erased"]));
            comparison.report()[1..].join(" ")
        };
        assert_eq!(
            report(Some(["Shy".parse().unwrap()].into())),
            "New: 7 positions. In times that the server had already: 3. \
             Not stored: 10 positions of 1 untracked player (Shy)."
        );
        assert!(report(None).starts_with("New: 17 positions") && !report(None).contains("shy"));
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
