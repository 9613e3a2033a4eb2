//! `spoor export`: writes history to files, a page at a time.

mod draft;
mod geojson;
mod ndjson;
mod points;
mod positions;

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use draft::Draft;
use spoor_api::csv;
use spoor_client::{
    history::History,
    output::{self, count},
    selection::Selection,
    server::Server,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to write
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The file to write, or - for standard output. For positions, a folder
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// Players, their cameras in remote view, or both
    #[arg(long, default_value = "player", value_parser = ["player", "camera", "all"])]
    kind: String,
    #[command(flatten)]
    server: Server,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Clusterio's files, one for each instance and surface
    Positions,
    /// A row for each point
    Csv,
    /// Events that `spoor send` reads back
    Ndjson,
    /// A feature for each leg
    Geojson,
}

/// Writes everything or, if it fails or is stopped, leaves what was there.
pub async fn run(args: Args) -> Result<()> {
    let stop = spoor_runtime::stop_signal()?;
    // Dropping the export removes its drafts.
    tokio::select! {
        result = export(&args) => result,
        signal = stop => bail!("the export was interrupted by {signal}"),
    }
}

async fn export(args @ Args { format, out, selection, kind, server }: &Args) -> Result<()> {
    selection.period.checked_window()?;
    let history = History::new(server)?;
    let to_stdout = out == Path::new("-");
    if *format == Format::Positions {
        ensure!(!to_stdout, "--format positions writes a file for each surface, so --out must be a folder");
        ensure!(kind == "player", "--format positions cannot hold cameras; leave out --kind");
        let files = positions::export(&history, selection, out).await?;
        output::result(format_args!("Exported {} to {}", count(files, "file"), out.display()));
        return Ok(());
    }

    let mut draft = if to_stdout { Draft::stdout() } else { Draft::of(out)? };
    let written = match write(args, &history, &mut draft.out).await {
        Ok(written) => written,
        Err(error) if to_stdout && output::is_broken_pipe(&error) => return Ok(()),
        Err(error) => return Err(error.context(format!("cannot export to {}", out.display()))),
    };
    if draft.close()?.publish()? {
        output::result(format_args!("Exported {written} to {}", out.display()));
    } else {
        output::note(format_args!("Exported {written}"));
    }
    Ok(())
}

/// Writes a format that is one stream of text, and returns how much it wrote, in words.
async fn write(Args { format, selection, kind, .. }: &Args, history: &History, out: &mut dyn Write) -> Result<String> {
    let window = selection.period.checked_window()?;
    let (mut head, tail) = match format {
        Format::Csv => (csv::EXPORT_COLUMNS, ""),
        Format::Geojson => (geojson::HEAD, geojson::TAIL),
        Format::Ndjson | Format::Positions => ("", ""),
    };
    let (mut sessions, mut points) = (0, 0);
    let write_session = |session| {
        // The head waits for an answer, so that a server that gives none leaves nothing in a pipe.
        out.write_all(std::mem::take(&mut head).as_bytes())?;
        let written = match format {
            Format::Csv => {
                csv::export(&session, window).and_then(|(text, rows)| out.write_all(&text).map(|()| rows))?
            }
            Format::Geojson => geojson::write(out, &session, window, points == 0)?,
            Format::Ndjson => ndjson::write(out, &session, window)?,
            Format::Positions => unreachable!("it is a folder of files"),
        };
        sessions += u64::from(written > 0);
        points += written;
        Ok(())
    };
    history.for_each_session(selection, kind, write_session).await?;
    write!(out, "{head}{tail}")?;
    out.flush().context("cannot write")?;
    Ok(format!("{} of {}", count(points, "point"), count(sessions, "session")))
}
