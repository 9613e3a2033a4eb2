//! Drives the hub and its viewers by hand, and reads the frames as a client would.

use std::collections::BTreeMap;

use futures_util::FutureExt;
use proptest::{prelude::*, test_runner::RngSeed};
use spoor_api::live::{Changes, Filter, Frame, Kinds};
use spoor_model::{GameTime, Kind, Partition, Sample, Tick, Window};
use spoor_privacy::{Directives, Erasure, Mode, NameHash};
use spoor_runtime::Reach;

use super::*;
use crate::{freshness::Freshness, online::Report};

mod parts;

/// A hub with a clock that the test moves.
struct Scene {
    hub: Hub,
    start: Instant,
    now_ms: i64,
    /// How long before the present the next positions are dated.
    lateness_ms: i64,
}

/// An instance, a player and a kind.
type Who = (&'static str, &'static str, Kind);

const ADA: Who = ("7", "ada", Kind::Player);
const ADAS_CAMERA: Who = ("7", "ada", Kind::Camera);
const ADA_ON_8: Who = ("8", "ADA", Kind::Player);
const BO: Who = ("7", "bo", Kind::Player);
const CY: Who = ("8", "cy", Kind::Player);

impl Scene {
    fn new() -> Self {
        Self::with(Config::default())
    }

    fn with(config: Config) -> Self {
        Self { hub: Hub::new(config), start: Instant::now(), now_ms: 0, lateness_ms: 0 }
    }

    fn now(&self) -> Instant {
        self.start + Duration::from_millis(self.now_ms as u64)
    }

    fn wait(&mut self, ms: i64) {
        self.now_ms += ms;
        let (now, now_ms) = (self.now(), self.now_ms);
        self.hub.change(|online, journal| {
            online.release_held(now, journal);
            online.time_out(now_ms, |_| true, journal);
        });
    }

    /// Reports the places in one batch.
    fn walk(&mut self, (instance, player, kind): Who, surface: &str, xs: &[f64]) -> bool {
        let (instance, surface, player) =
            (&instance.parse().unwrap(), &surface.parse().unwrap(), &player.parse().unwrap());
        let (now, time_ms) = (self.now(), self.now_ms - self.lateness_ms);
        self.hub.change(|online, journal| {
            xs.iter().all(|&x| {
                let sample = Sample { time_ms, game_time: GameTime::Tick(Tick::saturating(216_015)), x, y: -3.25 };
                let (accepted_ms, heard_ms) = (self.now_ms, self.now_ms);
                online.report(Report { instance, surface, player, kind, sample, accepted_ms, heard_ms }, now, journal)
            })
        })
    }

    fn at(&mut self, who: Who, x: f64) {
        assert!(self.walk(who, "nauvis", &[x]));
    }

    fn end(&mut self, (instance, player, kind): Who) {
        let (instance, player) = (instance.parse().unwrap(), player.parse().unwrap());
        self.hub.change(|online, journal| online.end_session(&instance, &player, kind, i64::MAX, journal));
    }

    fn stop(&mut self, instance: &str) {
        self.hub.change(|online, journal| online.stop_instance(&instance.parse().unwrap(), i64::MAX, journal));
    }

    fn hide(&mut self, players: &[&str]) {
        let modes = players.iter().map(|player| (NameHash::of(player), Mode::Hidden)).collect();
        self.hub.change(|online, journal| online.obey(Directives { modes, ..Directives::default() }.into(), journal));
    }

    fn join(&mut self, fields: &[(&str, &str)]) -> Subscription {
        let mut filter = Filter::default();
        fields.iter().for_each(|(field, value)| filter.set(field, value).unwrap());
        self.hub.join(Interest { filter, ..Interest::default() })
    }

    /// A viewer that has had its snapshot.
    fn watch(&mut self, fields: &[(&str, &str)]) -> Subscription {
        let mut subscription = self.join(fields);
        assert!(self.told(&mut subscription).starts_with("snapshot"));
        subscription
    }

    /// The next frame, for a viewer that asks only when it is woken.
    fn pull(&mut self, subscription: &mut Subscription) -> Option<Part> {
        subscription.behind().now_or_never()?;
        Some(self.hub.next_part(subscription, self.now(), self.now_ms).expect("a viewer is not woken for nothing"))
    }

