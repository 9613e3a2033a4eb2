//! Puts every complete answer before the oracle while the load and the faults go on.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::load::{Sent, Shared};
use crate::{Api, Sample, Session, oracle};

/// The contract gives an accepted event this long to appear.
const FRESHNESS: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(400);

/// Asks one query replica for ever. An answer that is partial or a refusal promises nothing, and is not judged.
pub async fn run(replica: usize, api: Api, shared: Shared) {
    loop {
        let asked = Instant::now();
        let answer = api.try_paths("").await;
        judge(replica, asked, answer, &shared);
        tokio::time::sleep(PAUSE).await;
    }
}

fn judge(replica: usize, asked: Instant, answer: Result<Vec<Session>, String>, shared: &Shared) {
    let mut record = shared.record();
    match answer.map(|sessions| oracle::check(&owed(&record.sent, &sessions, asked), &sessions)) {
        Ok(Ok(_)) => {
            record.audits += 1;
            record.last_audit[replica] = Ok(asked);
        }
        Ok(Err(fault)) => record.fail(format!("query {replica} called a wrong answer complete: {fault}")),
        Err(reason) => record.last_audit[replica] = Err(reason),
    }
}

/// What an answer must hold: all that was acknowledged in time, and each player's samples up to the last one shown.
fn owed(sent: &[Sent], served: &[Session], asked: Instant) -> Vec<Sample> {
    let mut shown = HashMap::<&str, u64>::new();
    for session in served {
        let last = session.legs.iter().flatten().map(|point| point.tick).max();
        let tick = shown.entry(&session.player_id).or_default();
        *tick = last.unwrap_or_default().max(*tick);
    }
    let is_shown = |sample: &Sample| shown.get(&*sample.player_id).is_some_and(|&tick| sample.tick <= tick);
    let mut owed = Vec::new();
    for request in sent {
        let due = request.acknowledged.is_some_and(|at| at + FRESHNESS < asked);
        owed.extend(request.samples.iter().filter(|sample| due || is_shown(sample)).cloned());
    }
    owed
}
