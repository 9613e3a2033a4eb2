//! `spoor import` of tiles and tags, with databases that are written here from the formats' description.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use spoor_tests::terrain::{self, BLUE, GREEN, RED, surface};
use spoor_tests::{Api, Outcome, Process, Serve, Services, eventually, now_ms, run, spoor};

use crate::import_export::{folder, records, start};

pub const QUICK: [&str; 2] = ["--terrain-interval", "100ms"];
const T_SEC: i64 = 1_769_526_000;

/// Each session is its wall time after [`T_SEC`], its first game second and its length.
fn positions(sessions: &[(i64, i64, i64)]) -> Vec<u8> {
    let session = |&(wall, sec, length): &(i64, i64, i64)| {
        let rows = Vec::from_iter((0..=length).step_by(5).map(|n| [T_SEC + wall + n, sec + n, 0, 0]));
        [start(T_SEC + wall, 1, "ada"), records(1, &rows)].concat()
    };
    sessions.iter().flat_map(session).collect()
}

/// `place` has the column in its high four bits.
fn chunk(sec: u32, place: u8, color: u16) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&color.to_le_bytes().repeat(1024)).unwrap();
    let deflated = encoder.finish().unwrap();
    [&[1][..], &sec.to_be_bytes(), &[place], &(deflated.len() as u16).to_be_bytes(), &deflated].concat()
}

fn pixels(sec: u32, color: u16, points: &[[u8; 2]]) -> Vec<u8> {
    let count = (points.len() as u16).to_be_bytes();
    [&[2][..], &sec.to_be_bytes(), &count, &color.to_be_bytes(), &[0, 0], points.as_flattened()].concat()
}

fn tag(number: u32, text: &str, x: i32, key: &str, tick: u32) -> String {
    let icon = json!({"type": "fluid", "name": "water"});
    let line =
        json!({"tag_number": number, "position": [x, -3], "text": text, "icon": icon, "last_user": "bo", key: tick});
    format!("{line}\n")
}

async fn import(api: &Api, path: &Path, flags: &[&str]) -> Outcome {
    run(&[&["import", path.to_str().unwrap(), "--url", &api.ingest], flags].concat()).await
}

/// Waits until all that an instance was sent is shown, and gives what is said of these surfaces and of its tags.
pub async fn settled(api: &Api, instance: &str, surfaces: &[&str]) -> Vec<Value> {
    // Each stream is read in order, and a surface with a new name shows how far.
    let last = format!("last-{}", rand::random::<u32>());
    let mut chunk = terrain::chunk(instance, 0, 0, RED);
    chunk["surface"] = last.as_str().into();
    let tag = json!({"type": "tag", "instanceId": instance, "surface": last, "tagId": "last", "x": 0, "y": 0});
    for event in [chunk, tag] {
        eventually("room in the stream", async || {
            let answer = api.post(&[&event]).await;
            if answer.status == 200 { Ok(()) } else { Err(format!("{answer:?}")) }
        })
        .await;
    }
    api.until_charted(&surface(instance, &last), 1).await;
    eventually("the last tag", async || {
        let answer = api.get(&format!("{}/tags", surface(instance, &last))).await.json(200);
        if answer["tags"] != json!([]) && answer["partial"] == false { Ok(()) } else { Err(answer.to_string()) }
    })
    .await;
    let mut said = Vec::new();
    for name in surfaces {
        said.push(api.get(&format!("{}/terrain", surface(instance, name))).await.json(200));
        said.push(api.get(&format!("/v1/tags?instance={instance}&surface={name}")).await.json(200)["records"].clone());
    }
    said
}

/// Those of a [`surface`]'s tags at a time, sorted.
pub async fn texts(api: &Api, surface: &str, time_ms: i64) -> Vec<String> {
    let answer = api.get(&format!("{surface}/tags?time={time_ms}")).await.json(200);
    let texts = answer["tags"].as_array().unwrap().iter().map(|tag| tag["text"].as_str().unwrap().to_owned());
    let mut texts = Vec::from_iter(texts);
    texts.sort();
    texts
}

/// The colours of one of the game's tiles just before a second after [`T_SEC`], and at it.
async fn change(api: &Api, surface: &str, [x, y]: [i32; 2], wall: i64) -> [Option<u16>; 2] {
    let at = async |time_ms: i64| api.color_at(&format!("{surface}?time={time_ms}"), 0, x, y).await.unwrap();
    [at((T_SEC + wall) * 1000 - 1).await, at((T_SEC + wall) * 1000).await]
}

#[track_caller]
fn says(text: &str, all: &[&str]) {
    all.iter().for_each(|words| assert!(text.contains(words), "no {words:?} in {text}"));
}

