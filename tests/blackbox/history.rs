//! `/v1/instances` and `/v1/paths`.

use std::fs;

use serde_json::json;
use spoor_tests::{Sample, Serve, Session, Walker, eventually, now_ms, oracle};

/// A Spoor that has `stored` in its store and `open` in open sessions, and all the samples of both.
async fn with_history(stored: &mut [Walker], open: &mut [Walker], count: usize) -> (Serve, Vec<Sample>) {
    let spoor = Serve::start(&[]).await;
    let sent = [Walker::walk_all(stored, count), Walker::walk_all(open, count)].concat();
    spoor.api.send(&sent).await;
    spoor.api.send(&Walker::leave_all(stored)).await;
    spoor.until_stored(stored.len()).await;
    spoor.api.verify(&sent).await;
    (spoor, sent)
}

fn on(surface: &str, mut walker: Walker) -> Walker {
    walker.at.surface = surface.into();
    walker
}

#[tokio::test]
async fn an_empty_spoor_has_empty_answers() {
    let spoor = Serve::start(&[]).await;
    assert_eq!(spoor.api.paths("instance=7&from=-15m").await, []);
    assert_eq!(spoor.api.get("/v1/instances").await.json(200)["instances"], json!([]));
}

#[tokio::test]
async fn instances_have_names_worlds_and_surfaces_that_survive_a_restart() {
    let mut stored = [Walker::new("ada", "7")];
    let (mut spoor, sent) = with_history(&mut stored, &mut [on("gleba", Walker::new("bo", "7"))], 40).await;
    let (before_reset, after_reset) = (now_ms() - 20_000, now_ms() - 10_000);
    let heartbeat = |world: &str, time: i64| json!({"type": "heartbeat", "instanceId": "7", "instanceName": "Server 12", "worldId": world, "timeMs": time});
    let bare = json!({"type": "heartbeat", "instanceId": "8"});
    spoor.api.send(&[heartbeat("old", before_reset), heartbeat("new", after_reset), bare]).await;

    for restart in [false, true] {
        if restart {
            spoor.restart().await;
        }
        let instances = eventually("both instances", async || {
            let answer = spoor.api.get("/v1/instances").await.json(200);
            let instances = &answer["instances"];
            let whole = answer["partial"] == false && instances[0]["worlds"][1].is_object() && instances[1].is_object();
            if whole { Ok(instances.clone()) } else { Err(answer.to_string()) }
        })
        .await;
        let seven = &instances[0];
        assert_eq!((&seven["instanceId"], &seven["name"]), (&json!("7"), &json!("Server 12")));
        assert!(seven["lastHeardMs"].as_i64().unwrap() >= after_reset);
        assert_eq!([&seven["worlds"][0]["worldId"], &seven["worlds"][1]["worldId"]], ["old", "new"]);
        assert_eq!(seven["worlds"][1]["fromMs"], after_reset);
        let span = |surface: &str, walk: &[Sample]| json!({"surface": surface, "fromMs": walk[0].time_ms, "toMs": walk[39].time_ms});
        assert_eq!(seven["surfaces"], json!([span("gleba", &sent[40..]), span("nauvis", &sent[..40])]));
        assert_eq!((&instances[1]["instanceId"], &instances[1]["surfaces"]), (&json!("8"), &json!([])));
    }
}

#[tokio::test]
async fn filters_apply_to_stored_and_open_sessions_alike() {
    let mut stored = [Walker::new("ada", "7"), on("gleba", Walker::new("bo", "7")), Walker::new("cy", "8")];
    let mut open = [Walker::new("di", "7"), on("gleba", Walker::new("ada", "8"))];
    let (spoor, _) = with_history(&mut stored, &mut open, 20).await;
    for (parameters, expected) in [
        ("instance=7", &["ada", "bo", "di"][..]),
        ("surface=gleba", &["ada", "bo"]),
        ("player=ada", &["ada", "ada"]),
        ("instance=8&surface=nauvis&player=cy", &["cy"]),
        ("player=Ada", &["ada", "ada"]),
        ("from=-2d&to=-1h", &["ada", "ada", "bo", "cy", "di"]),
        ("to=2001-01-01T00:00:00%2B02:00", &[]),
    ] {
        let mut players: Vec<_> = spoor.api.paths(parameters).await.into_iter().map(|s| s.player_id).collect();
        players.sort();
        assert_eq!(players, expected, "{parameters}");
    }
}

#[tokio::test]
async fn legs_reach_to_the_first_point_on_or_beyond_each_edge_of_the_window() {
    let (spoor, sent) = with_history(&mut [Walker::new("stored", "7")], &mut [Walker::new("open", "7")], 300).await;
    for whole in spoor.api.paths("").await {
        let points = &whole.legs[0];
        let time = |index: usize| points[index].time_ms;
        for (from, to, expected) in [
            (time(5), time(12), 5..=12),
            (time(5) - 1, time(12) + 1, 4..=13),
            (time(8) + 1, time(8) + 2, 8..=9),
            (0, time(2), 0..=2),
        ] {
            let found = spoor.api.paths(&format!("player={}&from={from}&to={to}", whole.player_id)).await;
            // An open session is simplified for each question, so only a stored one has fixed points.
            let leg = if whole.end_ms.is_some() { &points[expected] } else { &found[0].legs[0] };
            assert_eq!(found, [Session { legs: vec![leg.to_vec()], ..whole.clone() }]);

            let (first, last) = (leg[0], leg[leg.len() - 1]);
            assert!(first.time_ms <= from.max(whole.start_ms) && from < leg[1].time_ms, "{leg:?} from {from}");
            assert!(leg[leg.len() - 2].time_ms < to && to <= last.time_ms, "{leg:?} to {to}");
            let is_inside = |s: &&Sample| s.player_id == whole.player_id && (first.tick..=last.tick).contains(&s.tick);
            oracle::check(&sent.iter().filter(is_inside).cloned().collect::<Vec<_>>(), &found).unwrap();
        }
        assert_eq!(spoor.api.paths(&format!("player={}&to={}", whole.player_id, time(0) - 1)).await, []);
    }
}

