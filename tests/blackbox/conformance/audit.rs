//! The audit log in the suite. No sender can post to it, so its items are changes, which even an open server records.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use spoor_tests::{Answer, Api, Serve, eventually, run};

/// Makes so many entries, and leaves all else as it was.
pub async fn add(api: &Api, count: usize) {
    for _ in 0..count {
        let request = api.http.put(format!("{}/v1/players/cy/privacy", api.query));
        Answer::to(request.json(&json!({"mode": "visible"}))).await.json(200);
    }
}

/// Waits until the log is whole and has exactly so many entries.
pub async fn until_shown(api: &Api, count: usize) {
    eventually(&format!("{count} entries of the audit log"), async || {
        let answer = api.get("/v1/audit").await;
        let page: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let is_right = page["partial"] == false && page["entries"].as_array().is_some_and(|all| all.len() == count);
        if is_right { Ok(()) } else { Err(answer.text()) }
    })
    .await;
}

pub fn holds_entries(object: &Path) -> bool {
    object.parent().unwrap().ends_with("spoor=3Aaudit_log")
}

pub fn objects(spoor: &Serve) -> Vec<PathBuf> {
    spoor.objects("records").into_iter().filter(|object| holds_entries(object)).collect()
}

/// A line for each entry in the store. An object may be merged away meanwhile.
pub async fn stored(spoor: &Serve) -> String {
    let mut lines = String::new();
    for object in objects(spoor) {
        let outcome = run(&["inspect", object.to_str().unwrap()]).await;
        assert!(outcome.status.success() || !object.exists(), "{outcome:?}");
        lines += &outcome.stdout;
    }
    lines
}