#[tokio::test]
async fn a_database_is_dated_across_pauses_and_reloads_and_a_second_import_adds_only_what_it_has_gained() {
    let (Serve { api, .. }, orbit) = (&Serve::start(&QUICK).await, surface("-5", "low_orbit_2"));
    // The game pauses at its second 1100, and a save of its second 1150 is loaded after 1200.
    let sessions = [(0, 1000, 100), (9000, 1100, 100), (20_000, 1150, 150), (30_000, 1400, 50)];
    let tiles = [
        chunk(980, 0x70, RED),
        pixels(1050, GREEN, &[[255, 0], [254, 0]]),
        pixels(1050, BLUE, &[[254, 0]]),
        pixels(1120, BLUE, &[[255, 0]]),
        pixels(1190, 0, &[[255, 0]]),
        pixels(1155, GREEN, &[[255, 0]]),
        pixels(1330, RED, &[[255, 0]]),
        pixels(1420, BLUE, &[[255, 0]]),
    ];
    let tags = [
        tag(1, "Mall", 10, "start_tick", 1010 * 60),
        tag(2, "<b>Oil", 20, "start_tick", 1020 * 60),
        tag(1, "Old mall", 30, "end_tick", 1130 * 60),
        tag(1, "Old mall", 30, "start_tick", 1130 * 60 + 1),
        tag(2, "<b>Oil", 20, "end_tick", 1250 * 60),
        tag(3, "Depot", 40, "start_tick", 1430 * 60),
    ];
    let database = |sessions: &[_], tiles: &[Vec<u8>], tags: &[String]| {
        folder(&[
            ("minimap_player_positions/-5_nauvis.positions", &positions(sessions)),
            ("minimap_tiles/-5_low_orbit_2_player_-1_0.bin", &tiles.concat()),
            ("minimap_chart_tags/-5_low_orbit_2_player_chart_tags.json", tags.concat().as_bytes()),
        ])
    };
    let early = database(&sessions[..3], &tiles[..7], &tags[..5]);
    let summary = import(api, early.path(), &[]).await.success();
    assert!(summary.starts_with("Imported 73 positions, 6 chunks and 4 tag changes from 3 files.\n"), "{summary}");
    let first = settled(api, "-5", &["low_orbit_2"]).await;

    let changes = [(-20, RED), (50, GREEN), (9020, BLUE), (9090, 0), (20_005, GREEN), (20_180, RED), (30_020, BLUE)];
    let has_changes = async |count: usize| {
        for (number, (wall, color)) in changes[..count].iter().enumerate() {
            let before = number.checked_sub(1).map(|it| changes[it].1);
            assert_eq!(change(api, &orbit, [-1, 0], *wall).await, [before, Some(*color)], "at {wall}");
        }
    };
    has_changes(6).await;
    assert_eq!(change(api, &orbit, [-2, 0], 50).await, [Some(RED), Some(BLUE)]);
    for (wall, expected) in
        [(9, ""), (10, "Mall"), (9029, "<b>Oil,Mall"), (9030, "<b>Oil,Old mall"), (20_100, "Old mall")]
    {
        assert_eq!(texts(api, &orbit, (T_SEC + wall) * 1000).await.join(","), expected, "at {wall}");
    }
    let mall = &api.get(&format!("{orbit}/tags")).await.json(200)["tags"][0];
    let fields = ["tagId", "x", "y", "icon", "playerId"].map(|key| &mall[key]);
    assert_eq!(json!(fields), json!(["player/1", 30.0, -3.0, "fluid/water", "bo"]));

    // A part by itself is dated by the positions beside it.
    for part in ["", "minimap_tiles", "minimap_chart_tags/-5_low_orbit_2_player_chart_tags.json"] {
        import(api, &early.path().join(part), &[]).await.success();
    }
    assert_eq!(settled(api, "-5", &["low_orbit_2"]).await, first);
    let only_positions = import(api, &early.path().join("minimap_player_positions"), &[]).await;
    says(&only_positions.stderr, &["minimap_tiles: passed over: it was not named", "minimap_chart_tags: passed over"]);
    only_positions.success();

    import(api, database(&sessions, &tiles, &tags).path(), &[]).await.success();
    let grown = settled(api, "-5", &["low_orbit_2"]).await;
    has_changes(7).await;
    assert_eq!([&first, &grown].map(|said| said[1].as_array().unwrap().len()), [4, 5]);
}

