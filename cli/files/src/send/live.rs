//! Sends a stream as live events: as it arrives, or played back at a chosen speed.

use std::{
    fs::File,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use spoor_api::events::{Posted, SessionEnd};
use spoor_client::{producer::Producer, signals};
use spoor_runtime::now_ms;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    args::Args,
    backlog::Backlog,
    courier::Courier,
    parcel::Parcel,
    read::Row,
    shaping::Shaper,
    source::{self, Rows},
    timeline::Timeline,
};

/// Rows that fall due within this of each other share a request.
const PLAYBACK_GRAIN: Duration = Duration::from_millis(20);

/// Rows that share a coarse time wait for the rest of it, but only while more keep coming.
const LULL: Duration = Duration::from_millis(100);

/// Sends each row as soon as it is complete. Sessions stay open at the end, since another run may continue them.
pub async fn relay(args: &Args, file: File, courier: &mut Courier) -> Result<()> {
    let stop = signals::stop_token()?;
    let mut producer = args.producer(Producer::fresh_id("send"))?.relaying();
    let (is_saved, mut input) = (file.metadata()?.is_file(), source::stream(file, &args.reading));
    let mut timeline = args.timeline();
    let (mut shaper, mut has_ended) = (Shaper::new(true), false);
    let (mut backlog, mut game) = (Backlog::default(), Timeline::new(0, args.instance()).in_order());
    let (mut may_be_old, mut waited) = (true, Duration::ZERO);
    while !has_ended {
        let began = Instant::now();
        let (mut ready, next) = (Vec::new(), stop.run_until_cancelled(timeout(LULL, input.recv())).await);
        waited += began.elapsed();
        has_ended = matches!(next, None | Some(Ok(None)));
        match next {
            Some(Ok(Some(rows))) => {
                let rows = rows?;
                let game_times = rows.iter().filter_map(|row| match row {
                    Row::Candidate(entry) => Some(game.date(entry)),
                    _ => None,
                });
                if let Some(game_ms) = game_times.max().filter(|_| !is_saved) {
                    may_be_old = backlog.holds(game_ms, std::mem::take(&mut waited).as_millis() as i64, now_ms());
                }
                rows.into_iter().for_each(|row| shaper.add(row, &mut ready));
            }
            _ => shaper.flush(&mut ready),
        }
        let mut parcel = Parcel::default();
        for row in ready {
            parcel.add(row, timeline.as_mut());
        }
        parcel.is_estimated &= may_be_old;
        deliver(courier, &mut producer, &parcel, &stop).await?;
    }
    Ok(())
}

/// Sends each row when it falls due, with that moment as its wall time. Sessions end when the playback does.
pub async fn play(args: &Args, mut input: Rows, speed: f64, courier: &mut Courier) -> Result<()> {
    let stop = signals::stop_token()?;
    let mut producer = args.producer(Producer::fresh_id("send"))?.with_patience(args.give_up_after);
    let mut timeline = Timeline::new(0, args.instance());
    let mut pace = Pace { speed, origin: None };
    let mut parcel = Parcel::default();
    'playback: while let Some(Some(rows)) = stop.run_until_cancelled(input.recv()).await {
        for row in rows? {
            let Some(entry) = parcel.read(row) else { continue };
            let recorded_ms = timeline.date(&entry);
            let has_clock = entry.time_ms().is_some()
                || entry.place().is_some()
                || entry.facts.as_ref().is_ok_and(|it| it.may_lag());
            let due_ms = pace.due_ms(recorded_ms, has_clock, now_ms());
            if due_ms > now_ms() {
                deliver(courier, &mut producer, &std::mem::take(&mut parcel), &stop).await?;
                let wait = Duration::from_millis(due_ms.saturating_sub(now_ms()).max(0) as u64);
                if stop.run_until_cancelled(sleep(wait.max(PLAYBACK_GRAIN))).await.is_none() {
                    break 'playback;
                }
            }
            parcel.is_estimated = true;
            parcel.push(&entry, Some(due_ms));
        }
        deliver(courier, &mut producer, &std::mem::take(&mut parcel), &stop).await?;
    }
    for end in timeline.session_ends() {
        parcel.batch.push(&Posted::SessionEnd(SessionEnd { time_ms: Some(now_ms()), ..end }));
    }
    deliver(courier, &mut producer, &parcel, &stop).await
}

/// Maps a recording's times to the moments at which they are played.
struct Pace {
    speed: f64,
    /// A time in the recording, and its moment.
    origin: Option<(i64, i64)>,
}

impl Pace {
    /// The first row that has a clock is due at once. Rows before it tell nothing about the recording's time.
    fn due_ms(&mut self, recorded_ms: i64, has_clock: bool, now_ms: i64) -> i64 {
        self.origin = self.origin.or(has_clock.then_some((recorded_ms, now_ms)));
        let Some((first_ms, began_ms)) = self.origin else { return now_ms };
        began_ms.saturating_add(((recorded_ms - first_ms) as f64 / self.speed) as i64)
    }
}

/// Delivers a parcel, or gives up soon after a stop is asked for.
pub async fn deliver(
    courier: &mut Courier,
    producer: &mut Producer,
    parcel: &Parcel,
    stop: &CancellationToken,
) -> Result<()> {
    let delivery = signals::with_grace(stop, courier.deliver(producer, parcel)).await;
    delivery.context("stopped before the server took the last events")?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn playback_starts_with_the_first_row_that_has_a_clock() {
        let mut pace = Pace { speed: 10.0, origin: None };
        assert_eq!(pace.due_ms(0, false, 500), 500);
        assert_eq!(pace.due_ms(1_000_000, true, 501), 501);
        assert_eq!(pace.due_ms(1_003_000, true, 502), 801);
    }
}
