//! Turns one partition's batches into changes to who is online: which events are live, and how much silence has passed.

use std::time::Instant;

use spoor_bus::{Batch, Event, Mover};
use spoor_model::{InstanceId, Partition, Sample};

use crate::{config::Config, hub::Hub, news::News, online::Report};

/// Looking for silent players visits every one of them, so it is not done for each batch.
const SWEEP_INTERVAL_MS: u64 = 500;
/// How far the times of events that belong together may differ.
const JITTER_MS: i64 = 2000;

/// The events of a batch that were not shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Skipped {
    pub late: u64,
    pub repeated: u64,
    pub no_room: u64,
}

#[derive(Debug)]
pub struct Feed {
    partition: Partition,
    partitions: u16,
    max_lateness_ms: i64,
    silence_ms: i64,
    news: News,
    /// How long the bus has been out of reach in all. Silence is measured on wall time less this, a clock that stands
    /// still while nobody could have been heard.
    outages_ms: i64,
    swept_ms: i64,
    /// Nobody of this partition was last heard earlier. While nobody leaves, this spares nearly every sweep.
    heard_since_ms: i64,
}

impl Feed {
    pub fn new(partition: Partition, partitions: u16, config: &Config) -> Self {
        let max_lateness_ms = config.max_lateness.as_millis() as i64;
        let (silence_ms, news) = (config.silence.as_millis() as i64, News::default());
        Self { partition, partitions, max_lateness_ms, silence_ms, news, outages_ms: 0, swept_ms: 0, heard_since_ms: 0 }
    }

    /// Applies the events that are live and new.
    pub fn apply(&mut self, batch: &Batch, now: Instant, hub: &mut Hub) -> Skipped {
        if batch.header.backfill.is_some() {
            return Skipped::default();
        }
        let (records, repeated) = hub.change(|online, _| self.news.admit(batch, online));
        let (records, late) = (&*records, (batch.records.len() - records.len() - repeated) as u64);
        let mut skipped = Skipped { late, repeated: repeated as u64, ..Skipped::default() };
        let oldest_ms = batch.header.accepted_ms.saturating_sub(self.max_lateness_ms);
        let accepted_ms = batch.header.accepted_ms;
        let heard_ms = accepted_ms.saturating_sub(self.outages_ms);
        self.heard_since_ms = self.heard_since_ms.min(heard_ms);
        // A clock that is likely to be slow is shown before ingest is sure enough to correct it.
        let live_ms = |instance: &InstanceId, time_ms: i64| {
            let skew = || batch.header.skew(instance).filter(|skew| !skew.is_corrected);
            let time_ms = if time_ms >= oldest_ms { time_ms } else { time_ms - skew()?.ahead_ms };
            (time_ms >= oldest_ms).then_some(time_ms)
        };
        // An end that comes late leaves those who have been seen since. A prompt one ends them whatever their dates.
        let until_ms = |end_ms: i64| {
            if end_ms + JITTER_MS < batch.header.accepted_ms { end_ms + JITTER_MS } else { i64::MAX }
        };
        // Viewers see a batch all at once, so only the last of each mover's live positions counts.
        let mut last = vec![0; batch.movers.len()];
        for record in records {
            if let Event::Position { mover, sample } = &record.event
                && live_ms(&batch.movers[*mover].instance, sample.time_ms).is_some()
            {
                last[*mover] = record.index;
            }
        }
        hub.change(|online, journal| {
            for record in records {
                let live_ms = record.instance(&batch.movers).and_then(|instance| live_ms(instance, record.time_ms()));
                match (&record.event, live_ms) {
                    (Event::Position { mover, .. }, Some(_)) if record.index < last[*mover] => {}
                    (Event::Position { mover, sample }, Some(time_ms)) => {
                        let Mover { instance, player, surface, kind } = &batch.movers[*mover];
                        let sample = Sample { time_ms, ..*sample };
                        let report = Report { instance, surface, player, kind: *kind, sample, accepted_ms, heard_ms };
                        skipped.no_room += u64::from(!online.report(report, now, journal));
                    }
                    (Event::SessionEnd { instance, player, kind, .. }, Some(time_ms)) => {
                        online.end_session(instance, player, *kind, until_ms(time_ms), journal);
                    }
                    (Event::InstanceStop { instance, .. }, Some(time_ms)) => {
                        online.stop_instance(instance, until_ms(time_ms), journal)
                    }
                    (Event::Position { .. } | Event::SessionEnd { .. } | Event::InstanceStop { .. }, None) => {
                        skipped.late += 1
                    }
                    // Each partition gets a copy, whose place in that stream says what came before it.
                    (Event::Erase(erasure), _) => online.erase(erasure, |instance| self.has(instance), journal),
                    (Event::Heartbeat(_) | Event::Dataset(_), _) => {}
                }
            }
        });
        // The batch's time and not the present, or a reader that is behind would take its backlog for silence.
        self.heard_until(batch.header.accepted_ms, hub);
        skipped
    }

