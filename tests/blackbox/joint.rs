//! A joint request carries the posts of several producers, and each fares as it would have alone.

use serde::Serialize;
use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Serve, Walker, ndjson};

fn post(producer: &str, sequence: u64, events: &[impl Serialize]) -> String {
    let events = ndjson(events);
    format!("{}\n{events}", json!({"bytes": events.len(), "producer": producer, "sequence": sequence}))
}

async fn send(api: &Api, body: String) -> Answer {
    Answer::to(api.events().query(&[("joint", true)]).body(body)).await
}

/// Repeats the request until every post is taken.
async fn deliver(api: &Api, posts: &[String]) -> Vec<Value> {
    spoor_tests::eventually("every post to be taken", async || {
        let answer = send(api, posts.concat()).await.json(200);
        assert!(answer["nextMs"].as_u64().is_some_and(|ms| ms <= 250), "{answer}");
        let posts = answer["posts"].as_array().unwrap();
        if posts.iter().any(|post| post["status"] == 503) { Err(answer.to_string()) } else { Ok(posts.clone()) }
    })
    .await
}

#[tokio::test]
async fn a_post_counts_once_whether_it_is_repeated_jointly_or_alone() {
    let spoor = Serve::start(&[]).await;
    let (api, mut walkers, mut sent) = (&spoor.api, Walker::crowd(12, 12), Vec::new());
    let bodies: Vec<_> = walkers.iter_mut().map(|walker| walker.walk(20)).collect();
    let posts = Vec::from_iter(bodies.iter().map(|body| post(&body[0].instance_id, 1, body)));
    for answer in deliver(api, &posts).await {
        assert_eq!(answer, json!({"status": 200, "answer": {"accepted": 20, "rejected": []}}));
    }
    sent.extend(bodies.concat());
    let ends = walkers.iter().zip(&bodies).map(|(walker, body)| post(&body[0].instance_id, 2, &[walker.leave()]));
    deliver(api, &Vec::from_iter(ends)).await;

    // A repeat that got through would begin another session.
    deliver(api, &posts).await;
    for (walker, body) in walkers.iter_mut().zip(&bodies) {
        api.deliver(&body[0].instance_id, 1, body).await;
        let more = walker.walk(2);
        api.deliver(&body[0].instance_id, 3, &more).await;
        sent.extend(more);
    }
    assert_eq!(api.verify(&sent).await.len(), 24);
    assert_eq!(spoor.api.paths("").await.iter().filter(|session| session.end_reason.is_some()).count(), 12);
}

#[tokio::test]
async fn a_bad_post_costs_only_itself_and_a_bad_frame_takes_nothing() {
    let spoor = Serve::start(&[]).await;
    let (api, mut walkers) = (&spoor.api, Walker::crowd(2, 2));
    let never = post("never", 1, &walkers[0].walk(3));
    let many = String::from_iter((0..256).map(|number| post(&number.to_string(), 1, &[0; 0])));
    for (rest, status, words) in [
        ("{\"bytes\":9,\"producer\":\"b\",\"sequence\":1}\n{}".into(), 400, "more than follows"),
        ("{\"bytes\":0,\"producer\":\"b\"}\n".into(), 400, "sequence"),
        (post("", 1, &[0; 0]), 400, "`producer`"),
        (never.clone(), 400, "earlier post"),
        (many, 413, "256 posts"),
        (" ".repeat(1 << 20), 413, "1 MiB"),
    ] {
        let problem = send(api, format!("{never}{rest}")).await.problem(status);
        assert!(problem.contains(words), "{problem}");
    }

    let good = walkers[1].walk(3);
    let answers = deliver(api, &[post("bad", 1, &[json!({"x": 1})]), post("good", 1, &good)]).await;
    assert_eq!([&answers[0]["status"], &answers[1]["status"]], [422, 200]);
    assert_eq!(answers[0]["answer"]["rejected"][0]["index"], 0);
    api.verify(&good).await;
    assert_eq!(api.paths("").await.len(), 1);
}
