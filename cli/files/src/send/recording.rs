//! Sends a finished file as a backfill. Its id depends on the file's bytes and on the events that they were read as.
//! So a second run either repeats the first one's requests, of which the server keeps each once, or is another reading,
//! which replaces the first. Each run names itself, so that the server can tell it from a retry, and stores again what
//! has been erased since the last.

use std::thread;

use anyhow::{Result, bail, ensure};
use ring::digest;
use spoor_api::{
    events::{MAX_LISTED_REJECTIONS, Posted},
    time,
};
use spoor_model::{BackfillId, SentFile};
use tokio::sync::mpsc;

use super::{
    args::Args,
    courier::Courier,
    parcel::Parcel,
    read::Row,
    reading::Reading,
    source::{Excerpt, hex},
    stretch,
    survey::Survey,
    timeline::Timeline,
};

/// Sends the file.
pub async fn send(args: &Args, mut survey: Survey, courier: &mut Courier) -> Result<()> {
    let timeline = timeline(args, &survey)?;
    let reading = match survey.take_reading() {
        Some(reading) => reading,
        None => rehearse(args, &survey, timeline.clone())?,
    };
    let id = backfill_id(args, &survey, &reading)?;
    let comparison = reading.tally.compare(&args.server).await;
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
    courier.report = comparison.report(&courier.kept_out.take().map(|it| it.tally).unwrap_or_default());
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

fn rehearse(args: &Args, survey: &Survey, mut timeline: Timeline) -> Result<Reading> {
    let mut reading = Reading::new(args.instance());
    survey.rows(|row| {
        if let Row::Candidate(entry) = row {
            let time_ms = timeline.date(&entry);
            reading.add(&entry, if entry.facts.is_ok() { time_ms } else { 0 });
        }
        Ok(())
    })?;
    Ok(reading)
}

fn backfill_id(args: &Args, survey: &Survey, reading: &Reading) -> Result<BackfillId> {
    let (mut digest, mut content) =
        (digest::Context::new(&digest::SHA256), Excerpt::new(&survey.file, 0..survey.length));
    while let chunk @ [_, ..] = content.chunk()? {
        digest.update(chunk);
    }
    let name = args.file.file_name().unwrap_or_default().to_string_lossy();
    let file = SentFile { contents: &hex(digest.finish()), reading: &reading.hash(), name: &name };
    Ok(BackfillId::new(&file.to_string())?)
}

fn pack(survey: &Survey, mut timeline: Timeline, packed: &mpsc::Sender<Parcel>) -> Result<()> {
    let hand_over = |parcel: &mut Parcel| Ok(packed.blocking_send(std::mem::take(parcel))?);
    let mut parcel = Parcel::default();
    survey.rows(|row| {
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
