//! Schemathesis makes good and bad requests from the OpenAPI document, and holds each answer to it with all its checks.

use std::{env, fs};

use spoor_tests::command;
use tempfile::TempDir;

use super::description::with_data;
use crate::access::token;

const SECRET: &str = "the-secret-of-the-schemathesis-tests";

/// A request that fits its schema must be taken, unless it breaks one of the rules that no schema can state: those
/// between parameters, on bytes, on opaque values, and on how a whole number is written. Every other check still applies
/// to such a refusal.
const HOOKS: &str = "
import re
import schemathesis
from schemathesis.openapi.checks import RejectedPositiveData

BEYOND_SCHEMAS = re.compile('|'.join([
    'is after `to`', 'is in the future', '`world` needs `instance`', 'lie outside that world', 'must not be over `maxX`',
    '`step` gives over', '`verbatim` needs `backfill`', 'send both or neither', 'bytes long, but has [1-9]',
    'must be the `next` of an earlier answer', 'no rail can start at', 'the path code ', 'is a WebSocket',
    'cannot make that token', \"a token's id or name\",
    '`fromMs`', '`expiresMs` must', 'covers at most 31 days', 'the range has over', 'is after `time`',
    'floating point .*, expected i64', 'a circle needs both', '`kind` does not go with `of`',
    '`area` ', 'unknown trigger', 'has an unknown field', '`webhook.url` ', '`except` has a name', 'must not hold a URL',
    '`(playedUnder|cooldown)` (must be over|must be at most|cannot be used)', '`name` must not',
    '\"accepted\":0,\"rejected\"',
]))

# No URL that is made up here may be taken for a webhook's.
@schemathesis.hook
def before_call(context, case, kwargs):
    webhook = case.body.get('webhook') if isinstance(case.body, dict) else None
    if isinstance(webhook, dict) and 'http' in str(webhook.get('url')).lower():
        webhook['url'] = 'none'

@schemathesis.hook
def filter_failure(context, failure, case, response):
    return not (isinstance(failure, RejectedPositiveData) and BEYOND_SCHEMAS.search(response.text))
";

/// Runs it with `flags` against a server of its own, and returns its report.
async fn check(with_token: bool, flags: &str) -> String {
    let python =
        env::var("SPOOR_SCHEMATHESIS_PYTHON").expect("scripts/test --all installs schemathesis, and sets this");
    let (token, _) = token(SECRET, &["--scope", "ingest,admin"]).await;
    let server = with_data(&["--auth-secret", SECRET], Some(&token)).await;
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("hooks.py"), HOOKS).unwrap();

    let mut run = tokio::process::Command::from(command(python));
    run.current_dir(&folder).env("SCHEMATHESIS_HOOKS", "hooks").kill_on_drop(true);
    run.args(["-m", "schemathesis.cli", "run", &format!("{}/openapi.json", server.api.query)]);
    run.args("--checks all --seed 1 --generation-database none --no-shrink --no-color".split(' '))
        .args(flags.split(' '));
    // A busy machine is no fault of the document.
    run.args(["--suppress-health-check", "too_slow", "--request-timeout", "45"]);
    run.args(with_token.then(|| format!("--header=Authorization: Bearer {token}")));
    let outcome = run.output().await.unwrap();
    let report = String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat()).into_owned();
    assert!(outcome.status.success(), "{report}");
    report
}

/// These have no links between them for the stateful phase to follow.
#[tokio::test]
async fn the_routes_that_keep_the_data_hold_with_a_token() {
    check(true, "--exclude-method DELETE --phases examples,coverage,fuzzing --max-examples 10").await;
}

/// They have a server of their own, since they would leave the other routes nothing to answer with.
#[tokio::test]
async fn erasures_hold_with_a_token() {
    check(true, "--include-method DELETE --include-path /v1/erasures/{id} --max-examples 5").await;
}

#[tokio::test]
async fn every_route_holds_without_a_token() {
    let report = check(false, "--phases examples,fuzzing --max-examples 2").await;
    assert!(report.contains("401"), "{report}");
}