    /// The next frame in short, such as `-bo ada@1`.
    fn told(&mut self, subscription: &mut Subscription) -> String {
        let Some(frame) = self.pull(subscription) else { return String::new() };
        let (is_snapshot, changes) = decode(&frame);
        let eye = |kind| if kind == Kind::Camera { "'s camera" } else { "" };
        let left = changes.left.iter().map(|left| format!("-{}{}", left.player_id, eye(left.kind)));
        let positions = changes.positions.iter().map(|at| format!("{}{}@{}", at.player_id, eye(at.kind), at.x));
        let mut words: Vec<_> = left.chain(positions).collect();
        words.sort();
        is_snapshot.then(|| "snapshot".to_owned()).into_iter().chain(words).collect::<Vec<_>>().join(" ")
    }
}

fn decode(encoded: &Part) -> (bool, Changes) {
    let frame: Frame = serde_json::from_slice(&encoded.bytes).unwrap();
    assert_eq!(serde_json::to_string(&frame).unwrap(), encoded.bytes);
    match frame {
        Frame::Snapshot(changes) => (true, changes),
        Frame::Update(changes) => (false, changes),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_hidden_player_wakes_only_admins_and_is_never_named_to_others() {
    let mut scene = Scene::new();
    scene.at(ADA, 1.0);
    let (mut member, mut admin) =
        (scene.watch(&[]), scene.hub.join(Interest { reach: Reach::ALL, ..Interest::default() }));
    scene.hide(&["ada"]);
    assert_eq!([scene.told(&mut member), scene.told(&mut admin)], ["snapshot", "snapshot ada@1"]);
    scene.end(ADA);
    scene.at(ADAS_CAMERA, 2.0);
    assert_eq!(scene.told(&mut member), "");
    scene.at(BO, 3.0);
    scene.end(BO);
    assert_eq!([scene.told(&mut member), scene.told(&mut admin)], ["-bo", "-ada -bo"]);
    scene.at(ADA, 4.0);
    scene.hide(&[]);
    assert_eq!(scene.told(&mut member), "snapshot ada@4");
}

#[test]
fn an_erasure_leaves_the_name_nowhere_in_the_hub() {
    let mut scene = Scene::new();
    let (mut quick, mut slow) = (scene.watch(&[]), scene.watch(&[]));
    for surface in ["gleba", "nauvis"] {
        scene.walk(("7", "Rumpel", Kind::Player), surface, &[1.0]);
    }
    scene.at(BO, 2.0);
    assert_eq!(scene.told(&mut quick), "-Rumpel Rumpel@1 bo@2");
    let player = Some(NameHash::of("Rumpel"));
    let erasure = Erasure { number: 1, ordered_ms: 0, player, instance: None, surface: None, window: Window::ALL };
    scene.hub.change(|online, journal| online.erase(&erasure, |_| true, journal));
    assert!(!format!("{:?}", scene.hub).contains("Rumpel"));
    assert_eq!([scene.told(&mut quick), scene.told(&mut slow)], ["snapshot bo@2"; 2]);
}

#[test]
fn the_first_frame_is_a_snapshot_with_the_public_fields() {
    let mut scene = Scene::new();
    scene.wait(250);
    scene.at(("7", "\"a\\", Kind::Player), 12.5);
    let mut viewer = scene.join(&[]);
    assert_eq!(
        scene.pull(&mut viewer).unwrap().bytes,
        r#"{"type":"snapshot","nowMs":250,"positions":[{"playerId":"\"a\\","instanceId":"7","surface":"nauvis","x":12.5,"y":-3.25,"sec":3600,"tick":216015,"timeMs":250}],"left":[]}"#
    );
    assert_eq!(scene.told(&mut viewer), "");
}

#[test]
fn a_tile_since_the_last_broadcast_goes_out_at_once() {
    let mut scene = Scene::new();
    scene.at(ADA, 0.0);
    let mut viewer = scene.watch(&[]);
    scene.at(ADA, 0.5);
    assert_eq!(scene.told(&mut viewer), "");
    scene.at(ADA, 1.0);
    assert_eq!(scene.told(&mut viewer), "ada@1");
    scene.wait(250);
    assert_eq!(scene.told(&mut viewer), "");
}

#[test]
fn a_smaller_change_goes_out_after_250_ms_without_another_report() {
    let mut scene = Scene::new();
    scene.at(ADA, 0.0);
    let mut viewer = scene.watch(&[]);
    scene.at(ADA, 0.25);
    scene.wait(249);
    assert_eq!(scene.told(&mut viewer), "");
    scene.wait(1);
    assert_eq!(scene.told(&mut viewer), "ada@0.25");
    scene.wait(250);
    scene.at(ADA, 0.5);
    assert_eq!(scene.told(&mut viewer), "ada@0.5");
}

#[test]
fn a_batch_is_one_broadcast_of_its_last_place() {
    let mut scene = Scene::new();
    scene.at(ADA, 0.0);
    let mut viewer = scene.watch(&[]);
    scene.walk(ADA, "nauvis", &[0.5, 1.0, 1.5]);
    assert_eq!(scene.told(&mut viewer), "ada@1.5");
    scene.wait(250);
    assert_eq!(scene.told(&mut viewer), "");
}

#[test]
fn a_standing_player_stays_online_and_is_refreshed_seldom() {
    let mut scene = Scene::new();
    scene.at(ADA, 0.0);
    let mut viewer = scene.watch(&[]);
    for report in 1..=30 {
        scene.wait(5_000);
        scene.at(ADA, 0.0);
        assert_eq!(scene.told(&mut viewer), if report % 3 == 0 { "ada@0" } else { "" });
    }
}

#[test]
fn a_filter_picks_what_is_shown_and_who_is_woken() {
    let mut scene = Scene::new();
    let cases: [(&[_], _); 7] = [
        (&[], "ada@1 bo@2 cy@3"),
        (&[("instance", "7")], "ada@1 bo@2"),
        (&[("surface", "nauvis")], "ada@1 cy@3"),
        (&[("instance", "7"), ("surface", "gleba")], "bo@2"),
        (&[("player", "ada"), ("kind", "all")], "ada's camera@4 ada@1"),
        (&[("kind", "camera")], "ada's camera@4"),
        (&[("player", "ada"), ("instance", "8")], ""),
    ];
    let viewers = cases.map(|(fields, _)| scene.watch(fields));
    scene.at(ADA, 1.0);
    scene.walk(BO, "gleba", &[2.0]);
    scene.at(CY, 3.0);
    scene.walk(ADAS_CAMERA, "gleba", &[4.0]);
    for (mut viewer, (fields, expected)) in viewers.into_iter().zip(cases) {
        assert_eq!(scene.told(&mut viewer), expected);
        let mut newcomer = scene.join(fields);
        assert_eq!(scene.told(&mut newcomer), format!("snapshot {expected}").trim());
    }
}

#[test]
fn a_surface_change_leaves_the_old_surface() {
    let mut scene = Scene::new();
    scene.at(ADA, 0.0);
    let filters: [&[_]; 3] = [&[], &[("surface", "nauvis")], &[("surface", "gleba")]];
    let viewers = filters.map(|fields| scene.watch(fields));
    scene.walk(ADA, "gleba", &[0.0]);
    assert_eq!(viewers.map(|mut viewer| scene.told(&mut viewer)), ["-ada ada@0", "-ada", "ada@0"]);
}

#[test]
fn a_session_end_closes_the_camera_too_but_not_the_other_way_round() {
    let mut scene = Scene::new();
    scene.at(ADA, 0.0);
    scene.at(ADAS_CAMERA, 0.0);
    let mut viewer = scene.watch(&[("kind", "all")]);
    scene.end(ADAS_CAMERA);
    assert_eq!(scene.told(&mut viewer), "-ada's camera");
    scene.at(ADAS_CAMERA, 5.0);
    assert_eq!(scene.told(&mut viewer), "ada's camera@5");
    scene.end(ADA);
    assert_eq!(scene.told(&mut viewer), "-ada -ada's camera");
    scene.end(ADA);
    assert_eq!(scene.told(&mut viewer), "");
}

#[test]
fn a_player_who_turns_up_on_another_instance_leaves_the_first_with_their_camera() {
    let mut scene = Scene::new();
    [ADA, ADAS_CAMERA].into_iter().for_each(|who| scene.at(who, 0.0));
    let filters: [&[_]; 3] = [&[("kind", "all")], &[("instance", "7")], &[("instance", "8")]];
    let mut viewers = filters.map(|fields| scene.watch(fields));
    let mut told = |scene: &mut Scene| viewers.each_mut().map(|viewer| scene.told(viewer));
    scene.wait(1000);
    scene.at(ADA_ON_8, 1.0);
    assert_eq!(told(&mut scene), ["-ada -ada's camera ADA@1", "-ada", "ADA@1"]);

    scene.wait(1000);
    scene.at(ADA, 2.0);
    assert_eq!(told(&mut scene), ["-ADA ada@2", "ada@2", "-ADA"]);
    assert_eq!(scene.hub.online.players(), 1);
}

#[test]
fn positions_from_before_a_move_bring_no_ghost_back_even_after_the_player_has_left() {
    let mut scene = Scene::new();
    scene.at(ADA_ON_8, 1.0);
    let mut viewer = scene.watch(&[("kind", "all")]);
    scene.lateness_ms = 3000;
    [ADA, ADAS_CAMERA].into_iter().for_each(|who| scene.at(who, 0.0));
    assert_eq!(scene.told(&mut viewer), "");
    scene.end(ADA_ON_8);
    scene.wait(1000);
    scene.at(ADA, 0.0);
    assert_eq!(scene.told(&mut viewer), "-ADA");
}

#[test]
fn a_camera_on_another_instance_does_not_move_the_body() {
    let mut scene = Scene::new();
    scene.at(ADA, 0.0);
    let mut viewer = scene.watch(&[("kind", "all")]);
    scene.wait(1000);
    scene.at(("8", "ada", Kind::Camera), 1.0);
    scene.wait(1000);
    scene.at(ADA, 2.0);
    assert_eq!(scene.told(&mut viewer), "ada's camera@1 ada@2");
}

#[test]
fn a_player_whom_two_instances_go_on_reporting_stays_on_both_until_one_falls_silent() {
    for slow_ms in [0, 1700] {
        let mut scene = Scene::new();
        let mut viewer = scene.watch(&[]);
        for step in 0..20 {
            for (who, lateness_ms) in [(ADA, 0), (ADA_ON_8, slow_ms)] {
                scene.wait(500);
                scene.lateness_ms = lateness_ms;
                scene.at(who, f64::from(step));
                let told = scene.told(&mut viewer);
                assert!(step < 5 || told == format!("{}@{step}", who.1), "{told} at step {step}");
            }
        }
        for _ in 0..4 {
            scene.wait(5000);
            scene.at(ADA_ON_8, 20.0);
        }
        assert_eq!(scene.told(&mut viewer), "-ada ADA@20");
    }
}

#[test]
fn a_partition_that_is_not_being_read_is_stale_to_those_who_watch_it() {
    let (mut scene, mut freshness) = (Scene::new(), Freshness::new(8, 1000));
    let filters: [&[_]; 3] = [&[], &[("instance", "7")], &[("instance", "2")]];
    let mut viewers = filters.map(|fields| scene.watch(fields));
    let stale = |scene: &mut Scene, viewer: &mut _| scene.pull(viewer).map(|frame| decode(&frame).1.stale_since_ms);
    let stuck = Partition::of("7", 8);
    Partition::all(8).filter(|it| *it != stuck).for_each(|partition| freshness.read_until(partition, 9000));
    scene.hub.set_staleness(freshness.at(9000));
    assert_eq!(viewers.each_mut().map(|it| stale(&mut scene, it)), [Some(Some(1000)), Some(Some(1000)), None]);
    let mut newcomer = scene.join(&[]);
    assert_eq!(stale(&mut scene, &mut newcomer), Some(Some(1000)));

    freshness.read_until(stuck, 9000);
    scene.hub.set_staleness(freshness.at(9000));
    assert_eq!(viewers.each_mut().map(|it| stale(&mut scene, it)), [Some(None), Some(None), None]);
}

#[test]
fn an_instance_stop_ends_only_its_own_sessions() {
    let mut scene = Scene::new();
    [ADA, BO, CY].into_iter().for_each(|who| scene.at(who, 0.0));
    let mut viewer = scene.watch(&[]);
    scene.stop("7");
    assert_eq!(scene.told(&mut viewer), "-ada -bo");
    assert_eq!(scene.hub.online.players(), 1);
}

#[test]
fn silence_ends_a_session_only_where_it_could_be_heard() {
    let mut scene = Scene::new();
    [ADA, CY].into_iter().for_each(|who| scene.at(who, 0.0));
    let mut viewer = scene.watch(&[]);
    scene.wait(59_999);
    assert_eq!(scene.told(&mut viewer), "");
    scene.hub.change(|online, journal| online.time_out(60_000, |instance| instance.as_str() == "8", journal));
    assert_eq!(scene.told(&mut viewer), "-cy");
}

#[test]
fn a_slow_viewer_gets_the_newest_places_and_every_departure_once() {
    let mut scene = Scene::new();
    let mut viewer = scene.watch(&[]);
    for step in 0..10 {
        [ADA, BO, CY].into_iter().for_each(|who| scene.at(who, f64::from(step)));
        scene.end(BO);
        scene.end(CY);
        scene.wait(50);
    }
    scene.at(CY, 0.0);
    assert_eq!(scene.told(&mut viewer), "-bo -cy ada@9 cy@0");
}

#[test]
fn viewers_of_one_filter_fall_into_step_and_share_the_bytes() {
    let mut scene = Scene::new();
    let mut first = scene.watch(&[]);
    scene.at(ADA, 0.0);
    let mut second = scene.watch(&[]);
    let mut shared = Vec::new();
    for step in 1..=3 {
        scene.wait(50);
        scene.at(ADA, f64::from(step));
        let frame = scene.pull(&mut first).unwrap();
        scene.at(BO, f64::from(step));
        shared.push(frame.bytes.as_ptr() == scene.pull(&mut second).unwrap().bytes.as_ptr());
    }
    assert_eq!(shared, [false, true, true]);
}

#[test]
fn only_a_viewer_that_missed_a_forgotten_departure_gets_a_snapshot() {
    let mut scene = Scene::with(Config { max_departures: 1, ..Config::default() });
    [ADA, BO].into_iter().for_each(|who| scene.at(who, 0.0));
    let (mut stalled, mut elsewhere) = (scene.watch(&[]), scene.watch(&[("instance", "8")]));
    scene.stop("7");
    scene.at(CY, 0.0);
    assert_eq!(scene.told(&mut stalled), "snapshot cy@0");
    assert_eq!(scene.told(&mut elsewhere), "cy@0");
}

#[test]
fn a_full_world_refuses_newcomers_until_someone_leaves() {
    let mut scene = Scene::with(Config { max_players: 1, ..Config::default() });
    scene.at(ADA, 0.0);
    assert!(!scene.walk(BO, "nauvis", &[0.0]));
    scene.at(ADA, 1.0);
    scene.end(ADA);
    scene.at(BO, 0.0);
}

#[test]
fn a_name_that_turns_up_on_ever_more_instances_is_remembered_on_only_a_few() {
    let mut scene = Scene::new();
    for instance in 0..100 {
        scene.wait(1);
        scene.at((instance.to_string().leak(), "ada", Kind::Player), 0.0);
    }
    assert_eq!(scene.hub.online.players(), 1);
    assert_eq!(format!("{:?}", scene.hub).matches("Claim {").count(), 16);
}

#[derive(Debug, Clone)]
enum Step {
    Report(Who, &'static str, f64),
    End(Who),
    Stop(&'static str),
    Wait(i64),
    Pull(usize),
}

const FILTERS: [&[(&str, &str)]; 7] = [
    &[],
    &[],
    &[],
    &[("kind", "all")],
    &[("instance", "7"), ("kind", "all")],
    &[("surface", "gleba")],
    &[("player", "ada")],
];

fn step() -> impl Strategy<Value = Step> {
    let who = || prop::sample::select(vec![ADA, ADAS_CAMERA, BO, CY, ("8", "ada", Kind::Player)]);
    let surface = prop::sample::select(vec!["nauvis", "nauvis", "nauvis", "gleba"]);
    prop_oneof![
        8 => (who(), surface, 0..8).prop_map(|(who, surface, x)| Step::Report(who, surface, f64::from(x) / 4.0)),
        2 => who().prop_map(Step::End),
        1 => prop::sample::select(vec!["7", "8"]).prop_map(Step::Stop),
        3 => (0..150_i64).prop_map(Step::Wait),
        10 => (0..FILTERS.len()).prop_map(Step::Pull),
    ]
}

/// Places by instance, surface, player and kind.
type Map = BTreeMap<(String, String, String, Kind), f64>;

fn apply(map: &mut Map, frame: &Part) {
    let (is_snapshot, changes) = decode(frame);
    assert_eq!(changes.positions.len(), frame.positions);
    if is_snapshot {
        map.clear();
    }
    for left in changes.left {
        map.remove(&(left.instance_id.to_string(), left.surface.to_string(), left.player_id.to_string(), left.kind));
    }
    for at in changes.positions {
        map.insert((at.instance_id.to_string(), at.surface.to_string(), at.player_id.to_string(), at.kind), at.x);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_viewer_ends_with_the_true_state_whenever_it_reads(
        steps in prop::collection::vec(step(), 0..150),
        max_departures in prop::sample::select(vec![0, 3, 1000]),
    ) {
        let mut scene = Scene::with(Config { max_departures, ..Config::default() });
        let mut viewers = FILTERS.map(|fields| (scene.join(fields), Map::new()));
        let (mut truth, mut adas_instances) = (Map::new(), std::collections::BTreeSet::new());
        for step in steps {
            match step {
                Step::Report(who @ (instance, player, kind), surface, x) => {
                    scene.walk(who, surface, &[x]);
                    truth.retain(|key, _| (&*key.0, &*key.2, key.3) != who);
                    truth.insert((instance.into(), surface.into(), player.into(), kind), x);
                    adas_instances.extend((player == "ada").then_some(instance));
                    // Other tests say where one who changes instances is. Here, every viewer must come to agree on it.
                    if adas_instances.len() > 1 {
                        let (mut newcomer, mut shown) = (scene.join(&[("kind", "all")]), Map::new());
                        apply(&mut shown, &scene.pull(&mut newcomer).unwrap());
                        truth.retain(|key, _| key.2 != "ada" || shown.contains_key(key));
                    }
                }
                Step::End(who @ (instance, player, _)) => {
                    scene.end(who);
                    let ended = [who, (instance, player, Kind::Camera)];
                    truth.retain(|key, _| ended.iter().all(|who| (&*key.0, &*key.2, key.3) != *who));
                }
                Step::Stop(instance) => {
                    scene.stop(instance);
                    truth.retain(|key, _| key.0 != instance);
                }
                Step::Wait(ms) => scene.wait(ms),
                Step::Pull(index) => {
                    let (subscription, map) = &mut viewers[index];
                    scene.pull(subscription).inspect(|frame| apply(map, frame));
                }
            }
        }

        scene.wait(250);
        for (subscription, map) in &mut viewers {
            scene.pull(subscription).inspect(|frame| apply(map, frame));
            prop_assert!(scene.pull(subscription).is_none());
            let Filter { instance, surface, player, kind } = &subscription.interest.filter;
            let mut expected = truth.clone();
            expected.retain(|key, _| {
                instance.iter().all(|name| name.as_str() == key.0)
                    && surface.iter().all(|name| name.as_str() == key.1)
                    && player.iter().all(|name| name.as_str() == key.2)
                    && (*kind == Kinds::All || key.3 == Kind::Player)
            });
            prop_assert_eq!(&*map, &expected);
        }
        let online: std::collections::BTreeSet<_> = truth.keys().map(|key| (&key.0, &key.2)).collect();
        prop_assert_eq!(scene.hub.online.players(), online.len());
    }
}