#[tokio::test]
async fn what_is_torn_undated_or_of_another_force_is_named_and_the_rest_is_kept() {
    let (Serve { api, .. }, nauvis) = (&Serve::start(&QUICK).await, surface("1", "nauvis"));
    let (stump, torn_chunk) = (&pixels(20, BLUE, &[[1, 1]; 9])[..15], &chunk(40, 0x10, RED)[..20]);
    let tiles =
        [&chunk(10, 0, RED), stump, &pixels(30, GREEN, &[[5, 5]]), torn_chunk, &pixels(50, BLUE, &[[32, 0]])].concat();
    let tags = tag(1, "Lost", 0, "start_tick", 600)[..50].to_owned() + &tag(2, "Kept", 0, "start_tick", 1200);
    let database = folder(&[
        ("minimap_player_positions/1_nauvis.positions", &positions(&[(0, 0, 100)])),
        ("minimap_tiles/1_nauvis_player_0_0.bin", &tiles),
        ("minimap_tiles/1_nauvis_team_b_5_5.bin", &chunk(10, 0, GREEN)),
        ("minimap_chart_tags/1_nauvis_player_chart_tags.json", tags.as_bytes()),
        ("minimap_recipe_tiles/1_nauvis_player_0_0.recipes", b"x"),
        ("minimap_tiles/._1_nauvis_player_0_0.bin", b"x"),
        ("minimap_tiles/1_nauvis_player_9_9.bin", b""),
        ("users.json", b"[]"),
    ]);
    let outcome = import(api, database.path(), &[]).await;
    let remarks = [
        "0_0.bin: skipped 15 damaged bytes",
        "0_0.bin: it recolours 1 chunk that it has not charted",
        "chart_tags.json: skipped 50 damaged bytes at byte 0",
        "team_b_5_5.bin: passed over: it is of the force \"team_b\"",
        "several forces: player, team_b. Taking \"player\"; --force chooses another",
        ".recipes: passed over: Spoor keeps no recipes",
        "._1_nauvis_player_0_0.bin: passed over: it is hidden",
        "9_9.bin: passed over: it is empty",
        "users.json: passed over: its name is not",
    ];
    says(&outcome.stderr, &remarks);
    says(&outcome.success(), &["3 chunks and 1 tag change from 3 files; 85 bytes skipped.\nPassed over 5 files."]);
    assert_eq!(settled(api, "1", &["nauvis"]).await[0]["chunks"], 2);
    for (x, y, color) in [(1, 1, RED), (5, 5, GREEN), (32, 0, BLUE), (33, 0, 0)] {
        assert_eq!(api.color_at(&nauvis, 0, x, y).await, Ok(Some(color)), "at {x}, {y}");
    }
    assert_eq!(texts(api, &nauvis, now_ms()).await, ["Kept"]);

    says(&import(api, database.path(), &["--force", "teamb"]).await.failure(), &["No file is of the force \"teamb\""]);
    import(api, database.path(), &["--force", "team_b"]).await.success();
    api.until_color(&nauvis, 1280, 1280, Some(GREEN)).await;

    let tiles = [chunk(500, 0, RED), pixels(800, BLUE, &[[0, 0]])].concat();
    let lone = folder(&[("2_nauvis_red_0_0.bin", &tiles)]);
    let outcome = import(api, lone.path(), &[]).await;
    says(&outcome.stdout, &["from 0 files; 1 file failed"]);
    says(&outcome.failure(), &["0_0.bin: not imported: its wall time is not known", "With --start 20"]);
    says(&import(api, lone.path(), &["--start", "-1m"]).await.failure(), &["would end in the future"]);
    import(api, lone.path(), &["--start", &(T_SEC * 1000).to_string()]).await.success();
    settled(api, "2", &[]).await;
    assert_eq!(change(api, &surface("2", "nauvis"), [0, 0], 300).await, [Some(RED), Some(BLUE)]);

    fs::write(lone.path().join("2_nauvis_blue_0_0.bin"), "not tiles").unwrap();
    fs::write(lone.path().join("nauvis_chart_tags.json"), "").unwrap();
    says(&import(api, lone.path(), &[]).await.failure(), &["Choose one with --force", "its name must be <instance>_"]);
    let flags = ["--force", "blue", "--start", "2026-01-01"];
    says(&import(api, lone.path(), &flags).await.failure(), &["no sound record in its 9 bytes"]);
}

