//! What moderators may do to players, and the lists of modes and of erasures, by route and by command.

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Walker, now_ms, until};

use super::{command, guarded, signed_in, token};

async fn set(api: &Api, player: &str, mode: &str) -> Answer {
    let request = api.http.put(format!("{}/v1/players/{player}/privacy", api.query));
    Answer::to(request.header("content-type", "application/json").body(json!({"mode": mode}).to_string())).await
}

async fn delete(api: &Api, path: &str) -> Answer {
    Answer::to(api.http.delete(format!("{}{path}", api.query))).await
}

fn modes(players: &[(&str, &str)], unnamed: u64) -> Value {
    let players = Vec::from_iter(players.iter().map(|(name, mode)| json!({"playerId": name, "mode": mode})));
    json!({"players": players, "unnamed": unnamed, "partial": false})
}

#[tokio::test]
async fn a_limited_moderator_handles_only_their_own_players_and_the_lists_tell_the_rest() {
    let spoor = guarded(&["--deletion-grace", "1s", "--partitions", "2"]).await;
    let (admin_token, _) = token(&["--scope", "admin,ingest"]).await;
    let (moderator_token, _) = token(&["--name", "mo", "--scope", "moderate", "--instance", "1"]).await;
    let (admin, moderator) = (signed_in(&spoor.api, &admin_token), signed_in(&spoor.api, &moderator_token));
    let member = signed_in(&spoor.api, &token(&["--scope", "live,history"]).await.0);
    for mut walker in [Walker::new("Ada", "1"), Walker::new("bo", "2")] {
        admin.send(&walker.walk(20)).await;
        admin.send(&[walker.leave()]).await;
    }
    // An action opens no session.
    let action = json!({"type": "action", "playerId": "cy", "instanceId": "1", "surface": "nauvis",
        "action": "mined", "x": 0, "y": 0, "timeMs": now_ms()});
    admin.send(&[action]).await;
    until("history has all three", async || {
        let (players, actions) = (admin.get("/v1/players").await.json(200), admin.get("/v1/actions").await.json(200));
        players["players"][1].is_object() && actions["actions"][0].is_object()
    })
    .await;

    set(&moderator, "ada", "hidden").await.json(200);
    set(&moderator, "CY", "untracked").await.json(200);
    set(&admin, "bo", "hidden").await.json(200);
    set(&admin, "yet-to-play", "untracked").await.json(200);
    set(&member, "ada", "visible").await.problem(403);
    member.get("/v1/privacy").await.problem(403);

    // A player of another instance, one with only a mode, and a name that means nothing cannot be told apart.
    let refusal = set(&moderator, "nobody", "hidden").await.problem(403);
    for stranger in ["bo", "yet-to-play", "nobody"] {
        assert_eq!(set(&moderator, stranger, "visible").await.problem(403), refusal);
        assert_eq!(moderator.get(&format!("/v1/players/{stranger}/privacy")).await.problem(403), refusal);
    }
    assert_eq!(moderator.get("/v1/privacy").await.json(200), modes(&[("Ada", "hidden"), ("cy", "untracked")], 0));
    let everyone = [("Ada", "hidden"), ("bo", "hidden"), ("cy", "untracked")];
    assert_eq!(admin.get("/v1/privacy").await.json(200), modes(&everyone, 1));
    assert_eq!(admin.get("/v1/privacy?instance=2").await.json(200), modes(&[("bo", "hidden")], 0));
    assert_eq!(admin.get("/v1/privacy?from=%2B1h").await.json(200), modes(&[], 0));

    let listed = command(&spoor.api, &moderator_token, &["privacy", "--list"]).await.success();
    assert_eq!(listed, "PLAYER  MODE\nAda     hidden\ncy      untracked\n");
    assert!(command(&spoor.api, &moderator_token, &["privacy", "ADA"]).await.success().starts_with("ADA is hidden."));
    assert!(command(&spoor.api, &moderator_token, &["privacy", "bo", "visible"]).await.failure().contains("403"));
    assert!(command(&spoor.api, &moderator_token, &["privacy", "list"]).await.failure().contains("privacy --list"));

    for path in ["/v1/players/ada", "/v1/players/ada?dryRun=true", "/v1/instances/1"] {
        delete(&moderator, path).await.problem(403);
    }
    moderator.get("/v1/erasures").await.problem(403);
    assert_eq!(admin.get("/v1/erasures").await.json(200), json!({"erasures": []}));
    let first = delete(&admin, "/v1/players/ada").await.json(202);
    let second = delete(&admin, "/v1/instances/2/surfaces/nauvis?to=2020-01-01T00:00:00Z").await.json(202);
    let page = admin.get("/v1/erasures?limit=1").await.json(200);
    assert_eq!((&page["erasures"][0]["id"], &page["next"]), (&second["id"], &json!(first["id"].to_string())));
    let done = json!({"erasures": [
        {"id": second["id"], "state": "done", "orderedMs": second["orderedMs"], "partitionsLeft": 0, "ofPlayer": false,
            "instanceId": "2", "surface": "nauvis", "toMs": 1_577_836_800_000_i64},
        {"id": first["id"], "state": "done", "orderedMs": first["orderedMs"], "partitionsLeft": 0, "ofPlayer": true},
    ]});
    until("both erasures are done", async || admin.get("/v1/erasures").await.json(200) == done).await;
    let older = admin.get(&format!("/v1/erasures?cursor={}", first["id"])).await.json(200);
    assert_eq!(older, json!({"erasures": [done["erasures"][1]]}));
    let listed = command(&spoor.api, &admin_token, &["erase", "--list"]).await.success();
    for part in ["surface nauvis of instance 2", "up to 2020-01-01 00:00:00", "a player on every instance", "done"] {
        assert!(listed.contains(part), "{listed}");
    }

    // The erased player's mode holds on, and their name is gone from the list.
    assert_eq!(admin.get("/v1/privacy").await.json(200), modes(&everyone[1..], 2));
    let listed = command(&spoor.api, &admin_token, &["privacy", "--list"]).await.success();
    assert!(listed.contains("2 players hidden or untracked with no name") && !listed.contains("Ada"), "{listed}");
}