#[tokio::test]
async fn pages_are_ordered_and_a_cursor_survives_sessions_moving_into_the_store() {
    let mut walkers = Walker::crowd(23, 4);
    let (stored, open) = walkers.split_at_mut(11);
    let (spoor, _) = with_history(stored, open, 5).await;
    let key = |session: &Session| (session.start_ms, session.session_id.clone());
    let expected: Vec<_> = spoor.api.paths("").await.iter().map(key).collect();
    assert!(expected.is_sorted() && expected.len() == 23);

    let first = spoor.api.get("/v1/paths?limit=5").await.json(200);
    assert_eq!(first["sessions"].as_array().unwrap().len(), 5);
    spoor.api.send(&Walker::leave_all(open)).await;
    spoor.until_stored(23).await;
    let rest = spoor.api.paths_after("limit=5", first["next"].as_str()).await.unwrap();
    assert_eq!(rest.iter().map(key).collect::<Vec<_>>(), expected[5..]);
}

#[tokio::test]
async fn a_tolerance_gives_fewer_points_within_it() {
    let (spoor, sent) = with_history(&mut [Walker::new("stored", "7")], &mut [Walker::new("open", "7")], 600).await;
    let exact = oracle::check(&sent, &spoor.api.paths("").await).unwrap();
    let coarse = oracle::check_within(10.0 + oracle::EPSILON, &sent, &spoor.api.paths("tolerance=10").await).unwrap();
    assert!(coarse.points < exact.points * 3 / 4, "{coarse:?} against {exact:?}");
}

#[tokio::test]
async fn a_bad_parameter_is_refused_by_name() {
    let spoor = Serve::start(&[]).await;
    for (path, name) in [
        ("/v1/paths?playr=ada", "playr"),
        ("/v1/instances?verbose=1", "verbose"),
        ("/v1/instances/7/surfaces/nauvis/positions?format=csv", "format"),
        ("/v1/paths?from=2026-01-01T12:00:00", "zone"),
        ("/v1/paths?to=yesterday", "to"),
        ("/v1/paths?from=1790000002000&to=1790000001000", "from"),
        ("/v1/paths?tolerance=-1", "tolerance"),
        ("/v1/paths?tolerance=NaN", "tolerance"),
        ("/v1/paths?kind=car", "kind"),
        ("/v1/paths?cursor=nonsense", "cursor"),
    ] {
        let problem = spoor.api.get(path).await.problem(400);
        assert!(problem.contains(name), "{path}: {problem}");
    }
}

#[tokio::test]
async fn a_damaged_object_is_named_and_harms_no_other_answer() {
    let (mut spoor, sent) = with_history(&mut [Walker::new("ada", "7"), Walker::new("bo", "8")], &mut [], 400).await;
    spoor.stop().await;
    let object = spoor.objects("track").remove(0);
    let (name, sound) = (object.file_name().unwrap().to_str().unwrap(), fs::read(&object).unwrap());
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 0x10;
    let bo: Vec<_> = sent.iter().filter(|sample| sample.player_id == "bo").cloned().collect();

    for damaged in [Some(&flipped[..]), Some(&sound[..sound.len() - 3]), None] {
        damaged.map_or_else(|| fs::remove_file(&object), |bytes| fs::write(&object, bytes)).unwrap();
        // A restart empties the caches.
        spoor.restart().await;
        let lacks = spoor.api.get("/v1/paths?instance=7").await.json(200)["lacks"].to_string();
        assert!(lacks.contains(name), "{name} is not in {lacks}");
        oracle::check(&bo, &spoor.api.paths("instance=8").await).unwrap();
    }
    fs::write(&object, sound).unwrap();
    spoor.api.verify(&sent).await;
}

#[tokio::test]
async fn activity_counts_stored_and_open_sessions_as_the_samples_do() {
    let (spoor, sent) = with_history(&mut [Walker::new("ada", "7")], &mut [Walker::new("bo", "8")], 400).await;
    let span = |walk: &[Sample]| (walk[0].time_ms, walk[399].time_ms);
    let spans = [span(&sent[..400]), span(&sent[400..])];
    let (from, to) = (spans[0].0 - 30_000, spans[0].1.max(spans[1].1) + 30_000);
    let answer = spoor.api.get(&format!("/v1/activity?from={from}&to={to}&step=7000")).await.json(200);
    let expected = (from / 7000..=to / 7000).map(|number| {
        let (from, to) = (number * 7000, number * 7000 + 7000);
        let on = spans.iter().filter(|(start, end)| *start < to && *end >= from);
        let time: i64 = on.clone().map(|(start, end)| to.min(*end) - from.max(*start)).sum();
        json!({"fromMs": from, "toMs": to, "players": on.count(), "playerMs": time})
    });
    assert_eq!(answer["buckets"], json!(expected.collect::<Vec<_>>()));

    assert_eq!(spoor.api.get("/v1/activity?instance=9").await.json(200)["buckets"], json!([]));
    assert!(spoor.api.get("/v1/activity?step=1").await.problem(400).contains("5000 buckets"));
}
