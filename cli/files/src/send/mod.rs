//! `spoor send`: events from a file or a pipe to a server.

mod args;
mod bookmark;
mod candidate;
mod courier;
mod follow;
mod live;
mod parcel;
mod read;
mod recording;
mod sorting;
mod source;
mod survey;
mod timeline;

use std::{fs::File, io, os::fd::AsFd, path::Path, process::ExitCode};

use anyhow::{Context, Result};

pub use self::args::Args;
use self::{courier::Courier, read::Memory, survey::Stretch};

pub async fn run(args: Args) -> Result<ExitCode> {
    let is_stdin = args.file == Path::new("-");
    let name = if is_stdin { "standard input".to_owned() } else { args.file.display().to_string() };
    let file = if is_stdin { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(&args.file) };
    let file = file.with_context(|| format!("cannot read {name}"))?;
    let is_stream = is_stdin || !file.metadata()?.is_file();

    let mut courier = Courier::new(name.clone(), args.instance.is_some());
    let rows = |file| {
        let memory = if is_stream {
            Memory::default()
        } else {
            Stretch::whole(&file, &args.reading)?.survey().context(name.clone())?
        };
        anyhow::Ok(source::stream(file, &args.reading, memory))
    };
    if args.check {
        return courier.check(rows(file)?).await.context(name);
    }
    let sent = match args.speed {
        Some(speed) => live::play(&args, rows(file)?, speed, &mut courier).await,
        None if is_stream => live::relay(&args, rows(file)?, &mut courier).await,
        None if args.follow => follow::follow(&args, file, &mut courier).await,
        None => recording::send(&args, file, &mut courier).await,
    };
    sent.context(name)?;
    Ok(courier.finish())
}
