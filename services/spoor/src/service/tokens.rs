//! Tells a process's guard which tokens are revoked, from each copy of the directives that the process can read.

use spoor_bus::Bus;
use spoor_deployment::Deployment;
use spoor_runtime::{Access, Runtime};

/// From the copy in NATS, which every service has.
pub fn follow_nats(bus: &Bus, access: &Access, runtime: &Runtime) {
    if access.is_open() {
        return;
    }
    let (bus, known, stopping) = (bus.clone(), access.tokens.clone(), runtime.shutdown().clone());
    runtime.spawn("tokens in NATS", async move { _ = stopping.run_until_cancelled(bus.keep_tokens(&known)).await });
}

/// From the store, since query goes on answering while NATS is away.
pub fn follow_store(deployment: &Deployment, access: &Access, runtime: &Runtime) {
    if access.is_open() {
        return;
    }
    let (mut directives, known) = (deployment.directives().watch(), access.tokens.clone());
    // Before any request, since the copy in NATS may be the older.
    known.learn(&directives.borrow_and_update().tokens);
    let following = async move {
        while directives.changed().await.is_ok() {
            let latest = directives.borrow_and_update().clone();
            known.learn(&latest.tokens);
        }
    };
    let stopping = runtime.shutdown().clone();
    runtime.spawn("tokens in the store", async move { _ = stopping.run_until_cancelled(following).await });
}
