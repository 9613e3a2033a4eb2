//! Gives fanout the paths that it plays behind the present. Fanout keeps to the delay, so it is told a little more.

use std::sync::Arc;

use futures_util::StreamExt;
use spoor_bus::{Bus, Detail, Replay, ReplayQuestion, Request};
use spoor_model::Kind;
use spoor_paths::Filter;
use spoor_runtime::{Problem, Runtime};

use crate::{
    limits::{Budget, Turn},
    questions::{replay::Excerpt, scan},
    reading::Reader,
};

const CONCURRENT_QUESTIONS: usize = 4;

pub async fn serve(bus: Bus, reader: Reader, budget: Arc<Budget>, runtime: Runtime) {
    let questions = match bus.replay_questions().await {
        Ok(questions) => questions,
        Err(error) => return runtime.fail(error),
    };
    let answering = questions.for_each_concurrent(CONCURRENT_QUESTIONS, |(question, request)| {
        reply(reader.clone(), budget.clone(), question, request)
    });
    runtime.shutdown().run_until_cancelled(answering).await;
}

async fn reply(reader: Reader, budget: Arc<Budget>, question: ReplayQuestion, request: Request) {
    let ask = || budget.budgeted(|turn| answer(&reader, question.clone(), turn));
    let answer = async {
        // Fanout asks all the time, so only an answer that shows somebody ends a rest.
        let replay = ask().await?;
        if !replay.sessions.is_empty() && reader.wake().await? { ask().await } else { Ok(replay) }
    };
    let answer: Result<_, Problem> = answer.await;
    if let Err(error) = request.answer(&answer.map_err(|problem| problem.to_string())).await {
        tracing::warn!(%error, "cannot give fanout the paths for its delayed viewers");
    }
}

async fn answer(reader: &Reader, question: ReplayQuestion, mut turn: Turn<'_>) -> Result<Replay, Problem> {
    // Taken first, so that the view obeys at least these.
    let last_erasure = reader.last_erasure()?;
    let excerpt = Excerpt::new(question);
    let filter = Filter { kind: Some(Kind::Player), window: excerpt.window(), ..Filter::ALL };
    let (excerpt, view, _) = scan::run(reader.view(filter, Detail::Track).await?, &mut turn, excerpt).await?;
    Ok(Replay { sessions: excerpt.into_sessions(), last_erasure, partial: view.is_partial() })
}
