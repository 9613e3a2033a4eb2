//! `spoor import`: sends the database of Clusterio's minimap plugin as backfills.
//!
//! [`search`] finds the files, and [`account`] says what became of each. [`source`] reads one of positions: [`ranges`]
//! finds its records, [`events`] says what they mean, and [`parts`] divides that so that the server can tell what it
//! already has. [`upload`] sends the parts. Tiles and tags are in [`map`].

mod account;
mod events;
mod map;
mod parts;
mod ranges;
mod search;
mod source;
mod upload;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use account::Account;
use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use search::Found;
use source::Source;
use spoor_client::{output, server::Server, units};
use spoor_model::WorldId;
use upload::Uploader;

use crate::tally::Tally;

/// The arguments of `spoor import`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Clusterio's database folder, or any of the minimap plugin's folders or files in it
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Whose tiles and tags to take [default: player, or the only force]
    #[arg(long, value_name = "NAME")]
    force: Option<String>,
    /// The wall time of the first tile or tag, for an instance that has no positions to date them by: RFC 3339, local
    /// time or Unix milliseconds
    #[arg(long, value_name = "TIME", value_parser = units::time, allow_hyphen_values = true)]
    start: Option<i64>,
    /// A name for the world of the files, if the map was reset before Spoor began to record [default: the world that
    /// ran then, or else the first that Spoor knows]
    #[arg(long, value_name = "ID")]
    world: Option<WorldId>,
    #[command(flatten)]
    server: Server,
    /// How long to keep trying while the server is away or full
    #[arg(long, value_name = "DURATION", default_value = "4m", value_parser = units::duration)]
    give_up_after: Duration,
}

/// Fails if a file could not be read or dated, or an event was rejected. Damage that was skipped is only reported.
pub async fn run(args: Args) -> Result<ExitCode> {
    let bar = ProgressBar::hidden();
    let mut account = Account::new(&bar);
    let found = search::search(&args.paths, &mut account);
    if found.positions.is_empty() && found.map_files.is_empty() {
        bail!(
            "found no .positions files, tiles or tags. Clusterio keeps them in its database folder, in \
             minimap_player_positions, minimap_tiles and minimap_chart_tags"
        );
    }

    let mut outline = Tally::default();
    tally(&found, |part| outline.widen(part));
    let mut comparison = outline.ask(&args.server).await;
    tally(&found, |part| comparison.count(&part));

    bar.set_style(ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?);
    bar.set_length(found.bytes());
    // It draws only on a terminal.
    bar.set_draw_target(ProgressDrawTarget::stderr());
    let mut uploader =
        Uploader { server: &args.server, patience: args.give_up_after, bar: &bar, reached: false, comparison };
    let sent = send(&args, &found, &mut uploader, &mut account).await;
    bar.finish_and_clear();
    sent?;

    let code = account.finish();
    uploader.comparison.report().into_iter().for_each(output::result);
    Ok(code)
}

/// Gives `take` all positions, a part of a file at a time.
fn tally(found: &Found, mut take: impl FnMut(Tally)) {
    for (path, bytes) in &found.positions {
        // Sending it reports what is wrong with it.
        let _ = Source::open(path, *bytes, &ProgressBar::hidden()).and_then(|source| source.tally(&mut take));
    }
}

async fn send(args: &Args, found: &Found, uploader: &mut Uploader<'_>, account: &mut Account<'_>) -> Result<()> {
    for (path, bytes) in &found.positions {
        let done = uploader.bar.position() + bytes;
        account.add(path, uploader.upload(path, *bytes).await)?;
        uploader.bar.set_position(done);
    }
    map::import(args, found, uploader, account).await
}
