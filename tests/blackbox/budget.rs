//! Every answer of query has a bound, and no reader can take another's room.

use serde_json::{Value, json};
use spoor_tests::{Answer, Serve, eventually, ndjson, now_ms, until};
use tokio::{io::AsyncWriteExt, net::TcpSocket};

const CUT_OFF: &str = "spoor_query_cut_off_answers_total";

#[tokio::test]
async fn readers_that_stall_on_small_answers_make_way_for_one_who_reads() {
    let spoor = Serve::start(&[]).await;
    let to_ms = now_ms() / 1000 * 1000 - 1;
    let path = format!("/v1/activity?from={}&to={to_ms}&step=1000", to_ms - 4_899_999);
    let buckets = |answer: Value| answer["buckets"].as_array().unwrap().len();
    let whole = spoor.api.get(&path).await;

    // Their answers come to 40 MiB.
    let (address, mut stalled) = (spoor.api.query.trim_start_matches("http://").parse().unwrap(), Vec::new());
    for _ in 0..(40 << 20) / whole.body.len() {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4096).unwrap();
        let mut connection = socket.connect(address).await.unwrap();
        connection.write_all(format!("GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").as_bytes()).await.unwrap();
        connection.readable().await.unwrap();
        stalled.push(connection);
    }
    until("the first reader's reset", async || stalled[0].take_error().unwrap().is_some()).await;
    assert!((1.0..stalled.len() as f64 / 2.0).contains(&spoor.service.metric(CUT_OFF).await));
    assert_eq!(buckets(spoor.api.get(&path).await.json(200)), buckets(whole.json(200)));
}

/// The bodies of all the pages of an answer about paths.
async fn pages(spoor: &Serve, parameters: &str, accept: &str) -> Vec<Vec<u8>> {
    let (mut pages, mut cursor) = (Vec::new(), None::<String>);
    loop {
        let request = spoor.api.http.get(format!("{}/v1/paths?{parameters}", spoor.api.query));
        let answer = Answer::to(request.query(&[("cursor", cursor)]).header("accept", accept)).await;
        assert_eq!(answer.status, 200, "{answer:?}");
        cursor = answer.header("spoor-next").map(str::to_owned);
        pages.push(answer.body);
        if cursor.is_none() {
            return pages;
        }
    }
}

/// The sessions of some pages, joined as the documentation says.
fn joined(pages: &[Vec<u8>]) -> Vec<Value> {
    let mut sessions = Vec::<Value>::new();
    for page in pages.iter().map(|page| serde_json::from_slice::<Value>(page).unwrap()) {
        for part in page["sessions"].as_array().unwrap() {
            let Some(session) = sessions.last_mut().filter(|it| it["sessionId"] == part["sessionId"]) else {
                sessions.push(part.clone());
                continue;
            };
            let (legs, mut more) = (session["legs"].as_array_mut().unwrap(), part["legs"].as_array().unwrap().clone());
            let leg = legs.last_mut().unwrap().as_array_mut().unwrap();
            if leg.last() == more[0].get(0) {
                leg.extend_from_slice(&more.remove(0).as_array().unwrap()[1..]);
            }
            legs.extend(more);
        }
    }
    sessions
}

#[tokio::test]
async fn a_session_that_is_larger_than_a_page_comes_in_parts_or_as_a_stream_and_is_the_same() {
    const START_MS: i64 = 1_750_000_000_000;
    let spoor = Serve::start(&[]).await;
    // A piece has 4,096 points. The first ends with a jump, and the second among points of one millisecond.
    let sample = |player: &str, step: i64| {
        let x = step % 2 + 1000 * [100, 4095, 9000].iter().filter(|jump| step >= **jump).count() as i64;
        let time_ms = START_MS + 100 * if (8188..8194).contains(&step) { 8188 } else { step };
        json!({"playerId": player, "instanceId": "7", "surface": "nauvis", "x": x, "y": 0, "tick": 6 * step, "timeMs": time_ms})
    };
    let mut events = Vec::from_iter((0..13_000).map(|step| sample("ada", step)));
    events.extend([sample("bo", 13_000), sample("bo", 13_001)]);
    events.extend(["ada", "bo"].map(
        |player| json!({"type": "sessionEnd", "playerId": player, "instanceId": "7", "timeMs": START_MS + 1_300_100}),
    ));
    let request = spoor.api.events().query(&[("backfill", "long"), ("verbatim", "true")]);
    Answer::to(request.body(ndjson(&events))).await.json(200);
    spoor.until_stored(2).await;
    eventually("both sessions", async || {
        let ends = Vec::from_iter(spoor.api.try_paths("").await?.iter().map(|session| session.end_ms));
        if matches!(ends[..], [Some(_), Some(_)]) { Ok(()) } else { Err(format!("{ends:?}")) }
    })
    .await;

    let narrow = format!("from={}&to={}&cut=true", START_MS + 50_050, START_MS + 1_250_050);
    for window in ["from=0", &narrow] {
        let ask = async |more: &str, accept: &str| pages(&spoor, &format!("{window}{more}"), accept).await;
        let (whole, parts) = (ask("", "*/*").await, ask("&points=4096&split=true", "*/*").await);
        assert!(whole.len() == 1 && parts.len() >= 4 && parts.iter().all(|part| part.len() < whole[0].len() / 2));
        assert!(joined(&parts) == joined(&whole), "{window}");

        let streamed = ask("&points=4096", "*/*").await;
        assert!(streamed.len() == joined(&whole).len() && joined(&streamed) == joined(&whole), "{window}");

        let rows = ask("&points=4096", "text/csv").await;
        assert!(rows.len() == parts.len() && rows.concat() == ask("", "text/csv").await.concat(), "{window}");
    }
}

