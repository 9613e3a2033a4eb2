//! Sends a finished file as a backfill. Its id, its batches and their numbers depend only on the file and the flags,
//! so a second run repeats the first one's requests, and the server keeps each of them once. Each run names
//! itself, so that the server can tell it from a retry, and stores again what has been erased since the last.

use std::{fs::File, thread};

use anyhow::{Result, bail, ensure};
use ring::digest;
use spoor_api::{events::Posted, time};
use spoor_model::BackfillId;
use tokio::sync::mpsc;

use super::{
    args::Args,
    courier::Courier,
    parcel::Parcel,
    read::{Memory, RowStart},
    source::{Excerpt, hex},
    survey::{self, Stretch},
    timeline::Timeline,
};

/// Sends the file as far as it has been written now.
pub async fn send(args: &Args, file: File, courier: &mut Courier) -> Result<()> {
    let written_ms = survey::written_ms(&file.metadata()?)?;
    let whole = Stretch::whole(&file, &args.reading)?;
    let (length, memory) = (whole.to, whole.survey()?);
    let id = backfill_id(args, Excerpt::new(&file, 0..length))?;
    let start_ms = match &args.start {
        Some(start) => start.time_ms,
        None => start_before(written_ms, whole.span_ms(memory.clone(), Timeline::new(0, args.instance()))?)?,
    };
    let timeline = Timeline::new(start_ms, args.instance());
    let producer = args.producer(id.producer_for(rand::random()))?.with_parameter("backfill", id.as_str());
    let mut producer = producer.with_patience(args.give_up_after);

    // The next parcel is packed while the server works on this one.
    let (packed, mut parcels) = mpsc::channel(1);
    let options = args.reading.clone();
    let packer = thread::spawn(move || {
        let whole = Stretch { file: &file, options: &options, from: RowStart::default(), to: length };
        pack(whole, memory, timeline, &packed)
    });
    while let Some(parcel) = parcels.recv().await {
        match courier.deliver(&mut producer, &parcel).await {
            Err(error) if producer.sequence() > 0 => {
                bail!("{error:#}. The same command resumes, and adds nothing twice")
            }
            delivery => delivery?,
        }
    }
    packer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The start of a recording whose rows without a wall time take `span_ms`, and end when the file was written.
fn start_before(written_ms: i64, span_ms: i64) -> Result<i64> {
    let start_ms = written_ms - span_ms;
    ensure!(
        span_ms == 0 || time::millis(start_ms as f64).is_ok(),
        "the file was last written at {} and has {} s of game time, so it has no sensible start; give one with --start",
        time::spell(written_ms),
        span_ms / 1000
    );
    Ok(start_ms)
}

fn backfill_id(args: &Args, mut content: Excerpt) -> Result<BackfillId> {
    let mut digest = digest::Context::new(&digest::SHA256);
    let start = args.start.as_ref().map_or("", |start| &start.identity);
    digest.update(format!("{}\n{start}{}\n", args.instance(), args.reading.identity()).as_bytes());
    while let chunk @ [_, ..] = content.chunk()? {
        digest.update(chunk);
    }
    Ok(BackfillId::new(&format!("file-{}", hex(digest.finish())))?)
}

fn pack(whole: Stretch, memory: Memory, mut timeline: Timeline, packed: &mpsc::Sender<Parcel>) -> Result<()> {
    let hand_over = |parcel: &mut Parcel| Ok(packed.blocking_send(std::mem::take(parcel))?);
    let mut parcel = Parcel::default();
    whole.scan(memory, |row| {
        parcel.add(row, Some(&mut timeline));
        if parcel.is_full() {
            hand_over(&mut parcel)?;
        }
        Ok(true)
    })?;
    for end in timeline.session_ends() {
        parcel.batch.push(&Posted::SessionEnd(end));
        if parcel.is_full() {
            hand_over(&mut parcel)?;
        }
    }
    hand_over(&mut parcel)
}
