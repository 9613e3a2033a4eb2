//! When a question gets its turn, how long it may take and how large it may be.

use std::{fmt::Display, time::Duration};

use axum::http::StatusCode;
use futures_util::FutureExt;
use spoor_runtime::Problem;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{
    config::Config,
    memory::{Memory, Reservation},
    outbox::Outbox,
};
use crate::meters::Meters;

/// Past this many questions, running or waiting, more are refused at once.
const MAX_WAITING: usize = 512;

/// A question that takes more than this share of a limit is heavy.
const HEAVY_SHARE: u64 = 40;

/// Past this many heavy questions, running or waiting, more are refused at once.
const MAX_HEAVY: usize = 32;

/// What the questions that are being worked on, and the answers on their way, may take together.
const ANSWER_BYTES: u32 = 64 << 20;

/// Downloads take minutes, so they have memory of their own and never keep a question waiting. Four long ones
/// fit at once.
const DOWNLOAD_BYTES: u32 = 44 << 20;

/// What the answers on their way that have no reservation may take together.
const OUTBOX_BYTES: usize = 32 << 20;

pub struct Budget {
    pub config: Config,
    pub outbox: Outbox,
    running: Semaphore,
    places: Semaphore,
    memory: Memory,
    downloads: Memory,
    heavy_running: Semaphore,
    heavy_places: Semaphore,
    meters: Meters,
}

/// A question's right to be worked on.
pub struct Turn<'a> {
    budget: &'a Budget,
    running: Option<SemaphorePermit<'a>>,
    heavy_place: Option<SemaphorePermit<'a>>,
}

impl Budget {
    pub fn new(config: &Config, meters: Meters) -> Self {
        Self {
            config: *config,
            outbox: Outbox::new(OUTBOX_BYTES),
            running: Semaphore::new(config.max_concurrent),
            places: Semaphore::new(MAX_WAITING),
            memory: Memory::new(ANSWER_BYTES),
            downloads: Memory::new(DOWNLOAD_BYTES),
            heavy_running: Semaphore::new(config.max_concurrent.div_ceil(4)),
            heavy_places: Semaphore::new(MAX_HEAVY),
            meters,
        }
    }

    /// Another budget beside this one, with half of its turns, memory and rail planners.
    pub fn half(&self) -> Self {
        let [max_concurrent, rail_plans] =
            [self.config.max_concurrent, self.config.rail_plans].map(|it| it.div_ceil(2));
        Self {
            outbox: Outbox::new(OUTBOX_BYTES / 2),
            memory: Memory::new(ANSWER_BYTES / 2),
            downloads: Memory::new(DOWNLOAD_BYTES / 2),
            ..Self::new(&Config { max_concurrent, rail_plans, ..self.config }, self.meters.clone())
        }
    }

    /// Works on a question when its turn comes, and for no longer than is allowed.
    pub fn limited<T>(
        &self,
        question: impl Future<Output = Result<T, Problem>>,
    ) -> impl Future<Output = Result<T, Problem>> {
        // A question's state is large, and each future that wrapped it would take a copy of it on the stack.
        let question = Box::pin(question);
        self.budgeted(|turn| async move {
            let _turn = turn;
            question.await
        })
    }

    /// Like [`limited`](Self::limited), for a question that finds out on the way how large it is.
    pub async fn budgeted<'a, T, F>(&'a self, question: impl FnOnce(Turn<'a>) -> F) -> Result<T, Problem>
    where
        F: Future<Output = Result<T, Problem>>,
    {
        self.budgeted_to(self.config.timeout, question).await
    }

    /// The same, with a time limit of the question's own.
    pub async fn budgeted_to<'a, T, F>(
        &'a self,
        limit: Duration,
        question: impl FnOnce(Turn<'a>) -> F,
    ) -> Result<T, Problem>
    where
        F: Future<Output = Result<T, Problem>>,
    {
        let _place = self.take_place(&self.places, "too many questions are waiting")?;
        let in_turn = async { Box::pin(question(self.turn(self.running.acquire().await.ok()))).await };
        self.within(limit, in_turn).await
    }

    /// The usual time limit, for work that needs no turn.
    pub async fn in_time<T>(&self, work: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
        self.within(self.config.timeout, work).await
    }

    async fn within<T>(&self, limit: Duration, work: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
            self.meters.timed_out.increment(1);
            Err(Problem::unavailable(format_args!("there was no answer in {:?}: try again, or ask about less", limit)))
        })
    }

    fn take_place<'a>(&self, places: &'a Semaphore, refusal: &str) -> Result<SemaphorePermit<'a>, Problem> {
        places.try_acquire().map_err(|_| {
            self.meters.refused_busy.increment(1);
            Problem::unavailable(refusal)
        })
    }

    fn turn<'a>(&'a self, running: Option<SemaphorePermit<'a>>) -> Turn<'a> {
        Turn { budget: self, running, heavy_place: None }
    }
}

