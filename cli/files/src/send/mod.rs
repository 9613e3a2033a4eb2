//! `spoor send`: events from a file or a pipe to a server.

mod args;
mod backlog;
mod bookmark;
mod candidate;
mod chart;
mod courier;
mod dating;
mod disorder;
mod follow;
mod identity;
mod legs;
mod live;
mod parcel;
mod planets;
mod read;
mod reading;
mod recording;
mod repeats;
mod shaping;
mod shift;
mod sorting;
mod source;
mod spreading;
mod stretch;
mod survey;
#[cfg(test)]
mod tests;
mod ties;
mod timeline;
mod trail;

use std::{fs::File, io, os::fd::AsFd, path::Path, process::ExitCode};

use anyhow::{Context, Result};
use spoor_runtime::now_ms;

pub use self::args::Args;
use self::{courier::Courier, survey::Survey, timeline::Timeline};

pub async fn run(args: Args) -> Result<ExitCode> {
    let is_stdin = args.file == Path::new("-");
    let name = if is_stdin { "standard input".to_owned() } else { args.file.display().to_string() };
    let file = if is_stdin { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(&args.file) };
    let file = file.with_context(|| format!("cannot read {name}"))?;
    let is_stream = is_stdin || !file.metadata()?.is_file();

    let courier = Courier::new(name.clone(), args.instance.is_some());
    send(&args, file, is_stream, courier).await.context(name)
}

async fn send(args: &Args, file: File, is_stream: bool, mut courier: Courier) -> Result<ExitCode> {
    let survey = |file| Survey::of(file, &args.reading, &args.instance(), args.start.is_some() || args.speed.is_some());
    match args.speed {
        _ if args.check && is_stream => {
            let timeline = Timeline::new(args.start.as_ref().map_or(now_ms(), |it| it.time_ms), args.instance());
            return courier.check(source::stream(file, &args.reading), timeline, args.instance()).await;
        }
        _ if args.check => {
            let survey = survey(file)?;
            let timeline = recording::timeline(args, &survey)?;
            return courier.check(survey.stream(), timeline, args.instance()).await;
        }
        Some(speed) if is_stream => live::play(args, source::stream(file, &args.reading), speed, &mut courier).await?,
        Some(speed) => live::play(args, survey(file)?.stream(), speed, &mut courier).await?,
        None if is_stream => live::relay(args, file, &mut courier).await?,
        None if args.follow => follow::follow(args, file, &mut courier).await?,
        None => recording::send(args, survey(file)?, &mut courier).await?,
    }
    Ok(courier.finish())
}
