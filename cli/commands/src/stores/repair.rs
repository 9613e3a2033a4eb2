//! `spoor repair`: mends what `verify` names.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::BoolishValueParser;
use spoor_backup::{Repair, Repaired, verify};
use spoor_bus::BusConfig;
use spoor_client::output::{self, count};
use spoor_runtime::now_ms;
use spoor_store::names;

use super::location::Location;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The store: a folder, a file:// URL, or s3://BUCKET/PREFIX with the usual AWS_* variables
    #[arg(long, hide_env_values = true, value_name = "URL")]
    store: Location,
    /// A backup of it, to take sound copies from. Newer history is kept
    #[arg(long, hide_env_values = true, value_name = "URL")]
    from: Option<Location>,
    /// Show the plan, and change nothing
    #[arg(long, value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// Go on without privacy directives of which no copy is left. Those whom they concealed are shown again
    #[arg(long, value_parser = BoolishValueParser::new())]
    drop_lost_directives: bool,
    /// List again the history that a restore with --hide-newer has left in place
    #[arg(long, value_parser = BoolishValueParser::new())]
    unhide: bool,
    /// The services' partition count. It is needed only if spoor.json is lost and there is no backup
    #[arg(long, value_name = "N", default_value_t = BusConfig::default().partitions)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    partitions: u16,
}

/// Fails if any fault is left.
pub async fn run(Args { store, from, dry_run, drop_lost_directives, unhide, partitions }: Args) -> Result<ExitCode> {
    let (opened, backup) = (store.open_existing()?, from.as_ref().map(Location::open_existing).transpose()?);
    let repair = Repair {
        store: &opened,
        backup: backup.as_ref(),
        is_dry_run: dry_run,
        drops_lost_directives: drop_lost_directives,
        unhides: unhide,
        partitions,
        now_ms: now_ms(),
    };
    let failed =
        || format!("cannot repair {store}{}", from.iter().map(|from| format!(" from {from}")).collect::<String>());
    let Repaired { mended, lost, mut left } = repair.run().await.with_context(failed)?;
    if !dry_run && left.is_empty() {
        left = verify(&opened).await.with_context(failed)?.faults;
    }
    for (label, faults) in [("mended", &mended), ("lost", &lost), ("left", &left)] {
        faults.iter().for_each(|fault| output::result(format_args!("{label}: {fault}")));
    }
    if !left.is_empty() {
        output::note(format_args!("error: {store} still has {}", count(left.len() as u64, "fault")));
        return Ok(ExitCode::FAILURE);
    }
    let (mended, losses) = (count(mended.len() as u64, "object"), count(lost.len() as u64, "object"));
    match (dry_run, lost.is_empty()) {
        (true, _) => output::result(format_args!("This would mend {mended} and lose {losses}. Nothing was changed.")),
        (false, true) => output::result(format_args!("Mended {mended}. No faults are left.")),
        (false, false) => {
            output::result(format_args!("Mended {mended}, and went on without {losses}. No faults are left."))
        }
    }
    // With a new spoor.json the store is another deployment's than its backups.
    if from.is_none() && !lost.is_empty() && lost.iter().all(|fault| fault.object != names::manifest().as_ref()) {
        output::note("A backup may have what is lost: give it with --from, now or later.");
    }
    Ok(ExitCode::SUCCESS)
}
