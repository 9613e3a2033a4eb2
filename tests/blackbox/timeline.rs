//! What makes the timeline quick: the binary form of `/v1/paths`, compression and the cache of blocks. Also its CSV.
//! `tests/web/browser/packed-paths.test.js` checks with the map's decoder that the binary form equals the JSON.

use std::{fs, io::Read};

use spoor_tests::{Answer, Serve, Walker, http_client};

const PACKED: &str = "application/vnd.spoor.paths";

async fn with_stored_sessions() -> Serve {
    let (spoor, mut walkers) = (Serve::start(&[]).await, Walker::crowd(3, 1));
    let sent = Walker::walk_all(&mut walkers, 400);
    spoor.api.send(&sent).await;
    spoor.api.send(&Walker::leave_all(&walkers)).await;
    spoor.until_stored(walkers.len()).await;
    spoor.api.verify_ended(&sent).await;
    spoor
}

async fn get(spoor: &Serve, path: &str, accept: &str, encoding: &str) -> Answer {
    let request = http_client().get(format!("{}{path}", spoor.api.query));
    Answer::to(request.header("accept", accept).header("accept-encoding", encoding)).await
}

#[tokio::test]
async fn accept_chooses_the_form_and_either_names_the_next_page_in_a_header() {
    let spoor = with_stored_sessions().await;
    let next = spoor.api.get("/v1/paths?limit=2").await.json(200)["next"].clone();
    assert!(next.is_string());
    for (accept, expected) in [(PACKED, PACKED), ("*/*", "application/json")] {
        let answer = get(&spoor, "/v1/paths?limit=2", accept, "identity").await;
        assert_eq!(answer.header("content-type"), Some(expected));
        assert_eq!(answer.header("spoor-next"), next.as_str());
        assert!(answer.headers.get_all("vary").iter().any(|name| name == "accept"), "{:?}", answer.headers);
        assert_eq!(get(&spoor, "/v1/paths", accept, "identity").await.header("spoor-next"), None);
    }
    assert!(get(&spoor, "/v1/paths?limit=0", PACKED, "identity").await.problem(400).contains("limit"));
}

#[tokio::test]
async fn pages_of_csv_join_into_one_file_with_a_row_for_each_point_or_visit() {
    let spoor = with_stored_sessions().await;
    let paths = spoor.api.get("/v1/paths").await.json(200);
    let sessions = paths["sessions"].as_array().unwrap();
    let legs = sessions.iter().flat_map(|session| session["legs"].as_array().unwrap());
    let points: usize = legs.map(|leg| leg.as_array().unwrap().len()).sum();
    let [instance, surface] = ["instanceId", "surface"].map(|name| sessions[0][name].as_str().unwrap());
    let near = format!("/v1/near?instance={instance}&surface={surface}&x=0&y=0&radius=1000000");
    let visits = spoor.api.get(&near).await.json(200)["visits"].as_array().unwrap().len();

    for (path, columns, rows) in [
        ("/v1/paths?kind=player", "playerId,instanceId,surface,time,timeMs,tick,x,y,kind,sessionId,leg", points),
        (&near, "playerId,kind,instanceId,surface,enter,exit,closest,distance,worldId", visits),
    ] {
        let whole = get(&spoor, path, "text/csv", "identity").await;
        assert_eq!(whole.header("content-type"), Some("text/csv; charset=utf-8"));
        assert_eq!((whole.header("spoor-rows"), whole.header("spoor-partial")), (Some(&*rows.to_string()), None));
        let text = String::from_utf8(whole.body.to_vec()).unwrap();
        assert!(text.starts_with(&format!("\u{feff}{columns}\r\n")) && text.lines().count() == 1 + rows, "{text}");

        let first = get(&spoor, &format!("{path}&limit=1"), "text/csv", "identity").await;
        let rest = format!("{path}&cursor={}", first.header("spoor-next").unwrap());
        let rest = get(&spoor, &rest, "text/csv", "identity").await;
        assert_eq!([&first.body[..], &rest.body[..]].concat(), text.as_bytes());
    }
}

#[tokio::test]
async fn the_binary_form_is_compressed_with_gzip_or_zstd() {
    let spoor = with_stored_sessions().await;
    let plain = get(&spoor, "/v1/paths", PACKED, "identity").await.body;
    assert!(plain.starts_with(b"SPPA\x01"));

    let (gzip, mut unpacked) = (get(&spoor, "/v1/paths", PACKED, "gzip").await.body, Vec::new());
    flate2::read::GzDecoder::new(&gzip[..]).read_to_end(&mut unpacked).unwrap();
    assert_eq!(unpacked, plain);
    assert_eq!(zstd::decode_all(&get(&spoor, "/v1/paths", PACKED, "zstd").await.body[..]).unwrap(), plain);
}

#[tokio::test]
async fn a_question_that_is_asked_again_reads_no_segment() {
    let mut spoor = with_stored_sessions().await;
    spoor.restart().await;
    let sessions = spoor.api.paths("").await;
    assert_eq!(sessions.len(), 3);
    let near = format!("/v1/near?instance={}&surface=nauvis&x=0&y=0&radius=1000000", sessions[0].instance_id);

    spoor.objects("track").iter().for_each(|object| fs::remove_file(object).unwrap());
    assert_eq!(spoor.api.paths("").await, sessions);
    assert!(spoor.api.get(&near).await.json(200)["visits"][2].is_object());
    assert!(spoor.service.metric(r#"spoor_query_cache_hits_total{cache="block"}"#).await >= 2.0);
    assert!(spoor.service.metric(r#"spoor_query_cache_misses_total{cache="block"}"#).await >= 1.0);
}
