//! Tells a caller what the server keeps from them. Otherwise an answer that lacks it would pass for the whole.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use spoor_api::{
    access::{self, Permissions, Scope},
    time::spell,
};
use spoor_runtime::now_ms;

use crate::{output, server::Server};

const PATIENCE: Duration = Duration::from_secs(5);

/// Prints a note if the caller is kept behind the present or to some instances. If the server does not say, the
/// question that follows fails with the cause.
pub async fn note(server: &Server) {
    if let Some(limits) = ask(server).await.ok().as_ref().and_then(describe) {
        output::note(format_args!("note: {limits}"));
    }
}

async fn ask(server: &Server) -> Result<Permissions> {
    let request = server.client()?.get(server.endpoint(access::PATH)).timeout(PATIENCE);
    Ok(server.authorize(request).send().await?.error_for_status()?.json().await?)
}

fn describe(permissions: &Permissions) -> Option<String> {
    const PUBLIC: &str = "without a token that has the scope `history`, this server shows";
    if permissions.public_scopes.contains(&Scope::History) {
        return Some(format!("{PUBLIC} only what it shows the public"));
    }
    let instances = permissions.instances.as_ref().map(|ids| {
        let listed = ids.iter().map(|id| format!("\"{}\"", output::safe(id))).join(", ");
        format!("only the {} {listed}", if ids.len() == 1 { "instance with the id" } else { "instances with the ids" })
    });
    let delay = (permissions.delay_ms > 0).then(|| now_ms().saturating_sub(permissions.delay_ms) / 1000 * 1000);
    let limits = instances.into_iter().chain(delay.map(|ms| format!("nothing after {}", spell(ms)))).join(", and ");
    let subject = if permissions.actions { "this token shows" } else { PUBLIC };
    (permissions.scopes.contains(&Scope::History) && !limits.is_empty()).then(|| format!("{subject} {limits}"))
}
