//! A process's tasks and the way that they stop: all together, on a signal or when one of them fails.

use std::{
    fmt::Display,
    io,
    sync::{Arc, OnceLock},
};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{AuditLog, Health, RefusedPosts};

/// What the services of one process share.
#[derive(Clone, Default)]
pub struct Runtime {
    shutdown: CancellationToken,
    tasks: TaskTracker,
    health: Health,
    refused_posts: RefusedPosts,
    audit: AuditLog,
    failure: Arc<OnceLock<Failure>>,
}

/// Why a process stopped without being asked to.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Failure(String);

impl Runtime {
    /// Cancelled when the process is to stop.
    pub fn shutdown(&self) -> &CancellationToken {
        &self.shutdown
    }

    /// The checks behind `/readyz`.
    pub fn health(&self) -> &Health {
        &self.health
    }

    pub fn audit(&self) -> &AuditLog {
        &self.audit
    }

    /// How ingest hears of the posts that the server refuses.
    pub fn refused_posts(&self) -> &RefusedPosts {
        &self.refused_posts
    }

    /// Runs a task that [`join`](Self::join) waits for. If it panics, the whole process stops, and never limps on.
    pub fn spawn(&self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        let task = tokio::spawn(task);
        let runtime = self.clone();
        self.tasks.spawn(async move {
            if let Err(error) = task.await
                && error.is_panic()
            {
                runtime.fail(format_args!("{name} failed: {error}"));
            }
        });
    }

    /// Stops the process, and makes [`join`](Self::join) return the first such reason.
    pub fn fail(&self, reason: impl Display) {
        tracing::error!(%reason, "stopping");
        self.failure.get_or_init(|| Failure(reason.to_string()));
        self.shutdown.cancel();
    }

    pub async fn join(&self) -> Result<(), Failure> {
        self.tasks.close();
        self.tasks.wait().await;
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Starts the shutdown on SIGTERM or SIGINT. The handlers are in place when this returns.
    pub fn stop_on_signal(&self) {
        match stop_signal() {
            Ok(signal) => {
                let shutdown = self.shutdown.clone();
                tokio::spawn(async move {
                    let signal = signal.await;
                    tracing::info!(signal, "stopping");
                    shutdown.cancel();
                });
            }
            Err(error) => self.fail(format_args!("cannot listen for signals: {error}")),
        }
    }
}

/// Listens for SIGTERM and SIGINT from now on. The future gives the name of the first that comes.
pub fn stop_signal() -> io::Result<impl Future<Output = &'static str>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => "SIGTERM",
            _ = interrupt.recv() => "SIGINT",
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_stops_the_other_tasks_and_is_reported() {
        let runtime = Runtime::default();
        runtime.spawn("bystander", runtime.shutdown().clone().cancelled_owned());
        runtime.spawn("culprit", async { panic!("out of iron") });
        let failure = runtime.join().await.unwrap_err().to_string();
        assert!(failure.contains("culprit") && failure.contains("out of iron"), "{failure}");
    }

    #[tokio::test]
    async fn join_waits_for_the_work_that_follows_a_shutdown() {
        let runtime = Runtime::default();
        let (shutdown, flushed) = (runtime.shutdown().clone(), runtime.health().check("flushed"));
        runtime.spawn("writer", async move {
            shutdown.cancelled().await;
            tokio::task::yield_now().await;
            flushed.pass();
        });
        runtime.shutdown().cancel();
        runtime.join().await.unwrap();
        assert!(runtime.health().failures().is_empty());
    }
}
