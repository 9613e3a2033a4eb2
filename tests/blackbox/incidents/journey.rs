//! A journey counts each action in one session.

use serde_json::{Value, json};
use spoor_tests::{Serve, now_ms, until};

#[tokio::test]
async fn a_remote_action_counts_in_the_cameras_session_alone_also_across_pages() {
    let spoor = Serve::start(&["--partitions", "1"]).await;
    let (api, start_ms) = (&spoor.api, now_ms() - 3_600_000);
    let at = |second: i64, mut event: Value| {
        let envelope = json!({"playerId": "ada", "instanceId": "7", "surface": "nauvis", "x": 0, "y": 0});
        event.as_object_mut().unwrap().extend(envelope.as_object().unwrap().clone());
        event["timeMs"] = json!(start_ms + 1000 * second);
        event
    };
    let mined = |second, count: u32, remote: bool| {
        at(second, json!({"type": "action", "action": "mined", "count": count, "remote": remote}))
    };
    let events = [
        at(0, json!({})),
        mined(1, 1, true),
        at(5, json!({"kind": "camera"})),
        mined(6, 10, true),
        mined(7, 100, false),
        at(8, json!({"kind": "camera"})),
        at(9, json!({})),
        at(9, json!({"type": "sessionEnd"})),
        at(12, json!({})),
        mined(13, 1000, false),
        at(14, json!({})),
        at(14, json!({"type": "sessionEnd"})),
    ];
    api.send(&events).await;
    let removed = async |parameters: &str| {
        let (mut counts, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = api.get(&format!("/v1/players/ada/journey?{parameters}{cursor}")).await.json(200);
            counts.extend(page["sessions"].as_array().unwrap().iter().map(|it| it["removed"].as_u64().unwrap()));
            let Some(next) = page["next"].as_str() else { return counts };
            cursor = format!("&cursor={next}");
        }
    };
    until("the sessions", async || removed("kind=all").await.len() == 3).await;
    assert_eq!(removed("kind=all").await, [101, 10, 1000]);
    assert_eq!(removed("kind=all&limit=1").await, [101, 10, 1000]);
    assert_eq!(removed("limit=1").await, [111, 1000], "without cameras, the body's session has what they did");
}
