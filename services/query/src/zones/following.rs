//! Keeps a replica's zones in step with the store and NATS, and gives them to the alerts service.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use futures_util::StreamExt;
use spoor_bus::{Key, Request, ZonesQuestion};
use spoor_privacy::Directives;
use spoor_runtime::{Problem, Runtime};
use spoor_store::ZoneLog;
use tokio::time::sleep;

use super::{book::ZoneBook, erased::without_erased};
use crate::reading::deployment_problem;

/// How often the head is read where the news of it can be lost.
const POLL: Duration = Duration::from_secs(2);

/// After a failure. A damaged log is read again at the longest pause, or at once after a repair.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const PAUSE_AFTER_DAMAGE: Duration = Duration::from_secs(300);

const CONCURRENT_QUESTIONS: usize = 4;

impl ZoneBook {
    pub fn start(self: &Arc<Self>, runtime: &Runtime) {
        runtime.spawn("zones for alerts", self.clone().serve(runtime.clone()));
        let (book, stopping) = (self.clone(), runtime.shutdown().clone());
        runtime.spawn("log of zones", async move {
            stopping.run_until_cancelled(book.follow()).await;
        });
    }

    async fn serve(self: Arc<Self>, runtime: Runtime) {
        let questions = match self.bus.zones_questions().await {
            Ok(questions) => questions,
            Err(error) => return runtime.fail(error),
        };
        let answering = questions.for_each_concurrent(CONCURRENT_QUESTIONS, |question| self.clone().reply(question));
        runtime.shutdown().run_until_cancelled(answering).await;
    }

    async fn reply(self: Arc<Self>, (ZonesQuestion { partition, .. }, request): (ZonesQuestion, Request)) {
        let of_partition = |log: &ZoneLog, directives: &Directives| {
            let here = log.zones().values().filter(|zone| self.bus.partition_of(zone.instance.as_str()) == partition);
            Vec::from_iter(here.map(|zone| without_erased(zone, log, directives)))
        };
        let zones = self.read(of_partition).await.map_err(|problem| problem.to_string());
        if let Err(error) = request.answer(&zones).await {
            tracing::warn!(%error, "cannot give the zones to the alerts service");
        }
    }

    /// It asks the store only at the start, when the head has moved or is lost, and after a restore or an erasure.
    async fn follow(&self) {
        let mut cues = self.bus.key_cues([Key::Zones], POLL).await;
        let (mut directives, mut pause) = (self.deployment.directives().watch(), None::<Duration>);
        loop {
            let rewritten = self.deployment.rewritten();
            directives.mark_unchanged();
            pause = match self.keep().await {
                Ok(true) => None,
                Err(problem) if problem.status == StatusCode::INTERNAL_SERVER_ERROR => Some(PAUSE_AFTER_DAMAGE),
                _ => Some(pause.map_or(FIRST_PAUSE, |pause| (pause * 2).min(LONGEST_PAUSE))),
            };
            tokio::select! {
                () = rewritten => {}
                () = self.troubled.notified() => {}
                _ = directives.changed() => {}
                _ = cues.next(), if pause.is_none() => {}
                () = sleep(pause.unwrap_or_default()), if pause.is_some() => {}
            }
        }
    }

    /// False while the store is not a deployment's: no compactor has begun it, or it is a backup.
    async fn keep(&self) -> Result<bool, Problem> {
        if !self.deployment.is_bound() || self.deployment.check().is_err() || self.bus.check_connected().is_err() {
            return Ok(false);
        }
        let mut slot = self.held.lock().await;
        let (held, head) = self.catch_up(&mut slot, 0).await.map_err(deployment_problem)?;
        self.post(held, head.map_err(Problem::unavailable)?).await.map_err(deployment_problem)?;
        self.scrub(&mut slot).await.map(|()| true)
    }
}
