use super::*;
use crate::{AlertId, Trigger};

const NONE: [i64; 0] = [];

fn watch() -> Watch {
    Watch::new(json!({}))
}

#[test]
fn a_train_fires_where_it_meets_the_zone_with_an_id_that_never_changes() {
    let expected = Alert {
        id: AlertId(13_181_818_937_049_077_842),
        zone: name("reactor"),
        trigger: Trigger::Enter,
        player: name("ada"),
        instance: name("7"),
        surface: name("nauvis"),
        x: 0.0,
        y: 0.0,
        time_ms: 1250,
        count: None,
        late_ms: None,
    };
    assert_eq!(watch().walk([(1, -20), (2, 60)]).alerts, [expected]);
}

#[test]
fn a_jump_a_hole_a_rewind_or_a_change_of_surface_passes_over_it_but_may_land_in_it() {
    for (x, fires) in [(60.0, false), (5.0, true)] {
        for (time_ms, tick, from) in
            [(10_017, 601, "nauvis"), (26_000, 1560, "nauvis"), (11_000, 500, "nauvis"), (11_000, 660, "gleba")]
        {
            let mut watch = Watch { surface: from, ..watch() };
            watch.walk([(10, -20)]).surface = "nauvis";
            watch.sample(time_ms, GameTime::Tick(Tick::saturating(tick)), x);
            assert_eq!(watch.times(), Vec::from_iter(fires.then_some(time_ms)), "to {x} at tick {tick} from {from}");
        }
    }
}

#[test]
fn samples_without_exact_ticks_make_a_path_too() {
    for (game_time, step_ms) in [(GameTime::Second(3), 250), (GameTime::Second(3), 0), (GameTime::Unknown, 250)] {
        let mut watch = watch();
        watch.sample(3000, game_time, -5.0);
        watch.sample(3000 + step_ms, game_time, 15.0);
        assert_eq!(watch.alerts.len(), 1, "{game_time:?}, {step_ms} ms apart");
    }
}

#[test]
fn walking_along_the_edge_fires_once_and_coming_back_from_further_off_fires_again() {
    let mut watch = watch();
    watch.walk((0..100).map(|second| (second, if second % 2 == 0 { -4 } else { 0 })));
    assert_eq!(watch.walk([(100, -5), (101, 0)]).times(), [1000, 101_000]);
}

#[test]
fn a_clock_that_is_set_back_fires_nothing_and_hides_nothing() {
    let mut watch = watch();
    watch.walk([(100, 5)]);
    for (time_ms, second, x) in [(50_000, 101, 5.0), (51_000, 102, -10.0), (52_000, 103, 0.0)] {
        watch.sample(time_ms, GameTime::Tick(Tick::from_second(second)), x);
    }
    assert_eq!(watch.times(), [100_000, 52_000]);
}

#[test]
fn logging_in_inside_fires_and_an_end_that_overtakes_the_last_sample_does_not() {
    let (mut watch, instance) = (watch(), name("7"));
    let arrival = watch.walk([(1, 5)]).arrival(2000);
    watch.judge.session_end(&instance, &name("ADA"), Kind::Player, 2000, arrival);
    let arrival = watch.walk([(2, 5), (3, 5), (4, 5)]).arrival(4000);
    watch.judge.instance_stop(&name("8"), 4000, arrival);
    let arrival = watch.walk([(5, 5)]).arrival(5000);
    watch.judge.instance_stop(&instance, 5000, arrival);
    assert_eq!(watch.walk([(6, 5), (7, 5)]).times(), [1000, 3000, 6000]);
}

#[test]
fn a_camera_has_its_own_trigger_and_cooldown_and_ends_with_its_player() {
    let mut watch = Watch::new(json!({"cooldown": "2s"}));
    watch.walk([(1, 5)]).kind = Kind::Camera;
    let arrival = watch.walk([(2, 5), (3, 5)]).arrival(3000);
    watch.judge.session_end(&name("7"), &name("ada"), Kind::Player, 3000, arrival);
    let triggers = Vec::from_iter(watch.walk([(4, 5)]).alerts.iter().map(|alert| alert.trigger));
    assert_eq!(triggers, [Trigger::Enter, Trigger::Camera, Trigger::Camera]);
}

