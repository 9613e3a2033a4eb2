//! Plays recorded paths into a hub as if they were live. It holds only the next few seconds, whatever the delay.

use std::{sync::Arc, time::Instant};

use foldhash::{HashMap, HashSet};
use spoor_api::live::compact::STEPS_PER_TILE;
use spoor_bus::{Replay, ReplayedSession};
use spoor_model::{GameTime, InstanceId, Kind, PlayerId, Point, Sample, Window};
use spoor_paths::{EndReason, leg};
use spoor_privacy::{Directives, Erasure};

use crate::{config::Config, freshness::Staleness, hub::Hub, online::Report, whereabouts::REPORT_GAP_MS};

/// A player stays this long after their last sample, so that even a session of one sample is seen.
const LINGER_MS: i64 = 500;

#[derive(Debug)]
pub struct Playback {
    silence_ms: i64,
    /// Nobody is shown until they are known.
    directives: Option<Arc<Directives>>,
    replay: Replay,
    /// The time that `replay` covers.
    window: Window,
    /// Since when the replays have been partial.
    partial_since_ms: Option<i64>,
    shown: HashSet<(InstanceId, PlayerId)>,
}

impl Playback {
    pub fn new(config: &Config) -> Self {
        Self {
            silence_ms: config.silence.as_millis() as i64,
            directives: None,
            replay: Replay::default(),
            window: Window::NEVER,
            partial_since_ms: None,
            shown: HashSet::default(),
        }
    }

    /// Takes the paths of a window. While a compactor hands over, the whole replay from before serves for as long as it
    /// lasts past `needed_ms`.
    pub fn load(&mut self, replay: Replay, window: Window, needed_ms: i64) {
        if replay.partial && !self.replay.partial && self.window.covers(Window { to_ms: needed_ms, ..window }) {
            return;
        }
        self.partial_since_ms = replay.partial.then(|| self.partial_since_ms.unwrap_or(window.from_ms));
        (self.replay, self.window) = (replay, window);
        self.drop_erased();
    }

    /// Takes new directives. Whoever they hide or erase leaves the hub at once, and without being named.
    pub fn obey(&mut self, directives: Arc<Directives>, hub: &mut Hub) {
        let known = self.directives.as_ref().and_then(|known| known.erasures.last()).map_or(0, |last| last.number);
        hub.change(|online, journal| {
            online.obey(directives.clone(), journal);
            for erasure in directives.erasures.iter().filter(|erasure| erasure.number > known) {
                online.erase(&Erasure { window: Window::ALL, ..erasure.clone() }, |_| true, journal);
            }
        });
        self.directives = Some(directives);
        self.drop_erased();
    }

    /// Drops every session that an erasure may touch of which query did not know yet. The next replay brings the rest back.
    fn drop_erased(&mut self) {
        let Replay { sessions, last_erasure, .. } = &mut self.replay;
        let erasures = self.directives.iter().flat_map(|directives| &directives.erasures);
        for erasure in erasures.filter(|erasure| erasure.number > *last_erasure) {
            sessions
                .retain(|it| !(erasure.has_place(&it.instance, &it.surface) && erasure.has_player(it.player.as_str())));
        }
    }

