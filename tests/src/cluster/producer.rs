//! A game host that keeps to the contract: one marked request in flight, repeated until it is answered with 200.

use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::INSTANCES;
use super::load::Shared;
use crate::{Answer, Api, Sample, Walker, now_ms};

const PLAYERS: usize = 4;
const SAMPLES_PER_REQUEST: i64 = 3;
const SAMPLE_MS: i64 = 50;
const PAUSE: Duration = Duration::from_millis(150);

pub struct Producer {
    index: usize,
    apis: [Api; 2],
    walkers: Vec<Walker>,
    random: StdRng,
}

impl Producer {
    /// Its players are on several instances, so that a request can be stored in one partition and fail in another.
    pub fn new(index: usize, seed: u64, apis: [Api; 2]) -> Self {
        let walker = |n: usize| Walker::new(&format!("seed{seed}-player{n}"), INSTANCES[n % INSTANCES.len()]);
        let mut walkers: Vec<_> = (index * PLAYERS..).take(PLAYERS).map(walker).collect();
        walkers.iter_mut().for_each(Walker::catch_up);
        Self { index, apis, walkers, random: StdRng::seed_from_u64(seed.rotate_left(8) ^ index as u64) }
    }

    pub async fn run(mut self, shared: Shared) {
        for sequence in 1.. {
            sleep(PAUSE).await;
            let _turn = shared.turns.read().await;
            let (events, samples) = self.next_request(sequence);
            let index = shared.record().offer(samples);
            while let Err(refusal) = self.attempt(sequence, &events, &shared).await {
                shared.record().refusals.push(refusal);
                sleep(PAUSE).await;
            }
            let mut record = shared.record();
            record.sent[index].acknowledged = Some(Instant::now());
            record.requests[self.index] += 1;
        }
    }

    /// Whoever leaves is back within the request, so everyone is online between requests.
    fn next_request(&mut self, sequence: u64) -> (Vec<Value>, Vec<Sample>) {
        let leaving = self.walkers.iter().filter(|_| sequence > 1 && self.random.random_bool(0.04));
        let mut events: Vec<_> = leaving.map(Walker::leave).collect();
        let (mut samples, now_ms) = (Vec::new(), now_ms());
        for still_to_come in (0..SAMPLES_PER_REQUEST).rev() {
            for walker in &mut self.walkers {
                // The game runs fast, but its clock is right. Ingest would correct one that ran ahead with it.
                walker.at.time_ms = walker.sample().time_ms.min(now_ms - still_to_come * SAMPLE_MS);
                samples.push(walker.at.clone());
            }
        }
        events.extend(samples.iter().map(|sample| json!(sample)));
        (events, samples)
    }

    /// Goes to either ingest, as through a load balancer. Now and then the answer is lost on the way back.
    async fn attempt(&mut self, sequence: u64, events: &[Value], shared: &Shared) -> Result<(), String> {
        let api = &self.apis[self.random.random_range(0..2)];
        let request = api.marked(&format!("host{}", self.index), sequence, events);
        let answer = Answer::try_to(request).await.map_err(|error| error.to_string())?;
        match answer.status {
            200 if self.random.random_bool(0.05) => return Err("the answer was lost".into()),
            200 if answer.json(200)["accepted"] == events.len() => return Ok(()),
            429 | 503 if answer.header("retry-after").is_some() => {}
            _ => shared.record().fail(format!("ingest broke the contract: {answer:?}")),
        }
        Err(format!("{answer:?}"))
    }
}
