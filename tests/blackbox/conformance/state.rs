//! What terrain and each dataset of state have to stand besides.

use serde_json::Value;
use spoor_datasets::{DatasetId, Effect};
use spoor_tests::terrain::{BLUE, GREEN, RED, chunk, dated, surface};

use super::*;

#[tokio::test]
async fn retention_keeps_what_still_stands_and_takes_what_was_superseded_or_whose_world_is_over() {
    let spoor = Serve::start(&[&QUICK[..], &["--retention", "30d"]].concat()).await;
    let (api, now_ms) = (&spoor.api, now_ms());
    let days_ago = |days: i64| now_ms - days * DAY_MS;
    let beat =
        |world, days| json!({"type": "heartbeat", "instanceId": "7", "worldId": world, "timeMs": days_ago(days)});
    api.send(&[beat("over", 90), beat("running", 70)]).await;
    let chunks = [(2, RED, 80), (0, RED, 53), (0, GREEN, 52), (1, RED, 51), (1, BLUE, 10)];
    api.send(&chunks.map(|(x, color, days)| dated(chunk("7", x, 0, color), days_ago(days)))).await;
    let datasets = Vec::from_iter(DatasetId::all().filter_map(|dataset| Some((dataset, dataset.state()?))));
    // They come in two commits, so that no one object tells what was superseded.
    let newer = [(10, Effect::Remove("late")), (40, Effect::Remove("gone")), (41, Effect::Put("edited"))];
    let older = [
        (80, Effect::Put("of the other world")),
        (65, Effect::Put("cleared")),
        (60, Effect::Clear),
        (53, Effect::Put("gone")),
        (52, Effect::Put("edited")),
        (51, Effect::Put("late")),
        (50, Effect::Put("lasting")),
    ];
    for effects in [&older[..], &newer] {
        let mut events = Vec::new();
        for ((dataset, state), (days, effect)) in
            datasets.iter().flat_map(|it| effects.iter().map(move |own| (it, own)))
        {
            let mut event = state.example_of(*effect);
            (event["type"], event["timeMs"]) = (json!(dataset.event_type()), json!(days_ago(*days)));
            (event["instanceId"], event["surface"]) = (json!("7"), json!("nauvis"));
            events.push(event);
        }
        api.send(&events).await;
        until("a commit", async || !spoor.objects("records").is_empty()).await;
    }

    let kept = [60, 51, 50, 41, 10].map(days_ago);
    for (dataset, _) in datasets {
        eventually(&format!("retention to thin {dataset:?}"), async || {
            let text = Case::Records(dataset).shown(api, "7").await?.1;
            let answer: Value = serde_json::from_str(&text).unwrap();
            let records = answer[if dataset.has_own_route() { dataset.name() } else { "records" }].as_array().unwrap();
            if records.iter().map(|record| record["timeMs"].as_i64().unwrap()).eq(kept) { Ok(()) } else { Err(text) }
        })
        .await;
    }

    let nauvis = surface("7", "nauvis");
    eventually("retention to thin terrain", async || {
        let changes = api.get(&format!("{nauvis}/changes?x=0&y=0&radius=200")).await.json(200)["changes"].take();
        let kept = json!([{"fromMs": days_ago(10), "toMs": days_ago(10), "tiles": 1024}]);
        if changes == kept { Ok(()) } else { Err(changes.to_string()) }
    })
    .await;
    for (days, x, color) in [(0, 0, Some(GREEN)), (0, 32, Some(BLUE)), (11, 32, Some(RED)), (75, 64, None)] {
        api.until_color(&format!("{nauvis}?time={}", days_ago(days)), x, 0, color).await;
    }
}
