//! Clusterio's GetPlayerPathRequest, answered over NATS.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use futures_util::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use spoor_bus::{Bus, Request};
use spoor_model::{InstanceId, Surface};
use spoor_runtime::{AuditLog, Problem, Runtime, Visit, now_ms};

use crate::{
    limits::Budget,
    reading::{PositionsFile, Reader},
};

const CONCURRENT_REQUESTS: usize = 4;

/// Room for the JSON around the base64.
const ENVELOPE_BYTES: usize = 64;

#[derive(Deserialize)]
struct PlayerPathRequest {
    instance_id: Value,
    surface: String,
}

pub async fn serve(bus: Bus, reader: Reader, budget: Arc<Budget>, runtime: Runtime) {
    let requests = match bus.player_path_requests().await {
        Ok(requests) => requests,
        Err(error) => return runtime.fail(error),
    };
    let answering = requests.for_each_concurrent(CONCURRENT_REQUESTS, |request| {
        reply(reader.clone(), budget.clone(), runtime.audit().clone(), request)
    });
    runtime.shutdown().run_until_cancelled(answering).await;
}

async fn reply(reader: Reader, budget: Arc<Budget>, audit: AuditLog, request: Request) {
    let place = |(instance, surface): (InstanceId, Surface)| {
        vec![("instance".to_owned(), instance.to_string()), ("surface".to_owned(), surface.to_string())]
    };
    let (route, given) = ("GetPlayerPathRequest".to_owned(), parse(&request.body).map(place).unwrap_or_default());
    let visit = Visit { time_ms: now_ms(), caller: None, method: "NATS", route, given };
    let answer = audit.recording(&visit, 200, budget.limited(answer(&reader, &request))).await;
    let answer = answer.unwrap_or_else(|problem| json!({"error": problem.to_string()}));
    if let Err(error) = request.reply(answer.to_string().into()).await {
        tracing::warn!(%error, "cannot reply to a GetPlayerPathRequest");
    }
}

async fn answer(reader: &Reader, request: &Request) -> Result<Value, Problem> {
    let (instance, surface) = parse(&request.body).map_err(Problem::bad_request)?;
    reader.wake().await?;
    let file = PositionsFile::find(reader, &instance, &surface, None).await?;
    let Some(bytes) = file.up_to(request.max_reply_bytes().saturating_sub(ENVELOPE_BYTES) / 4 * 3).await? else {
        return Err(Problem::bad_request(format_args!(
            "the file does not fit in a NATS message: use GET /v1/instances/{}/surfaces/{}/positions",
            utf8_percent_encode(instance.as_str(), NON_ALPHANUMERIC),
            utf8_percent_encode(surface.as_str(), NON_ALPHANUMERIC),
        )));
    };
    let positions = (!bytes.is_empty()).then(|| STANDARD.encode(bytes));
    Ok(if file.partial { json!({"positions": positions, "partial": true}) } else { json!({"positions": positions}) })
}

fn parse(body: &[u8]) -> Result<(InstanceId, Surface), String> {
    let PlayerPathRequest { instance_id, surface } = serde_json::from_slice(body)
        .map_err(|error| format!("the request must be JSON with instance_id and surface: {error}"))?;
    let instance = match instance_id {
        Value::String(text) => text,
        Value::Number(number) if !number.is_f64() => number.to_string(),
        _ => return Err("instance_id must be a string or an integer".into()),
    };
    Ok((
        instance.parse().map_err(|error| format!("instance_id {error}"))?,
        surface.parse().map_err(|error| format!("surface {error}"))?,
    ))
}
