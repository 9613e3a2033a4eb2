//! `spoor import`: sends Clusterio's `.positions` files as verbatim backfills.
//!
//! [`search`] finds the files, and [`source`] reads one: [`ranges`] finds its records, [`events`] says what they mean,
//! and [`parts`] divides that so that the server can tell what it already has. [`upload`] sends the parts.

mod events;
mod parts;
mod ranges;
mod search;
mod source;
mod upload;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use source::Source;
use spoor_client::{
    output::{self, count},
    server::Server,
    units,
};
use upload::{Failure, Uploader};

use crate::tally::Tally;

/// The arguments of `spoor import`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files named <instance>_<surface>.positions, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    server: Server,
    /// How long to keep trying while the server is away
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    give_up_after: Duration,
}

/// Fails if a file could not be read or an event was rejected. Damage that was passed over is only reported.
pub async fn run(args: Args) -> Result<ExitCode> {
    let (files, mut failed) = search::search(&args.paths);
    if files.is_empty() {
        bail!("found no .positions files. Clusterio keeps them in its database folder, in minimap_player_positions");
    }

    let mut tally = Tally::default();
    for (path, bytes) in &files {
        // Sending it reports what is wrong with it.
        let _ = Source::open(path, *bytes, &ProgressBar::hidden()).and_then(|source| source.add_to(&mut tally));
    }
    let comparison = tally.compare(&args.server).await;

    // It draws only on a terminal.
    let bar = ProgressBar::new(files.iter().map(|(_, bytes)| bytes).sum());
    bar.set_style(ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?);
    let mut uploader = Uploader {
        server: &args.server,
        patience: args.give_up_after,
        bar: &bar,
        reached: false,
        kept_out: Tally::default(),
    };
    let (mut imported, mut positions, mut skipped, mut rejected) = (0, 0, 0, 0);
    for (path, bytes) in &files {
        let done = bar.position() + bytes;
        let remarks = match uploader.upload(path, *bytes).await {
            Ok(report) => {
                imported += 1;
                positions += report.positions;
                skipped += report.damage.bytes;
                rejected += report.rejected;
                report.remarks()
            }
            Err(Failure::File(error)) => {
                failed += 1;
                vec![format!("not imported: {error:#}")]
            }
            Err(Failure::Server(error)) => {
                bar.finish_and_clear();
                bail!("{error:#}. The import stopped at {}, and is safe to run again", path.display());
            }
        };
        for remark in remarks {
            bar.suspend(|| output::note(format_args!("{}: {remark}", path.display())));
        }
        bar.set_position(done);
    }
    bar.finish_and_clear();

    let mut summary = format!("Imported {} from {}", count(positions, "position"), count(imported, "file"));
    let losses = [(skipped, "byte", "skipped"), (rejected, "event", "rejected"), (failed, "file", "failed")];
    for (number, noun, fate) in losses.into_iter().filter(|(number, ..)| *number > 0) {
        summary += &format!("; {} {fate}", count(number, noun));
    }
    output::result(summary + ".");
    comparison.report(&uploader.kept_out).into_iter().for_each(output::result);
    Ok(if failed + rejected == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
