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
use spoor_client::{disk, output, signals};
use tokio::time::sleep;

use super::{args::Args, bookmark::Bookmark, courier::Courier, live::deliver, source::hex, timeline::Timeline};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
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

    while !stop.is_cancelled() {
        if !bookmark.fits(&file)? {
            output::note(format_args!("{} was truncated or replaced; reading it from the start.", args.file.display()));
            bookmark.restart(&file)?;
            producer = connect(&bookmark)?;
        }
        // Looked for first, so that the old file is read to its very end before it is left.
        let successor = successor(&args.file, &file);
        if let Some((parcel, after)) = bookmark.next(&file, args.instance(), &args.reading)? {
            disk::save(&path, &bookmark)?;
            deliver(courier, &mut producer, &parcel, &stop).await?;
            bookmark = after;
            disk::save(&path, &bookmark)?;
        } else if let Some(successor) = successor {
            file = successor;
        } else {
            stop.run_until_cancelled(sleep(POLL_INTERVAL)).await;
        }
    }
    Ok(())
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
