//! Sends a finished file as a backfill. Its id, its batches and their numbers depend only on the file and the flags,
//! so a second run repeats the first one's requests, and the server keeps each of them once.

use std::{fs::File, io, thread, time::UNIX_EPOCH};

use anyhow::{Result, bail};
use ring::digest;
use spoor_runtime::now_ms;
use spoor_track::{BackfillId, InstanceId};
use tokio::sync::mpsc;

use super::{
    Args,
    courier::Courier,
    event::Event,
    parcel::Parcel,
    rows::{Place, Rows},
    source::{Piece, hex},
    timeline::Timeline,
};

/// Sends the file as far as it has been written now.
pub async fn send(args: &Args, file: File, courier: &mut Courier) -> Result<()> {
    let length = file.metadata()?.len();
    let id = backfill_id(args, Piece::new(&file, 0..length))?;
    let start_ms = match &args.start {
        Some(start) => start.time_ms,
        None => start_for_end_at_last_write(&file, Place::default(), length, args.instance())?,
    };
    let timeline = Timeline::new(start_ms, args.instance());
    let mut producer = args.producer(id.to_string())?.with_backfill(&id).with_patience(args.give_up_after);

    // The next parcel is packed while the server works on this one.
    let (packed, mut parcels) = mpsc::channel(1);
    let packer = thread::spawn(move || pack(Piece::new(&file, 0..length), timeline, &packed));
    while let Some(parcel) = parcels.recv().await {
        match courier.deliver(&mut producer, &parcel).await {
            Err(error) if producer.sequence() > 0 => {
                bail!("{error:#}. The same command resumes, and adds nothing twice")
            }
            delivery => delivery?,
        }
    }
    Ok(packer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

fn backfill_id(args: &Args, mut content: Piece) -> Result<BackfillId> {
    let mut digest = digest::Context::new(&digest::SHA256);
    let start = args.start.as_ref().map_or("", |start| &start.identity);
    digest.update(format!("{}\n{start}\n", args.instance()).as_bytes());
    while let chunk @ [_, ..] = content.chunk()? {
        digest.update(chunk);
    }
    Ok(BackfillId::new(&format!("file-{}", hex(digest.finish())))?)
}

/// The start that makes the rows from `from` to `length` end when the file was last written. For a new file that is
/// now, and unlike now it is the same on every run.
pub fn start_for_end_at_last_write(file: &File, from: Place, length: u64, instance: InstanceId) -> io::Result<i64> {
    let now_ms = now_ms();
    let mut timeline = Timeline::new(0, instance);
    let mut rows = Rows::resuming(from);
    let mut content = Piece::new(file, from.offset..length);
    loop {
        let chunk = content.chunk()?;
        rows.push(chunk);
        while let Some(row) = rows.next() {
            if let Some(event) = row.text.ok().and_then(|text| Event::parse(text, now_ms).ok()) {
                timeline.date(&event);
            }
        }
        if chunk.is_empty() || timeline.is_pinned() {
            break;
        }
    }
    let written_ms = file.metadata()?.modified()?.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_millis() as i64);
    Ok((written_ms.min(now_ms) - timeline.span_ms()).max(0))
}

fn pack(mut content: Piece, mut timeline: Timeline, packed: &mpsc::Sender<Parcel>) -> io::Result<()> {
    let hand_over = |parcel: &mut Parcel| packed.blocking_send(std::mem::take(parcel)).map_err(io::Error::other);
    let mut rows = Rows::default();
    let mut parcel = Parcel::default();
    loop {
        let chunk = content.chunk()?;
        rows.push(chunk);
        while let Some(row) = rows.next() {
            parcel.add(&row, Some(&mut timeline));
            if parcel.is_full() {
                hand_over(&mut parcel)?;
            }
        }
        if chunk.is_empty() {
            break;
        }
    }
    for end in timeline.session_ends() {
        parcel.end_session(end);
        if parcel.is_full() {
            hand_over(&mut parcel)?;
        }
    }
    hand_over(&mut parcel)
}
