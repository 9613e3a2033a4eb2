//! `spoor send --follow`: reads a growing file across rotations and restarts.

use std::{
    env,
    fs::File,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use ring::digest;
use spoor_client::{disk, output, producer::Producer, signals};
use spoor_runtime::now_ms;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{
    args::Args,
    bookmark::Bookmark,
    chart::{self, Chart},
    courier::Courier,
    live::deliver,
    source::hex,
    timeline::Timeline,
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How often the server is asked whether it needs the mod's terrain again.
const ASKING_INTERVAL: Duration = Duration::from_secs(3);
/// Long enough for a run that has just been killed to let go.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// Runs until it is stopped. It waits for the server for as long as it takes, since the file keeps the events.
pub async fn follow(args: &Args, mut file: File, courier: &mut Courier) -> Result<()> {
    let stop = signals::stop_token()?;
    let path = bookmark_path(args)?;
    let _lock =
        disk::lock(&path.with_extension("lock"), LOCK_PATIENCE).await?.context("it is already being followed")?;
    let timeline = args.timeline().map(Timeline::in_order);
    let mut bookmark = disk::load(&path)?.map_or_else(|| Bookmark::new(timeline).with_backlog(&file), Ok)?;
    let connect = |from: &Bookmark| anyhow::Ok(args.producer(from.producer.clone())?.resuming(from.sequence));
    let mut producer = connect(&bookmark)?;
    output::note(format_args!("Following {}. The place is kept in {}.", args.file.display(), path.display()));

    let mut next_question = Instant::now();
    // All that the file held at this time has been sent. What it held at the start may have waited longer.
    let mut drained = Instant::now();
    while !stop.is_cancelled() {
        if !bookmark.fits(&file)? {
            output::note(format_args!("{} was truncated or replaced; reading it from the start.", args.file.display()));
            bookmark.restart(&file)?;
            producer = connect(&bookmark)?;
        }
        // Looked for first, so that the old file is read to its very end before it is left.
        let successor = successor(&args.file, &file);
        let (looked, length) = (Instant::now(), file.metadata()?.len());
        let next = bookmark.next(&file, args.instance(), &args.reading)?;
        if next.is_none() {
            drained = looked;
        }
        if let Some((parcel, mut after)) = next {
            Chart::note(&mut after.chart, &parcel.batch);
            // The first generation must be from before the first chunk, or an erasure between them would be missed.
            if let Some(chart) = after.chart.as_mut().filter(|_| bookmark.chart.is_none()) {
                let Some(generation) = stop.run_until_cancelled(producer.generation()).await else { break };
                chart.generation = generation?;
                bookmark.chart = Some(Chart::begun(chart.generation.clone()));
            }
            disk::save(&path, &bookmark)?;
            producer.waiting_since = Some(drained);
            deliver(courier, &mut producer, &parcel, &stop).await?;
            bookmark = after;
            if bookmark.sent_bytes() >= length {
                drained = looked;
            }
            disk::save(&path, &bookmark)?;
        } else if let Some(successor) = successor {
            file = successor;
        } else if bookmark.chart.is_some() && Instant::now() >= next_question {
            let Some(generation) = stop.run_until_cancelled(producer.generation()).await else { break };
            bookmark.chart.iter_mut().zip(generation?).for_each(|(chart, generation)| chart.hear(generation));
            send_chart_if_due(args, &file, (&mut bookmark, &path), &stop).await?;
            next_question = Instant::now() + ASKING_INTERVAL;
        } else {
            stop.run_until_cancelled(sleep(POLL_INTERVAL)).await;
        }
    }
    Ok(())
}

/// Sends the terrain and tags that the file ends with, dated now. One that is stopped begins again at the next run.
async fn send_chart_if_due(
    args: &Args,
    file: &File,
    (bookmark, path): (&mut Bookmark, &Path),
    stop: &CancellationToken,
) -> Result<()> {
    if !bookmark.chart.as_ref().is_some_and(|chart| chart.is_due) || chart::is_off(&args.file) {
        return Ok(());
    }
    output::note(format_args!("Sending the terrain and tags in {} again.", args.file.display()));
    let time_ms = bookmark.date_insertion(now_ms());
    disk::save(path, bookmark)?;
    let mut producer = args.producer(Producer::fresh_id("follow"))?.resuming(0);
    let mut present = chart::Present::of(file, bookmark.sent_bytes())?;
    while let Some(batch) = present.next_batch(file, time_ms)? {
        let Some(answer) = stop.run_until_cancelled(producer.deliver(&batch)).await else { return Ok(()) };
        if let Some(rejection) = answer?.rejected.first() {
            output::note(format_args!("Some of that was rejected: {}", rejection.reason));
        }
    }
    bookmark.chart.iter_mut().for_each(|chart| chart.is_due = false);
    disk::save(path, bookmark)
}

/// The file that is now at `path`, if that is no longer `file` and its writer has moved over to it.
fn successor(path: &Path, file: &File) -> Option<File> {
    let successor = File::open(path).ok()?;
    let (old, new) = (file.metadata().ok()?, successor.metadata().ok()?);
    ((old.dev(), old.ino()) != (new.dev(), new.ino()) && new.len() > 0).then_some(successor)
}

/// By default there is one bookmark per file and instance. The address is left out, because a server may move.
fn bookmark_path(args: &Args) -> Result<PathBuf> {
    if let Some(path) = &args.bookmark {
        return Ok(path.clone());
    }
    let state = env::var_os("XDG_STATE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let state = state.or_else(|| Some(env::home_dir()?.join(".local/state")));
    let state = state.context("there is no home folder to keep the place in; choose a file with --bookmark")?;
    let file = args.file.canonicalize()?;
    let key = [args.instance().as_str().as_bytes(), file.as_os_str().as_bytes()].join(&b'\n');
    Ok(state.join("spoor").join(format!("follow-{}.json", hex(digest::digest(&digest::SHA256, &key)))))
}