#[test]
fn whoever_has_a_zone_drawn_round_them_has_not_entered_it() {
    let mut watch = Watch::new(json!({"surface": "gleba"}));
    watch.walk([(1, 5)]).judge.set_zones([Arc::new(reactor(json!({})).unwrap())]);
    assert_eq!(watch.walk([(2, 6), (3, 20), (4, 10)]).times(), [4000]);
}

#[test]
fn saving_a_zone_again_ends_its_cooldowns_and_what_was_accepted_before_fires_nothing() {
    let mut watch = Watch::new(json!({"cooldown": "1h"}));
    let mut again = reactor(json!({"cooldown": "1h"})).unwrap();
    again.since_ms = 20_000;
    watch.walk([(1, 0), (2, -9), (3, 0), (4, -9)]).judge.set_zones([Arc::new(again)]);
    watch.judge.remember(&watch.alerts[0]);
    assert_eq!(watch.walk([(18, 0), (19, -9), (20, 0)]).times(), [1000, 20_000]);
}

#[test]
fn a_spool_goes_on_where_it_was_cut_off_and_its_alerts_say_how_late_they_are() {
    let mut watch = watch();
    watch.walk([(1, 5)]).now_ms = 7_200_000;
    watch.walk([(2, 5), (3, -9), (4, 0)]);
    let late = Vec::from_iter(watch.alerts.iter().map(|alert| (alert.time_ms, alert.late_ms)));
    assert_eq!(late, [(1000, None), (4000, Some(7_196_000))]);
}

#[test]
fn an_old_crossing_that_comes_between_newer_samples_fires_once() {
    let mut watch = watch();
    for round in 0..2 {
        for step in 0..20 {
            watch.walk([(1000 + round * 20 + step, 500), (100 + step, step as i32 * 40 - 420)]);
        }
    }
    assert_eq!(watch.times(), [110_500]);
    assert_eq!(watch.alerts[0].late_ms, Some(900_500));
}

#[test]
fn old_samples_are_joined_across_a_hole_but_not_across_samples_that_have_been_judged() {
    let teleport = (1..=20).map(|second| (second, if second < 3 { -200 } else { 200 }));
    assert_eq!(watch().walk(teleport).walk([(1, -200), (5, 200)]).times(), NONE);
    let with_a_hole = [1].into_iter().chain(10..=20).map(|second| (second, -20));
    assert_eq!(watch().walk(with_a_hole).walk([(3, -20), (7, 20)]).times(), [5000]);
}

#[test]
fn a_late_sample_of_a_stay_that_has_fired_does_not_fire_and_one_of_a_detour_does() {
    assert_eq!(watch().walk([(1, -9), (30, 5), (2, 1), (3, 5)]).times(), [30_000]);
    assert_eq!(watch().walk([(1, -2), (3, -2), (2, 2), (4, 2)]).times(), [1500]);
}

#[test]
fn a_new_owner_does_not_fire_for_someone_who_is_inside_already() {
    let mut replayed = Watch { is_replay: true, ..watch() };
    replayed.walk([(100, 5), (105, 5)]).is_replay = false;
    assert_eq!(replayed.walk([(110, 5), (111, -9), (112, 0)]).times(), [112_000]);

    let stored = watch().walk([(100, 5)]).alerts.remove(0);
    for (second, expected) in [(159, &NONE[..]), (160, &[160_000])] {
        let mut unreplayed = watch();
        unreplayed.judge.remember(&stored);
        assert_eq!(unreplayed.walk([(second, 5)]).times(), expected);
    }
}

#[test]
fn it_forgets_whoever_has_been_silent_for_a_day() {
    let mut watch = watch();
    let one = watch.walk([(1, 5)]).judge.memory_bytes();
    watch.kind = Kind::Camera;
    assert_eq!(watch.walk([(90_000, 5)]).judge.memory_bytes(), one);
}