    /// Everything that was accepted up to `time_ms` has been applied, so whoever is missing is really silent.
    pub fn heard_until(&mut self, time_ms: i64, hub: &mut Hub) {
        if time_ms.abs_diff(self.swept_ms) < SWEEP_INTERVAL_MS {
            return;
        }
        self.swept_ms = time_ms;
        self.news.forget_before(time_ms - self.max_lateness_ms);
        let until_ms = time_ms.saturating_sub(self.outages_ms);
        if until_ms.saturating_sub(self.silence_ms) >= self.heard_since_ms {
            self.heard_since_ms =
                hub.change(|online, journal| online.time_out(until_ms, |instance| self.has(instance), journal));
        }
    }

    fn has(&self, instance: &InstanceId) -> bool {
        Partition::of(instance.as_str(), self.partitions) == self.partition
    }

    /// The bus was out of reach for this long, which does not count as silence.
    pub fn note_outage(&mut self, duration_ms: i64) {
        self.outages_ms += duration_ms;
    }
}

#[cfg(test)]
mod tests {
    use spoor_api::live::Frame;
    use spoor_bus::{BatchHeader, Indexed, Retry};
    use spoor_model::{GameTime, Kind, Skew};

    use super::*;
    use crate::groups::Interest;

    fn start() -> (Feed, Hub) {
        (Feed::new(Partition::of("7", 8), 8, &Config::default()), Hub::new(Config::default()))
    }

    fn at(x: f64, time_ms: i64) -> Event {
        Event::Position { mover: 0, sample: Sample { time_ms, game_time: GameTime::Unknown, x, y: 0.0 } }
    }

    fn end(time_ms: i64) -> Event {
        Event::SessionEnd {
            instance: "7".parse().unwrap(),
            player: "ada".parse().unwrap(),
            kind: Kind::Player,
            time_ms,
        }
    }

    fn stop(time_ms: i64) -> Event {
        Event::InstanceStop { instance: "7".parse().unwrap(), time_ms }
    }

    fn batch(accepted_ms: i64, sequence: u64, events: Vec<Event>) -> Batch {
        let retry = Some(Retry { producer: "game".parse().unwrap(), sequence, fingerprint: None });
        let (instance, player, surface) = ("7".parse().unwrap(), "ada".parse().unwrap(), "nauvis".parse().unwrap());
        Batch {
            header: BatchHeader { accepted_ms, backfill: None, verbatim: false, retry, skews: Vec::new() },
            movers: vec![Mover { instance, player, surface, kind: Kind::Player }],
            records: events.into_iter().zip(0..).map(|(event, index)| Indexed { index, event }).collect(),
        }
    }

    /// The x of everyone in a snapshot.
    fn shown(hub: &mut Hub) -> Vec<f64> {
        let mut subscription = hub.join(Interest::default());
        let frame = hub.next_part(&mut subscription, Instant::now(), 0).unwrap();
        let Frame::Snapshot(snapshot) = serde_json::from_slice(&frame.bytes).unwrap() else { panic!("{frame:?}") };
        snapshot.positions.iter().map(|position| position.x).collect()
    }

    #[test]
    fn events_over_a_minute_late_neither_move_nor_end_anyone() {
        let (mut feed, mut hub) = start();
        let events = vec![at(1.0, 40_000), at(2.0, 39_999), end(39_999), stop(39_999)];
        let skipped = feed.apply(&batch(100_000, 1, events), Instant::now(), &mut hub);
        assert_eq!((skipped.late, shown(&mut hub)), (3, vec![1.0]));
        feed.apply(&batch(100_000, 2, vec![stop(40_000)]), Instant::now(), &mut hub);
        assert!(shown(&mut hub).is_empty());
    }

    #[test]
    fn an_end_from_before_a_players_latest_position_leaves_them_on_the_map() {
        let (mut feed, mut hub) = start();
        let events = vec![at(1.0, 2_000_000), end(200_000), stop(200_000), end(1_970_000), stop(1_970_000)];
        feed.apply(&batch(2_000_000, 1, events), Instant::now(), &mut hub);
        assert_eq!(shown(&mut hub), [1.0]);
        feed.apply(&batch(2_000_000, 2, vec![at(2.0, 3_200_000), end(2_000_000)]), Instant::now(), &mut hub);
        assert!(shown(&mut hub).is_empty());
    }

