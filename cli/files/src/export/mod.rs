//! `spoor export`: writes history to files, a page at a time.

mod draft;
mod geojson;
mod heartbeats;
mod ndjson;
mod positions;
mod pseudonyms;
mod source;
mod totals;

use std::{
    collections::HashMap,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use draft::Draft;
use pseudonyms::Pseudonyms;
use source::Source;
use spoor_api::{actions::Action, csv, questions::SessionTotals};
use spoor_client::{
    history::History,
    names,
    output::{self, count},
    selection::Selection,
    server::Server,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to export
    #[arg(long, ignore_case = true, default_value = "paths")]
    what: What,
    /// How to write it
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
    /// Also the players who are hidden or untracked, which takes an admin's token
    #[arg(long)]
    include_hidden: bool,
    /// With actions as ndjson, also heartbeats for the times that were recorded, so that another server finds the
    /// same gaps
    #[arg(long, conflicts_with_all = ["player", "surface", "world"])]
    heartbeats: bool,
    /// Replace players' names with pseudonyms, which are new in each export
    #[arg(long)]
    pseudonyms: bool,
    /// Use pseudonyms that stay the same, by the secret key in this file. It is made if it is missing
    #[arg(long, value_name = "FILE")]
    pseudonym_key: Option<PathBuf>,
    #[command(flatten)]
    server: Server,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum What {
    /// Where players went
    Paths,
    /// A row of totals for each session, as csv or ndjson
    Sessions,
    /// What players built, removed and did, as csv or ndjson
    Actions,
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
pub async fn run(mut args: Args) -> Result<()> {
    let stop = spoor_runtime::stop_signal()?;
    // Dropping the export removes its drafts.
    tokio::select! {
        result = export(&mut args) => result,
        signal = stop => bail!("the export was interrupted by {signal}"),
    }
}

async fn export(args: &mut Args) -> Result<()> {
    let Args { what, format, selection, .. } = &*args;
    selection.period.checked_window()?;
    let is_table = matches!(format, Format::Csv | Format::Ndjson);
    ensure!(*what != What::Sessions || is_table, "--what sessions is a table, so --format must be csv or ndjson");
    if *what == What::Actions {
        ensure!(is_table, "positions and geojson hold only paths, so --what actions takes --format csv or ndjson");
        ensure!(args.kind != "camera", "--kind does not choose among actions; those from remote view have `remote`");
    }
    let holds_events = (*what, *format) == (What::Actions, Format::Ndjson);
    ensure!(holds_events || !args.heartbeats, "--heartbeats goes with --what actions --format ndjson");
    let key = args.pseudonym_key.as_deref();
    let pseudonyms = (args.pseudonyms || key.is_some()).then(|| Pseudonyms::new(key)).transpose()?;
    let history = History::for_question(&args.server).await?;
    match args.what {
        What::Actions => names::resolve_for_actions(&history, &mut args.selection).await?,
        What::Paths | What::Sessions => names::resolve(&history, &mut args.selection).await?,
    }
    let args @ Args { what, format, out, selection, kind, .. } = &*args;
    let source = Source { history, kind, include_hidden: args.include_hidden, pseudonyms };
    let to_stdout = out == Path::new("-");
    if *format == Format::Positions {
        ensure!(!to_stdout, "--format positions writes a file for each surface, so --out must be a folder");
        ensure!(kind == "player", "--format positions cannot hold cameras; leave out --kind");
        let files = positions::export(&source, selection, out).await?;
        output::result(format_args!("Exported {} to {}", count(files, "file"), out.display()));
        return Ok(());
    }

    let mut draft = if to_stdout { Draft::stdout() } else { Draft::of(out)? };
    let written = match what {
        What::Paths => write_paths(args, &source, &mut draft.out).await,
        What::Sessions => write_totals(args, &source, &mut draft.out).await,
        What::Actions => write_actions(args, &source, &mut draft.out).await,
    };
    let (written, is_empty) = match written {
        Ok(written) => written,
        Err(error) if to_stdout && output::is_broken_pipe(&error) => return Ok(()),
        Err(error) => return Err(error.context(format!("cannot export to {}", out.display()))),
    };
    let holds_something = !to_stdout && out.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
    ensure!(!(is_empty && holds_something), "there is nothing to export, so {} is left as it was", out.display());
    if draft.close()?.publish()? {
        output::result(format_args!("Exported {written} to {}", out.display()));
    } else {
        output::note(format_args!("Exported {written}"));
    }
    Ok(())
}

/// Writes a format that is one stream of text, and returns how much it wrote, in words, and whether that is nothing.
async fn write_paths(
    Args { format, selection, .. }: &Args,
    source: &Source<'_>,
    out: &mut dyn Write,
) -> Result<(String, bool)> {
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
            Format::Csv => csv::export(&session).and_then(|(text, rows)| out.write_all(&text).map(|()| rows))?,
            Format::Geojson => geojson::write(out, &session, points == 0)?,
            Format::Ndjson => ndjson::write(out, &session)?,
            Format::Positions => unreachable!("it is a folder of files"),
        };
        sessions += u64::from(written > 0);
        points += written;
        Ok(())
    };
    source.paths(selection, write_session).await?;
    write!(out, "{head}{tail}")?;
    out.flush().context("cannot write")?;
    Ok((format!("{} of {}", count(points, "point"), count(sessions, "session")), points == 0))
}

async fn write_totals(
    Args { format, selection, .. }: &Args,
    source: &Source<'_>,
    out: &mut dyn Write,
) -> Result<(String, bool)> {
    let instances = source.instances(selection).await?;
    let instances: HashMap<_, _> = instances.iter().map(|instance| (&instance.instance_id, instance)).collect();
    let (mut head, mut sessions) = (if *format == Format::Csv { csv::SESSIONS_COLUMNS } else { "" }, 0);
    let write_row = |session: SessionTotals| {
        out.write_all(std::mem::take(&mut head).as_bytes())?;
        let instance = instances.get(&session.session.instance_id).copied();
        let row = totals::row(session, instance);
        sessions += 1;
        Ok(if *format == Format::Csv { out.write_all(&csv::session(&row)?) } else { ndjson::line(out, &row) }?)
    };
    source.totals(selection, write_row).await?;
    out.write_all(head.as_bytes()).and_then(|()| out.flush()).context("cannot write")?;
    Ok((count(sessions, "session"), sessions == 0))
}

async fn write_actions(
    Args { format, selection, heartbeats, .. }: &Args,
    source: &Source<'_>,
    out: &mut dyn Write,
) -> Result<(String, bool)> {
    let (mut head, mut actions) = (if *format == Format::Csv { csv::EXPORTED_ACTIONS_COLUMNS } else { "" }, 0);
    let write_row = |action: Action| {
        out.write_all(std::mem::take(&mut head).as_bytes())?;
        actions += 1;
        match format {
            Format::Csv => Ok(out.write_all(&csv::exported_actions(&[action])?)?),
            _ => Ok(ndjson::action(out, &action)?),
        }
    };
    // What arrives meanwhile must not close a gap whose actions are not in the file.
    let watches = if *heartbeats { source.watches(selection).await? } else { Vec::new() };
    source.actions(selection, write_row).await?;
    watches.iter().try_for_each(|(instance, window, gaps)| heartbeats::write(out, instance, *window, gaps))?;
    out.write_all(head.as_bytes()).and_then(|()| out.flush()).context("cannot write")?;
    Ok((count(actions, "action"), actions == 0))
}
