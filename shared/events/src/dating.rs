//! Gives wall time to events that have none: an instance's last event takes the arrival time, and earlier ones are
//! dated back by game time.
//!
//! No such time is negative or after the arrival, and those of one player never run backwards, even across a rewind,
//! unless the whole request is newest first.

use foldhash::HashMap;
use spoor_model::{GameTime, Tick};

use super::{Checked, What};

/// A moment that is known on both clocks.
#[derive(Debug, Clone, Copy)]
struct Moment {
    tick: Tick,
    time_ms: i64,
}

impl Moment {
    /// The wall time of a tick that is not later than this moment.
    fn date(self, tick: Tick) -> Option<i64> {
        (tick <= self.tick).then(|| (self.time_ms - self.tick.millis_since(tick)).max(0))
    }
}

/// What the later events of an instance have shown.
#[derive(Clone, Copy)]
struct InstanceClock {
    /// What a player's last sample is dated back from.
    anchor: Option<Moment>,
    following_ms: i64,
}

/// What the later samples of a player, or of their camera, have shown.
#[derive(Clone, Copy)]
struct MoverClock {
    anchor: Moment,
    following: Moment,
}

/// Sets `time_ms` where the producer did not.
pub(crate) fn date(events: &mut [Checked<'_>], instance_count: usize, arrival_ms: i64) {
    if events.iter().all(|event| event.dated) {
        return;
    }
    let (movers, mover_count) = number_movers(events);
    if is_newest_first(events, &movers, mover_count) {
        events.reverse();
        date(events, instance_count, arrival_ms);
        return events.reverse();
    }
    let ticks = spread_ticks(events, &movers, mover_count);
    let mut instance_clocks = vec![InstanceClock { anchor: None, following_ms: arrival_ms }; instance_count];
    let mut mover_clocks = vec![None; mover_count];

    for ((event, mover), tick) in events.iter_mut().zip(movers).zip(ticks).rev() {
        let instance = &mut instance_clocks[event.instance];
        let Some(tick) = tick else {
            // A position without either clock keeps the arrival time. Other events go with their neighbour.
            if !event.dated && mover.is_none() {
                event.time_ms = instance.following_ms;
            }
            continue;
        };
        let anchor = if event.dated {
            // Following the producer's own clock keeps the steps between its samples small.
            *instance.anchor.insert(Moment { tick, time_ms: event.time_ms.min(arrival_ms) })
        } else {
            instance.anchor_for(tick, mover.and_then(|mover| mover_clocks[mover]))
        };
        let time_ms = anchor.date(tick).unwrap_or(anchor.time_ms);
        if !event.dated {
            event.time_ms = time_ms;
        }
        instance.following_ms = time_ms;
        if let Some(mover) = mover {
            mover_clocks[mover] = Some(MoverClock { anchor, following: Moment { tick, time_ms } });
        }
    }
    keep_ends_after_what_they_end(events, instance_count, arrival_ms);
}

/// Whether nobody's tick ever rises, and someone's falls more than once. One fall is a reloaded save.
fn is_newest_first(events: &[Checked<'_>], movers: &[Option<usize>], mover_count: usize) -> bool {
    let (mut latest, mut has_falls) = (vec![(Tick::MAX, 0); mover_count], false);
    for (event, mover) in events.iter().zip(movers) {
        let Some(mover) = mover.filter(|_| event.game_time != GameTime::Unknown) else { continue };
        let (tick, (before, steps)) = (event.game_time.earliest(0), latest[mover]);
        if tick > before || event.dated {
            return false;
        }
        latest[mover] = (tick, steps + usize::from(tick < before));
        has_falls |= latest[mover].1 > 2;
    }
    has_falls
}

impl InstanceClock {
    /// A moment at or after `tick` to date it back from.
    fn anchor_for(&mut self, tick: Tick, mover: Option<MoverClock>) -> Moment {
        let anchor = *self.anchor.get_or_insert(Moment { tick, time_ms: self.following_ms });
        match mover {
            Some(mover) if tick <= mover.following.tick => mover.anchor,
            // The game was rewound after this sample. Another player may already have shown when.
            Some(mover) => match anchor.date(tick) {
                Some(time_ms) if time_ms <= mover.following.time_ms => anchor,
                _ => *self.anchor.insert(Moment { tick, time_ms: mover.following.time_ms }),
            },
            // A player who is ahead of the last event, as when a request lists them one by one, moves nobody else.
            None => Moment { tick: tick.max(anchor.tick), ..anchor },
        }
    }
}

/// For each position a number that stands for its instance, player and kind; and how many numbers there are.
fn number_movers(events: &[Checked<'_>]) -> (Vec<Option<usize>>, usize) {
    let mut numbers = HashMap::default();
    let movers = events.iter().map(|event| {
        let What::Position { player, kind, .. } = &event.what else { return None };
        let next = numbers.len();
        Some(*numbers.entry((event.instance, player, kind)).or_insert(next))
    });
    (movers.collect(), numbers.len())
}

/// Each event's tick, with samples that share a whole second spread over it as the compactor will spread them.
/// Otherwise wall time would be a staircase, and simplification would have to keep its steps.
fn spread_ticks(events: &[Checked<'_>], movers: &[Option<usize>], mover_count: usize) -> Vec<Option<Tick>> {
    // A run is a mover's samples in a row with one game time. It is known by the index of the first.
    let (mut latest_runs, mut lengths) = (vec![None::<usize>; mover_count], vec![0; events.len()]);
    let mut places = Vec::with_capacity(events.len());
    for (at, event) in events.iter().enumerate() {
        let run = movers[at].map_or(at, |mover| {
            let latest = &mut latest_runs[mover];
            *latest.insert(latest.filter(|first| events[*first].game_time == event.game_time).unwrap_or(at))
        });
        places.push((run, lengths[run]));
        lengths[run] += 1;
    }
    let ticks = events.iter().zip(places).map(|(event, (run, place))| match event.game_time {
        GameTime::Tick(tick) => Some(tick),
        GameTime::Second(sec) => Tick::new(Tick::from_second(sec).get() + place * Tick::PER_SECOND / lengths[run]),
        GameTime::Unknown => None,
    });
    ticks.collect()
}

/// In a request that lists players one by one, the event after a session end is older than the session's last sample.
fn keep_ends_after_what_they_end(events: &mut [Checked<'_>], instance_count: usize, arrival_ms: i64) {
    let mut preceding_ms = vec![0; instance_count];
    for event in events {
        let has_own_tick = matches!(event.what, What::Record(_)) && event.game_time != GameTime::Unknown;
        if !event.dated && !has_own_tick && !matches!(event.what, What::Position { .. }) {
            event.time_ms = event.time_ms.max(preceding_ms[event.instance]);
        }
        preceding_ms[event.instance] = event.time_ms.min(arrival_ms);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use crate::parse;

    const ARRIVAL: i64 = 1_790_000_000_000;
    const END: &str = r#"{"type":"sessionEnd","playerId":"a"}"#;

    fn at(player: &str, clocks: &str) -> String {
        format!(r#"{{"playerId":"{player}","surface":"s","x":0,"y":0,{clocks}}}"#)
    }

    fn tick(player: &str, tick: u64) -> String {
        at(player, &format!(r#""tick":{tick}"#))
    }

    /// Milliseconds before the arrival.
    fn ages(lines: &[String]) -> Vec<i64> {
        let body = lines.join("\n");
        let parsed = parse(body.as_bytes(), Some(&"1".parse().unwrap()), ARRIVAL, false);
        assert_eq!(parsed.rejections.listed, []);
        parsed.events.iter().map(|event| ARRIVAL - event.time_ms).collect()
    }

    #[test]
    fn each_instance_is_dated_back_from_its_own_last_event() {
        let other = |tick: u64| at("a", &format!(r#""tick":{tick},"instanceId":2"#));
        assert_eq!(
            ages(&[tick("a", 0), other(9000), tick("b", 15), other(9006), tick("a", 60)]),
            [1000, 100, 750, 0, 0]
        );
    }

    #[test]
    fn samples_that_share_a_second_are_spread_over_it() {
        let lines = [("a", 7), ("a", 7), ("b", 7), ("a", 7), ("a", 7), ("b", 7), ("a", 8)]
            .map(|(player, second)| at(player, &format!(r#""sec":{second}"#)));
        assert_eq!(ages(&lines), [1000, 750, 1000, 500, 250, 500, 0]);
    }

    #[test]
    fn what_came_before_a_rewind_stays_before_it() {
        let lines = [600, 660, 540, 900].map(|at| [tick("a", at), tick("b", at)]).concat();
        assert_eq!(ages(&lines), [7000, 7000, 6000, 6000, 6000, 6000, 0, 0]);
    }

    #[test]
    fn a_request_that_is_newest_first_keeps_its_length() {
        assert_eq!(
            ages(&[120, 60, 0].map(|at| [tick("a", at), tick("b", at)]).concat()),
            [0, 0, 1000, 1000, 2000, 2000]
        );
    }

    #[test]
    fn players_listed_one_by_one_are_not_a_rewind() {
        assert_eq!(
            ages(&[tick("a", 0), tick("a", 60), END.into(), tick("b", 0), tick("b", 120)]),
            [2000, 1000, 1000, 2000, 0]
        );
    }

    #[test]
    fn an_action_is_dated_by_its_tick_even_if_it_is_listed_after_later_positions() {
        let action = at("a", r#""tick":30,"type":"action","action":"mined""#);
        assert_eq!(ages(&[tick("a", 0), tick("a", 60), action, tick("a", 120)]), [2000, 1000, 1500, 0]);
    }

    #[test]
    fn a_player_with_a_wild_tick_moves_nobody_else() {
        assert_eq!(ages(&[tick("a", 0), tick("wild", 1 << 30), tick("a", 60)]), [1000, 0, 0]);
    }

    #[test]
    fn an_event_without_game_time_goes_with_the_one_that_follows() {
        let heartbeat = r#"{"type":"heartbeat"}"#.to_owned();
        assert_eq!(ages(&[heartbeat, tick("a", 0), END.into(), tick("a", 60), END.into()]), [1000, 1000, 0, 0, 0]);
    }

    #[test]
    fn an_event_with_both_clocks_dates_earlier_ones_but_never_ahead() {
        let both = |age: i64| at("a", &format!(r#""tick":60,"timeMs":{}"#, ARRIVAL - age));
        assert_eq!(ages(&[tick("a", 0), both(5000), tick("a", 120)]), [6000, 5000, 0]);
        assert_eq!(ages(&[tick("a", 0), both(-5000)]), [1000, -5000]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_players_times_never_run_backwards_or_ahead(
            samples in prop::collection::vec((0..3_usize, prop::sample::select(&["tick", "sec"][..]), 0..8_u32), 0..40),
        ) {
            let lines: Vec<_> = samples
                .iter()
                .map(|(player, clock, value)| at(&player.to_string(), &format!(r#""{clock}":{}"#, value * 20)))
                .collect();
            let mut dated: Vec<_> = samples.iter().zip(ages(&lines)).collect();
            let ticks = |who| samples.iter().filter(move |it| it.0 == who).map(|it| it.2 * if it.1 == "sec" { 60 } else { 1 });
            let falls = |who| ticks(who).zip(ticks(who).skip(1)).filter(|(a, b)| a > b).count();
            if (0..3).all(|who| ticks(who).is_sorted_by(|a, b| a >= b)) && (0..3).any(|who| falls(who) > 1) {
                dated.reverse();
            }
            let mut last_ages = [ARRIVAL; 3];
            for ((player, ..), age) in dated {
                prop_assert!((0..=last_ages[*player]).contains(&age));
                last_ages[*player] = age;
            }
        }
    }
}