    #[test]
    fn a_clock_that_is_likely_to_be_slow_is_live() {
        let (mut feed, mut hub) = start();
        let mut slow = batch(100_000, 1, vec![at(1.0, 10_000)]);
        slow.header.skews.push(("7".parse().unwrap(), Skew { ahead_ms: -90_000, is_corrected: false }));
        feed.apply(&slow, Instant::now(), &mut hub);
        assert_eq!(shown(&mut hub), [1.0]);
    }

    #[test]
    fn a_backfill_is_not_live() {
        let (mut feed, mut hub) = start();
        let mut recording = batch(0, 1, vec![at(1.0, 0)]);
        recording.header.backfill = Some("file".parse().unwrap());
        feed.apply(&recording, Instant::now(), &mut hub);
        assert!(shown(&mut hub).is_empty());
    }

    #[test]
    fn a_retry_neither_moves_nor_resurrects_anyone() {
        let (mut feed, mut hub) = start();
        let first = batch(0, 1, vec![at(1.0, 0)]);
        for (later, expected) in [(batch(0, 2, vec![at(5.0, 0)]), vec![5.0]), (batch(0, 3, vec![end(0)]), vec![])] {
            feed.apply(&first, Instant::now(), &mut hub);
            feed.apply(&later, Instant::now(), &mut hub);
            assert_eq!(feed.apply(&first, Instant::now(), &mut hub).repeated, 1);
            assert_eq!(shown(&mut hub), expected);
        }
    }

    #[test]
    fn a_new_count_is_shown_and_a_late_batch_only_where_nothing_has_overtaken_it() {
        let (mut feed, mut hub) = start();
        let mut send = |sequence, player: &str, time_ms, event: fn(i64) -> Event| {
            let (mut batch, reach) =
                (batch(9000, sequence, vec![event(time_ms)]), spoor_model::Reach { time_ms, tick: 0 });
            batch.movers[0].player = player.parse().unwrap();
            let fingerprint = spoor_model::Fingerprint { digest: time_ms as u32, reach, is_dated: true };
            batch.header.retry.as_mut().unwrap().fingerprint = Some(fingerprint);
            feed.apply(&batch, Instant::now(), &mut hub);
            shown(&mut hub).iter().sum::<f64>()
        };
        let walk: fn(i64) -> Event = |time_ms| at(time_ms as f64, time_ms);
        assert_eq!([send(1, "ada", 100, walk), send(1, "ada", 200, walk)], [100.0, 200.0]);
        assert_eq!([send(5, "ada", 500, walk), send(2, "ada", 300, walk), send(3, "ada", 400, end)], [500.0; 3]);
        assert_eq!([send(9, "ada", 900, end), send(6, "ada", 600, walk)], [0.0; 2]);
        assert_eq!([send(7, "bo", 700, walk), send(8, "bo", 800, walk)], [700.0, 800.0]);
    }

    #[test]
    fn an_outage_does_not_count_as_silence() {
        let (mut feed, mut hub) = start();
        feed.apply(&batch(0, 1, vec![at(1.0, 0)]), Instant::now(), &mut hub);
        feed.note_outage(300_000);
        feed.heard_until(359_000, &mut hub);
        assert_eq!(shown(&mut hub), [1.0]);
        feed.heard_until(360_000, &mut hub);
        assert!(shown(&mut hub).is_empty());
    }

    #[test]
    fn a_player_times_out_punctually_whatever_the_sweeps_before_have_found() {
        let (mut feed, mut hub) = start();
        // The first sweep finds nobody, and the second finds the player.
        feed.heard_until(100_000, &mut hub);
        for (sequence, time_ms) in [(1, 110_000), (2, 150_000)] {
            feed.apply(&batch(time_ms, sequence, vec![at(1.0, time_ms)]), Instant::now(), &mut hub);
        }
        for (time_ms, expected) in [(170_000, 1), (209_500, 1), (210_000, 0)] {
            feed.heard_until(time_ms, &mut hub);
            assert_eq!(shown(&mut hub).len(), expected, "at {time_ms}");
        }
    }

    #[test]
    fn only_a_players_own_partition_times_them_out_and_it_need_not_be_idle() {
        let (mut feed, mut hub) = start();
        feed.apply(&batch(0, 1, vec![at(1.0, 0)]), Instant::now(), &mut hub);
        Feed::new(Partition::of("2", 8), 8, &Config::default()).heard_until(60_000, &mut hub);
        assert_eq!(shown(&mut hub), [1.0]);
        feed.apply(&batch(60_000, 2, Vec::new()), Instant::now(), &mut hub);
        assert!(shown(&mut hub).is_empty());
    }
}