#[tokio::test]
async fn instances_come_in_pages_and_each_of_many_worlds_has_its_own_play() {
    const START_MS: i64 = 1_750_000_000_000;
    let spoor = Serve::start(&[]).await;
    let mut events = Vec::new();
    for (instance, world) in
        [("1", 1), ("2", 200), ("3", 2)].into_iter().flat_map(|(id, n)| (0..n).map(move |it| (id, it)))
    {
        let time_ms = START_MS + world * 600_000;
        events.extend([
            json!({"type": "heartbeat", "instanceId": instance, "worldId": format!("w{world}"), "timeMs": time_ms}),
            json!({"playerId": format!("p{world}"), "instanceId": instance, "surface": "nauvis", "x": 0, "y": 0,
                "tick": world * 36_000, "timeMs": time_ms + 1}),
            json!({"type": "action", "playerId": format!("p{world}"), "instanceId": instance, "surface": "nauvis",
                "action": "built", "x": 0, "y": 0, "timeMs": time_ms + 2}),
        ]);
    }
    Answer::to(spoor.api.events().query(&[("backfill", "worlds")]).body(ndjson(&events))).await.json(200);
    let expected = Vec::from_iter(
        (0..200)
            .map(|world| START_MS + world * 600_000)
            .map(|time_ms| json!([{"surface": "nauvis", "fromMs": time_ms + 1, "toMs": time_ms + 2}])),
    );
    eventually("the pages", async || {
        let first = spoor.api.get("/v1/instances?limit=2").await.json(200);
        let worlds = first["instances"][1]["worlds"].as_array().cloned().unwrap_or_default();
        let rest = spoor.api.get("/v1/instances?limit=2&cursor=3").await.json(200);
        let whole = spoor.api.get("/v1/instances").await.json(200);
        let lists = [&first, &rest, &whole].map(|page| page["instances"].as_array().unwrap().clone());
        let is_right = worlds.iter().map(|world| &world["surfaces"]).eq(&expected)
            && [&first["next"], &rest["next"], &whole["next"]] == [&json!("3"), &Value::Null, &Value::Null]
            && lists[..2].concat() == lists[2];
        if is_right { Ok(()) } else { Err(format!("{:.900} and {rest}", first.to_string())) }
    })
    .await;
}

#[tokio::test]
async fn a_poll_of_instances_gets_304_until_they_change_and_never_outlasts_an_erasure() {
    let spoor = Serve::start(&[]).await;
    let url = format!("{}/v1/instances", spoor.api.query);
    let poll = async |tag: &str| Answer::to(spoor.api.http.get(&url).header("If-None-Match", tag)).await;
    let mut tag = String::from("none");
    for instance in ["first", "second"] {
        spoor.api.post(&[json!({"type": "heartbeat", "instanceId": instance})]).await.json(200);
        tag = eventually("a list with the instance, and then no news", async || {
            let answer = poll(&tag).await;
            let new = answer.header("etag").unwrap().to_owned();
            let is_whole = answer.text().contains(instance) && answer.json(200)["partial"] == false;
            if is_whole && poll(&new).await.status == 304 { Ok(new) } else { Err(format!("{answer:?}")) }
        })
        .await;
    }
    Answer::to(spoor.api.http.delete(format!("{url}/first"))).await.json(202);
    let after = poll(&tag).await;
    assert!(after.status == 200 && !after.text().contains("first"), "{after:?}");
}

#[tokio::test]
async fn instances_past_the_limit_are_rejected_and_those_that_exist_go_on_also_after_a_restart() {
    let mut spoor = Serve::start(&["--partitions", "1"]).await;
    let beat = |id: &str| json!({"type": "heartbeat", "instanceId": id});
    let taken = async |spoor: &Serve, events: &[Value]| {
        eventually("an answer that is certain", async || {
            let answer = spoor.api.post(events).await;
            if answer.status == 503 { Err(format!("{answer:?}")) } else { Ok(answer.json(200)) }
        })
        .await
    };
    taken(&spoor, &[beat("real")]).await;
    let mut events = Vec::from_iter((0..4100).map(|number| beat(&format!("invented{number}"))));
    events.push(beat("real"));
    let answer = taken(&spoor, &events).await;
    let rejected = answer["rejected"].as_array().unwrap();
    assert_eq!(Vec::from_iter(rejected.iter().map(|it| it["index"].as_u64().unwrap())), [4095, 4096, 4097, 4098, 4099]);
    assert!(answer["accepted"] == 4096 && rejected[0]["reason"].as_str().unwrap().contains("4096 instances"));
    until("all that was accepted to be listed", async || {
        spoor.api.get("/v1/instances").await.json(200)["instances"].as_array().unwrap().len() == 4096
    })
    .await;

    // A new ingest learns from the compactor that the partition is full.
    spoor.restart().await;
    let mut number = 0;
    let answer = eventually("a rejection", async || {
        number += 1;
        let answer = taken(&spoor, &[beat("real"), beat(&format!("later{number}"))]).await;
        if answer["accepted"] == 1 { Ok(answer) } else { Err(answer.to_string()) }
    })
    .await;
    assert_eq!(answer["rejected"][0]["index"], 1);
}
