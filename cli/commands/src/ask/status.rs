//! `spoor status`: how the services and the game servers' senders are doing.

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use clap::builder::BoolishValueParser;
use reqwest::{Method, StatusCode};
use serde_json::json;
use spoor_api::status::{self, Dismissed, InstanceStatus, ServiceStatus, Status};
use spoor_client::{
    history::{self, History},
    output,
    server::{Server, describe_failure},
    units,
};
use spoor_model::InstanceId;

use super::{
    table::{safe, table, table_without},
    wording,
};

/// Longer than the server waits for anything, and short enough for a check that runs every minute.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How long an instance may send nothing before that is trouble
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = units::duration)]
    silent_after: Duration,
    /// Leave out a retired instance, by its id or name, until it is heard again. It needs the scope `admin`
    #[arg(long, value_name = "INSTANCE")]
    dismiss: Option<InstanceId>,
    /// Print JSON in place of tables
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    server: Server,
}

/// Fails on any trouble, of which a server that cannot be asked is one.
pub async fn run(Args { silent_after, dismiss, json, server }: Args) -> Result<ExitCode> {
    let history = History::new(&server)?;
    if let Some(instance) = dismiss {
        let path = status::DISMISS_ROUTE.replace("{instance}", &history::segment(instance.as_str()));
        let answer: Dismissed = history.call(Method::DELETE, &path, &[], None).await?;
        if json {
            wording::json(&answer)?;
        } else {
            let id = safe(answer.instance_id.as_str());
            output::result(format_args!("Dismissed instance {id}. Its history stays, and it returns if it is heard."));
        }
        return Ok(ExitCode::SUCCESS);
    }
    let query = [("silentAfter", format!("{}ms", silent_after.as_millis()))];
    let status = match tokio::time::timeout(PATIENCE, history.page::<Status>(status::PATH, &query)).await {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => return unasked(&server, format!("{error:#}"), json).await,
        Err(_) => return unasked(&server, format!("{} does not answer", server.origin()), json).await,
    };
    if json {
        wording::json(&status)?;
    } else {
        output::result(describe(&status));
    }
    Ok(if status.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A query that is still starting has no status, but says what it waits for.
async fn unasked(server: &Server, mut problem: String, json: bool) -> Result<ExitCode> {
    let readiness = server.client()?.get(server.endpoint("/readyz")).timeout(PATIENCE / 10).send().await;
    if let Some(answer) = readiness.ok().filter(|answer| answer.status() == StatusCode::SERVICE_UNAVAILABLE) {
        let cause = describe_failure(answer.status(), &answer.bytes().await.unwrap_or_default());
        problem = format!("{problem}. Its /readyz answers {cause}");
    }
    if json {
        let advice = "Check that query runs, and --url and --token.";
        let trouble = json!({"kind": "unreachable", "subject": "Spoor", "problem": problem, "advice": advice});
        wording::json(&json!({"ok": false, "partial": true, "troubles": [trouble], "services": [], "instances": []}))?;
    }
    anyhow::bail!(safe(&problem))
}

fn describe(status: &Status) -> String {
    let mut parts = Vec::from_iter(
        status
            .troubles
            .iter()
            .map(|it| format!("{}: {}\n  {}", safe(&it.subject), safe(&it.problem), safe(&it.advice))),
    );
    let verdict =
        if status.ok { "All is well.".into() } else { format!("{}:", output::count(parts.len() as u64, "problem")) };
    parts.insert(0, verdict);
    parts.push(services(&status.services, status.time_ms));
    parts.push(match status.instances.is_empty() {
        true if status.partial => "No instance is known.".into(),
        true => "No instance has been heard.".into(),
        false => instances(&status.instances, status.time_ms),
    });
    parts.join("\n\n")
}

fn or_dash<T: ToString>(value: Option<T>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn services(services: &[ServiceStatus], now_ms: i64) -> String {
    let row = |it: &ServiceStatus| {
        let started = it.started_ms.map(|started_ms| format!("{} ago", wording::age(now_ms - started_ms)));
        [
            it.service.to_string(),
            it.state.to_string(),
            or_dash(it.version.as_ref()),
            or_dash(started),
            or_dash(it.name.as_ref()),
        ]
    };
    let unwanted: &[&str] = if services.iter().all(|it| it.name.is_none()) { &["WHERE"] } else { &[] };
    table_without(unwanted, ["SERVICE", "STATE", "VERSION", "STARTED", "WHERE"], &[], services.iter().map(row))
}

fn instances(instances: &[InstanceStatus], now_ms: i64) -> String {
    let row = |it: &InstanceStatus| {
        let skew = it.clock_skew_ms.map(|ms| match ms.unsigned_abs().saturating_add(500) / 1000 * 1000 {
            0 => "0s".into(),
            rounded => format!("{}{}", if ms < 0 { '-' } else { '+' }, wording::duration(rounded as i64)),
        });
        [
            it.name.clone().unwrap_or_else(|| it.instance_id.to_string()),
            it.instance_id.to_string(),
            it.state.to_string(),
            or_dash(it.last_heard_ms.map(|heard_ms| format!("{} ago", wording::age(now_ms - heard_ms)))),
            or_dash(it.players),
            or_dash(skew),
            or_dash(it.spool_age_ms.map(|age_ms| wording::age(i64::try_from(age_ms).unwrap_or(i64::MAX)))),
            or_dash(it.dropped),
            it.refused.to_string(),
            or_dash(it.version.as_ref()),
        ]
    };
    let headings = ["INSTANCE", "ID", "STATE", "HEARD", "PLAYERS", "SKEW", "SPOOL", "DROPPED", "REFUSED", "SENDER"];
    table(headings, &headings[4..9], instances.iter().map(row))
}
