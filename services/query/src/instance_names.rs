//! Tells ingest and fanout which instance a name means.

use std::sync::Arc;

use futures_util::StreamExt;
use spoor_bus::{Bus, NameQuestion};
use spoor_runtime::Runtime;

use crate::reading::{Audience, History};

const CONCURRENT_QUESTIONS: usize = 16;

pub async fn serve(bus: Bus, history: Arc<History>, runtime: Runtime) {
    let questions = match bus.instance_questions().await {
        Ok(questions) => questions,
        Err(error) => return runtime.fail(error),
    };
    let answering = questions.for_each_concurrent(CONCURRENT_QUESTIONS, |question| reply(history.clone(), question));
    runtime.shutdown().run_until_cancelled(answering).await;
}

async fn reply(history: Arc<History>, question: NameQuestion) {
    let reader = history.reader(Audience::within(question.reach.clone()));
    let meaning = reader.meaning_of(&question.given).await;
    if let Err(error) = question.answer(&meaning).await {
        tracing::warn!(%error, "cannot tell which instance a name means");
    }
}