#[tokio::test]
async fn imported_history_leaves_a_newer_present_and_can_have_a_world_of_its_own() {
    let Serve { api, .. } = &Serve::start(&QUICK).await;
    for (instance, flags, world, old_chunk) in
        [("1", &[][..], "new", Some(RED)), ("2", &["--world", "old"], "old", None)]
    {
        let nauvis = surface(instance, "nauvis");
        api.send(&[
            json!({"type": "heartbeat", "instanceId": instance, "worldId": "new"}),
            json!({"type": "tag", "instanceId": instance, "surface": "nauvis", "tagId": "player/1", "x": 0, "y": 0,
                "text": "Now"}),
            terrain::chunk(instance, 0, 0, GREEN),
        ])
        .await;
        api.until_charted(&nauvis, 1).await;
        let tags = tag(1, "Then", 0, "start_tick", 600) + &tag(1, "Then", 0, "end_tick", 3000);
        let database = folder(&[
            (&format!("{instance}_nauvis.positions"), &positions(&[(0, 0, 100)])),
            (&format!("{instance}_nauvis_player_0_0.bin"), &[chunk(10, 0, RED), chunk(10, 0x10, RED)].concat()),
            (&format!("{instance}_nauvis_player_chart_tags.json"), tags.as_bytes()),
        ]);
        import(api, database.path(), flags).await.success();
        settled(api, instance, &[]).await;

        assert_eq!(api.color_at(&nauvis, 0, 0, 0).await, Ok(Some(GREEN)));
        assert_eq!(api.color_at(&nauvis, 0, 32, 0).await, Ok(old_chunk));
        assert_eq!(texts(api, &nauvis, now_ms()).await, ["Now"]);
        let then_ms = (T_SEC + 20) * 1000;
        assert_eq!(api.get(&format!("{nauvis}/terrain?time={then_ms}")).await.json(200)["worldId"], world);
        assert_eq!(change(api, &nauvis, [0, 0], 10).await, [None, Some(RED)]);
        assert_eq!(texts(api, &nauvis, then_ms).await, ["Then"]);

        if world == "old" {
            import(api, database.path(), flags).await.success();
            says(&import(api, database.path(), &["--world", "older"]).await.failure(), &["already called \"old\""]);
        }
    }
}

#[tokio::test]
async fn each_of_several_databases_is_dated_by_its_own_positions_or_else_by_loose_ones() {
    let Serve { api, .. } = &Serve::start(&QUICK).await;
    // The map of instance 1 was reset, so both of its databases have the same game seconds.
    let all = folder(&[
        ("spring/minimap_player_positions/1_nauvis.positions", &positions(&[(0, 0, 100)])),
        ("spring/minimap_tiles/1_nauvis_player_0_0.bin", &chunk(10, 0, RED)),
        ("summer/minimap_player_positions/1_nauvis.positions", &positions(&[(5000, 0, 100)])),
        ("summer/minimap_tiles/1_nauvis_player_0_0.bin", &chunk(10, 0, GREEN)),
        ("summer/minimap_tiles/2_nauvis_player_0_0.bin", &chunk(10, 0, BLUE)),
        ("loose/2_nauvis.positions", &positions(&[(700, 0, 100)])),
    ]);
    import(api, all.path(), &[]).await.success();
    for instance in ["1", "2"] {
        settled(api, instance, &[]).await;
    }
    for (instance, wall, colors) in
        [("1", 10, [None, Some(RED)]), ("1", 5010, [Some(RED), Some(GREEN)]), ("2", 710, [None, Some(BLUE)])]
    {
        assert_eq!(change(api, &surface(instance, "nauvis"), [0, 0], wall).await, colors, "{instance} at {wall}");
    }
}

#[tokio::test]
async fn an_import_waits_for_a_full_stream_and_one_that_gave_up_can_be_run_again() {
    let mut services = Services::start(&["--partitions", "1", "--stream-max-bytes", "16MiB"]).await;
    let api = services.api();
    services.compactor.process.kill();
    // Noise does not compress, and ever smaller requests leave no room at all.
    let noise = terrain::painted("filler", 0, 0, |_, _| rand::random());
    for (event, count) in [(&noise, 400), (&noise, 20), (&terrain::chunk("filler", 0, 0, RED), 5)] {
        while api.post(&vec![event; count]).await.status == 200 {}
    }
    let tiles = Vec::from_iter((0..16).flat_map(|number| chunk(number.into(), number % 8, number.into())));
    let database = folder(&[("1_nauvis.positions", &positions(&[(0, 0, 100)])), ("1_nauvis_player_0_0.bin", &tiles)]);
    let file = database.path().join("1_nauvis_player_0_0.bin");
    says(&import(&api, &file, &["--give-up-after", "1ms"]).await.failure(), &["terrain", "is safe to run again"]);

    let mut again = Process::spawn(&mut spoor(&["import", file.to_str().unwrap(), "--url", &api.ingest]));
    again.wait_for_output("a refusal", |it| it.stderr().contains("trying again").then_some(())).await;
    services.compactor.restart().await;
    says(&again.finish().await.success(), &["Imported 16 chunks from 1 file."]);
}