impl Turn<'_> {
    /// Asks leave to read the indexes of this many segments.
    pub async fn afford_segments(&mut self, count: u64) -> Result<(), Problem> {
        let limit = self.budget.config.max_segments;
        if count > limit {
            let why = format_args!("it spans {count} segments, and --query-max-segments is {limit}");
            return Err(self.refuse(why, "narrow `from` and `to`, or give an `instance` and a `surface`"));
        }
        self.weigh(count, limit).await
    }

    /// Asks leave to work through this many points.
    pub async fn afford_points(&mut self, count: u64, advice: &str) -> Result<(), Problem> {
        let limit = self.budget.config.max_points;
        if count > limit {
            return Err(self.refuse(format_args!("it takes {count} points, and --query-max-points is {limit}"), advice));
        }
        self.weigh(count, limit).await
    }

    /// Waits for the memory to work out an answer in. A question must hold none while it waits.
    pub async fn reserve(&mut self, bytes: usize) -> Reservation {
        self.wait_for(self.budget.memory.reserve_past_readers(bytes)).await
    }

    /// For an answer that is about as large as its work, and so has to keep its memory while it is read.
    pub async fn reserve_in_line(&mut self, bytes: usize) -> Reservation {
        self.wait_for(self.budget.memory.reserve(bytes)).await
    }

    /// For a page that has been built already. It holds memory while it waits, so it takes one of the few heavy places.
    pub async fn reserve_for_page(&mut self, bytes: usize) -> Result<Reservation, Problem> {
        if let Some(reservation) = self.budget.memory.reserve(bytes).now_or_never() {
            return Ok(reservation);
        }
        self.take_heavy_place()?;
        Ok(self.reserve(bytes).await)
    }

    /// Like [`reserve_in_line`](Self::reserve_in_line), for a download.
    pub async fn reserve_download(&mut self, bytes: usize) -> Reservation {
        self.wait_for(self.budget.downloads.reserve(bytes)).await
    }

    /// One that has to wait gives its turn to others. From then on the memory is what limits its kind.
    async fn wait_for(&mut self, reserving: impl Future<Output = Reservation>) -> Reservation {
        let mut reserving = Box::pin(reserving);
        if let Some(reservation) = reserving.as_mut().now_or_never() {
            return reservation;
        }
        drop(self.running.take());
        reserving.await
    }

    pub fn refuse(&self, why: impl Display, advice: &str) -> Problem {
        self.budget.meters.too_large.increment(1);
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, format_args!("the question is too large: {why}; {advice}"))
    }

    /// A heavy question gives its turn back before it waits for a heavy one, so it never holds up a light one.
    async fn weigh(&mut self, count: u64, limit: u64) -> Result<(), Problem> {
        if count > limit / HEAVY_SHARE && self.heavy_place.is_none() {
            self.take_heavy_place()?;
            drop(self.running.take());
            self.running = self.budget.heavy_running.acquire().await.ok();
        }
        Ok(())
    }

    fn take_heavy_place(&mut self) -> Result<(), Problem> {
        if self.heavy_place.is_none() {
            let refusal = "too many large questions are waiting: try again, or ask about less";
            self.heavy_place = Some(self.budget.take_place(&self.budget.heavy_places, refusal)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_question_that_waits_for_memory_holds_no_turn() {
        let (budget, running) = (Budget::new(&Config::default(), Meters::register()), Semaphore::new(1));
        let _all = budget.turn(None).reserve(usize::MAX).now_or_never().unwrap();
        let mut waiting = budget.turn(running.try_acquire().ok());
        assert!(waiting.reserve(usize::MAX).now_or_never().is_none());
        assert_eq!(running.available_permits(), 1);
    }

    #[tokio::test]
    async fn only_a_few_built_pages_wait_for_memory() {
        let budget = Budget::new(&Config::default(), Meters::register());
        let _all = budget.turn(None).reserve(usize::MAX).now_or_never().unwrap();
        let mut turns = Vec::from_iter((0..budget.heavy_places.available_permits()).map(|_| budget.turn(None)));
        assert!(turns.iter_mut().all(|turn| turn.reserve_for_page(usize::MAX).now_or_never().is_none()));
        assert!(budget.turn(None).reserve_for_page(usize::MAX).now_or_never().unwrap().is_err());
        assert!(budget.turn(None).reserve_for_page(1000).now_or_never().unwrap().is_ok());
    }

    #[test]
    fn heavy_questions_wait_for_each_other_and_leave_the_turns_to_light_ones() {
        let config = Config { max_concurrent: 1, max_points: 4000, ..Config::default() };
        let (budget, running) = (Budget::new(&config, Meters::register()), Semaphore::new(1));
        let turn = || budget.turn(Some(running.try_acquire().unwrap()));

        let mut first = turn();
        assert_eq!(first.afford_points(101, "").now_or_never(), Some(Ok(())));
        let mut waiting = Vec::new();
        for _ in 1..MAX_HEAVY {
            let mut next = turn();
            assert_eq!(next.afford_points(101, "").now_or_never(), None);
            waiting.push(next);
        }
        let refused = turn().afford_points(101, "").now_or_never().unwrap().unwrap_err();
        assert_eq!(refused.status, StatusCode::SERVICE_UNAVAILABLE);
        assert_eq!(turn().afford_points(100, "").now_or_never(), Some(Ok(())));

        drop(first);
        assert_eq!(turn().afford_points(4000, "").now_or_never(), Some(Ok(())));
    }
}