    /// Brings the hub to a time, or as far as the replay goes. Returns false while there is nothing to play.
    pub fn show(&mut self, wanted_ms: i64, now: Instant, hub: &mut Hub) -> bool {
        if self.directives.is_none() || self.window == Window::NEVER {
            return false;
        }
        let time_ms = wanted_ms.min(self.window.to_ms);
        let mut latest = HashMap::<_, &ReplayedSession>::default();
        for session in self.replay.sessions.iter().filter(|session| session.start_ms <= time_ms) {
            let known = latest.entry((session.instance.clone(), session.player.clone())).or_insert(session);
            if known.start_ms < session.start_ms {
                *known = session;
            }
        }
        let mut shown = HashSet::default();
        hub.change(|online, journal| {
            for (who, session) in latest {
                let Some(point) = place_at(session, time_ms, self.silence_ms) else { continue };
                // An interpolated place would take 17 digits in every frame of JSON.
                let [x, y] = [point.x, point.y].map(|tiles| (tiles * STEPS_PER_TILE).round() / STEPS_PER_TILE);
                let sample = Sample { time_ms: point.time_ms, game_time: GameTime::Tick(point.tick), x, y };
                let ReplayedSession { instance, surface, player, .. } = session;
                let (kind, accepted_ms, heard_ms) = (Kind::Player, time_ms, time_ms);
                online.report(Report { instance, surface, player, kind, sample, accepted_ms, heard_ms }, now, journal);
                shown.insert(who);
            }
            for (instance, player) in self.shown.difference(&shown) {
                online.end_session(instance, player, Kind::Player, i64::MAX, journal);
            }
            online.time_out(time_ms, |_| true, journal);
            online.release_held(now, journal);
        });
        self.shown = shown;
        let ran_out_ms = (time_ms < wanted_ms).then_some(time_ms);
        hub.set_staleness(Staleness::everywhere(self.partial_since_ms.or(ran_out_ms)));
        true
    }
}

/// Where the live view had a player at a time: on their path, or else where they were last heard of.
fn place_at(session: &ReplayedSession, time_ms: i64, silence_ms: i64) -> Option<Point> {
    let stays_ms = |reason| match reason {
        // The next session begins with the next report, and takes this one's place.
        EndReason::SurfaceChange | EndReason::Rewind | EndReason::ClockStep => REPORT_GAP_MS,
        EndReason::Left | EndReason::InstanceStop | EndReason::Erased => LINGER_MS,
        EndReason::Timeout => silence_ms,
    };
    if session.end.is_some_and(|(end_ms, reason)| time_ms > end_ms + stays_ms(reason)) {
        return None;
    }
    let on_leg = |points: &Vec<Point>| {
        leg::at_time(points, time_ms).or(points.last().filter(|last| last.time_ms < time_ms).copied())
    };
    let point = session.legs.iter().filter_map(on_leg).max_by_key(|point| point.time_ms)?;
    (time_ms - point.time_ms < silence_ms).then_some(point)
}

#[cfg(test)]
mod tests {
    use spoor_api::live::Frame;
    use spoor_model::Tick;
    use spoor_privacy::{Directive, Mode, NameHash};

    use super::*;
    use crate::groups::Interest;

    const WINDOW: Window = Window { from_ms: 0, to_ms: 100_000 };

    /// `legs` has the time and the x of each point.
    fn session(player: &str, surface: &str, legs: &[&[(i64, f64)]], end: Option<EndReason>) -> ReplayedSession {
        let point = |&(time_ms, x): &(i64, f64)| Point { time_ms, tick: Tick::from_wall_time(time_ms), x, y: 0.0 };
        let legs = Vec::from_iter(legs.iter().map(|points| Vec::from_iter(points.iter().map(point))));
        ReplayedSession {
            player: player.parse().unwrap(),
            instance: "7".parse().unwrap(),
            surface: surface.parse().unwrap(),
            start_ms: legs[0][0].time_ms,
            end: end.map(|reason| (legs.concat().last().unwrap().time_ms, reason)),
            legs,
        }
    }

    fn two_standing() -> Replay {
        let stands = |player| session(player, "nauvis", &[&[(0, 1.0), (100_000, 1.0)]], None);
        Replay { sessions: vec![stands("ada"), stands("bo")], ..Replay::default() }
    }

    fn playing(replay: Replay) -> (Playback, Hub) {
        let (mut playback, mut hub) = (Playback::new(&Config::default()), Hub::new(Config::default()));
        playback.load(replay, WINDOW, 0);
        assert!(!playback.show(0, Instant::now(), &mut hub), "it waits for the directives");
        playback.obey(Arc::default(), &mut hub);
        (playback, hub)
    }

