//! Tells the alerts service, which has no store, what has fired before and how long players have played.

use std::sync::Arc;

use futures_util::StreamExt;
use spoor_bus::{Bus, BusError, PlayTimesQuestion, Request, StoredAlerts, StoredAlertsQuestion};
use spoor_datasets::alerts;
use spoor_model::Window;
use spoor_paths::Filter;
use spoor_runtime::{Problem, Runtime};
use spoor_zones::Alert;

use crate::{
    limits::{Budget, Turn},
    questions::played,
    reading::{Audience, History, ShownRecord},
};

const CONCURRENT_QUESTIONS: usize = 4;
const PAGE: usize = 5000;

pub async fn serve(bus: Bus, history: Arc<History>, budget: Arc<Budget>, runtime: Runtime) {
    let answering = async {
        let stored =
            bus.stored_alerts_questions().await?.for_each_concurrent(CONCURRENT_QUESTIONS, |(question, request)| {
                reply_with_alerts(history.clone(), budget.clone(), question, request)
            });
        let played =
            bus.play_times_questions().await?.for_each_concurrent(CONCURRENT_QUESTIONS, |(question, request)| {
                reply_with_play_times(history.clone(), budget.clone(), question, request)
            });
        tokio::join!(stored, played);
        Ok::<_, BusError>(())
    };
    if let Some(Err(error)) = runtime.shutdown().run_until_cancelled(answering).await {
        runtime.fail(error);
    }
}

async fn reply_with_alerts(
    history: Arc<History>,
    budget: Arc<Budget>,
    question: StoredAlertsQuestion,
    request: Request,
) {
    let answer = budget.budgeted(|turn| stored_alerts(&history, question, turn)).await;
    send(answer, &request).await;
}

async fn stored_alerts(
    history: &Arc<History>,
    StoredAlertsQuestion { instances, from_ms, cursor }: StoredAlertsQuestion,
    mut turn: Turn<'_>,
) -> Result<StoredAlerts<Alert>, Problem> {
    let reader = history.reader(Audience::itself_on(instances));
    reader.wake().await?;
    let from = cursor.map(|it| it.parse()).transpose().map_err(Problem::unavailable)?;
    let view =
        reader.records(alerts::DATASET, Filter { window: Window { from_ms, ..Window::ALL }, ..Filter::ALL }).await?;
    let page = view.page(&mut turn, from, PAGE, |_| true).await?;
    let read = |ShownRecord { instance, surface, record }| Alert::of(instance, surface, &record);
    let alerts = page.records.into_iter().map(read).collect::<Result<_, _>>().map_err(Problem::unavailable)?;
    Ok(StoredAlerts { alerts, next: page.next.map(|next| next.to_string()), partial: view.coverage().partial })
}

/// From an answer that is partial, players have played at least so long.
async fn reply_with_play_times(
    history: Arc<History>,
    budget: Arc<Budget>,
    question: PlayTimesQuestion,
    request: Request,
) {
    let reader = history.reader(Audience::ITSELF);
    let answer = budget.budgeted(|mut turn| async move {
        reader.wake().await?;
        Ok(played::until(&reader, &mut turn, question.players).await?.0)
    });
    send(answer.await, &request).await;
}

async fn send(answer: Result<impl serde::Serialize, Problem>, request: &Request) {
    if let Err(error) = request.answer(&answer.map_err(|problem| problem.to_string())).await {
        tracing::warn!(%error, "cannot answer the alerts service");
    }
}
