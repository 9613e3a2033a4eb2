//! Sends a finished file as a backfill. Its id depends on the file's bytes and on the events that they were read as.
//! So a second run either repeats the first one's requests, of which the server keeps each once, or is another reading,
//! which replaces the first. Each run names itself, so that the server can tell it from a retry, and stores again what
//! has been erased since the last.

use std::thread;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use spoor_api::{
    events::{MAX_LISTED_REJECTIONS, Posted},
    time,
};
use spoor_client::output;
use tokio::sync::mpsc;

use super::{
    args::Args, candidate::Candidate, courier::Courier, dating, identity::backfill_id, parcel::Parcel, read::Row,
    reading::Reading, stretch, survey::Survey, timeline::Timeline,
};

/// Sends the file.
pub async fn send(args: &Args, mut survey: Survey, courier: &mut Courier) -> Result<()> {
    let mut timeline = timeline(args, &survey)?;
    let (mut reading, is_guess) = match survey.take_reading() {
        Some(reading) => (reading, false),
        None => rehearse(args, &survey, timeline.clone())?,
    };
    if args.start.is_none() {
        let shifts = dating::shifts(&args.server, &reading.trails, is_guess).await?;
        for (instance, shift) in &shifts {
            let by_ms = shift.most_ms().unwrap_or_default();
            output::note(format_args!(
                "Instance {} has some of this play already, at the same ticks and places. The file is dated by that, \
                 {} s {} than by {}. --start prevents this.",
                instance.as_str().escape_debug(),
                (by_ms.abs() + 500) / 1000,
                if by_ms < 0 { "earlier" } else { "later" },
                if is_guess { "when it was written" } else { "its own times" }
            ));
        }
        if !shifts.is_empty() {
            timeline = timeline.shifted(shifts, is_guess);
            (reading, _) = rehearse(args, &survey, timeline.clone())?;
        }
    }
    let id = backfill_id(args, &survey, &reading)?;
    let actions = reading.describe_actions(&TimeZone::system());
    let mut comparison = reading.tally.compare(&args.server).await;
    courier.kept_out = Some(Reading::new(args.instance()));
    let producer = args.producer(id.producer_for(rand::random()))?.with_parameter("backfill", id.as_str());
    let mut producer = producer.with_patience(args.give_up_after);

    // The next parcel is packed while the server works on this one.
    let (packed, mut parcels) = mpsc::channel(1);
    let packer = thread::spawn(move || pack(&survey, timeline, &packed));
    while let Some(parcel) = parcels.recv().await {
        match courier.deliver(&mut producer, &parcel).await {
            Err(error) if producer.sequence() > 0 => {
                bail!("{error:#}. The same command resumes, and adds nothing twice")
            }
            delivery => delivery?,
        }
    }
    comparison.keep_out(&courier.kept_out.take().map(|it| it.tally).unwrap_or_default());
    courier.report = comparison.report();
    courier.report.extend(actions);
    packer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// What dates the rows that have no wall time. Without `--start`, they end when the file was written.
pub fn timeline(args: &Args, survey: &Survey) -> Result<Timeline> {
    if let Some(timeline) = args.timeline() {
        return Ok(timeline);
    }
    let mut trial = Timeline::new(0, args.instance());
    if survey.lacks_times() {
        survey.rows(|row| {
            if let Row::Candidate(entry) = row {
                trial.date(&entry);
            }
            Ok(())
        })?;
    }
    let (written_ms, span_ms) = (stretch::written_ms(&survey.file.metadata()?)?, trial.span_ms);
    let start_ms = written_ms - span_ms;
    ensure!(
        span_ms == 0 || time::millis(start_ms as f64).is_ok(),
        "the file was last written at {} and has {} s of game time, so it has no sensible start; give one with --start",
        time::spell(written_ms),
        span_ms / 1000
    );
    Ok(Timeline::new(start_ms, args.instance()).estimated(true))
}

/// What will be sent, and whether all of its times are guessed.
fn rehearse(args: &Args, survey: &Survey, mut timeline: Timeline) -> Result<(Reading, bool)> {
    let mut reading = Reading::new(args.instance());
    survey.rows(|row| {
        if let Row::Candidate(entry) = timeline.corrected(row) {
            let time_ms = timeline.date(&entry);
            reading.add(&entry, if entry.facts.is_ok() { time_ms } else { 0 });
        }
        Ok(())
    })?;
    Ok((reading, !timeline.pinned))
}

fn pack(survey: &Survey, mut timeline: Timeline, packed: &mpsc::Sender<Parcel>) -> Result<()> {
    let hand_over = |parcel: &mut Parcel| Ok(packed.blocking_send(std::mem::take(parcel))?);
    let (mut parcel, mut last_moment) = (Parcel::default(), None);
    survey.rows(|row| {
        let row = timeline.corrected(row);
        // Equal actions in two requests would count once, so a parcel with actions ends between two moments.
        if let Row::Candidate(Candidate { facts: Ok(facts), .. }) = &row {
            let moment = facts.time_ms.ok_or(facts.tick);
            let is_half_full = parcel.batch.is_half_full() || parcel.batch.len() >= MAX_LISTED_REJECTIONS / 2;
            if last_moment.replace(moment) != Some(moment) && is_half_full && !parcel.actions.is_empty() {
                hand_over(&mut parcel)?;
            }
        }
        parcel.add(row, Some(&mut timeline));
        // An answer must be able to name every event that it keeps out.
        let is_full = parcel.is_full() || parcel.batch.len() >= MAX_LISTED_REJECTIONS;
        if is_full { hand_over(&mut parcel) } else { Ok(()) }
    })?;
    for end in timeline.session_ends() {
        parcel.batch.push(&Posted::SessionEnd(end));
        if parcel.is_full() {
            hand_over(&mut parcel)?;
        }
    }
    hand_over(&mut parcel)
}