    fn snapshot(hub: &mut Hub) -> String {
        let mut subscription = hub.join(Interest::default());
        let frame = hub.next_part(&mut subscription, Instant::now(), 0).unwrap();
        let Frame::Snapshot(snapshot) = serde_json::from_slice(&frame.bytes).unwrap() else { panic!("{frame:?}") };
        let mut told =
            Vec::from_iter(snapshot.positions.iter().map(|it| format!("{}@{}:{}", it.player_id, it.surface, it.x)));
        told.sort();
        told.extend(snapshot.stale_since_ms.map(|since_ms| format!("stale since {since_ms}")));
        told.join(" ")
    }

    fn at(time_ms: i64, playback: &mut Playback, hub: &mut Hub) -> String {
        assert!(playback.show(time_ms, Instant::now(), hub));
        snapshot(hub)
    }

    #[test]
    fn a_player_comes_walks_jumps_changes_surface_and_leaves_each_at_its_time() {
        let walk: [&[_]; 2] = [&[(1000, 0.0), (3000, 8.0)], &[(4000, 900.0)]];
        let sessions = vec![
            session("ada", "vulcanus", &[&[(9000, 5.0), (10_000, 6.0)]], Some(EndReason::Left)),
            session("ada", "nauvis", &walk, Some(EndReason::SurfaceChange)),
        ];
        let (mut playback, mut hub) = playing(Replay { sessions, ..Replay::default() });
        for (time_ms, expected) in [
            (999, ""),
            (1500, "ada@nauvis:2"),
            (3999, "ada@nauvis:8"),
            (8999, "ada@nauvis:900"),
            (9000, "ada@vulcanus:5"),
            (11_000, ""),
        ] {
            assert_eq!(at(time_ms, &mut playback, &mut hub), expected, "at {time_ms}");
        }
    }

    #[test]
    fn an_open_session_stays_until_it_has_been_silent_for_too_long() {
        let sessions = vec![session("ada", "nauvis", &[&[(1000, 3.0)]], None)];
        let (mut playback, mut hub) = playing(Replay { sessions, ..Replay::default() });
        assert_eq!([60_999, 61_000].map(|ms| at(ms, &mut playback, &mut hub)), ["ada@nauvis:3", ""]);
    }

    #[test]
    fn whoever_is_hidden_or_erased_goes_at_once_and_an_older_replay_does_not_bring_them_back() {
        let player = NameHash::of("ada");
        let erasure =
            Erasure { number: 1, ordered_ms: 0, player: Some(player), instance: None, surface: None, window: WINDOW };
        for directive in [Directive::Privacy { player, mode: Mode::Hidden }, Directive::Erase(erasure)] {
            let (mut playback, mut hub) = playing(two_standing());
            assert_eq!(at(0, &mut playback, &mut hub), "ada@nauvis:1 bo@nauvis:1");
            let mut directives = Directives::default();
            directives.apply(directive);
            playback.obey(directives.into(), &mut hub);
            assert_eq!([snapshot(&mut hub), at(200, &mut playback, &mut hub)], ["bo@nauvis:1"; 2]);
            playback.load(two_standing(), WINDOW, 0);
            assert_eq!(at(400, &mut playback, &mut hub), "bo@nauvis:1");
        }
    }

    #[test]
    fn it_is_stale_once_the_replay_has_run_out_or_only_a_partial_one_is_left() {
        let (mut playback, mut hub) = playing(two_standing());
        let (partial, later) =
            (Replay { partial: true, ..Replay::default() }, Window { from_ms: 90_000, to_ms: 190_000 });
        playback.load(partial.clone(), later, 95_000);
        assert_eq!(at(95_000, &mut playback, &mut hub), "ada@nauvis:1 bo@nauvis:1");
        assert_eq!(at(100_001, &mut playback, &mut hub), "ada@nauvis:1 bo@nauvis:1 stale since 100000");
        playback.load(partial, later, 105_000);
        assert_eq!(at(105_000, &mut playback, &mut hub), "stale since 90000");
        playback.load(Replay::default(), later, 105_000);
        assert_eq!(at(106_000, &mut playback, &mut hub), "");
    }
}
