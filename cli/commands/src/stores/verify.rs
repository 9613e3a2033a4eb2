//! `spoor verify`: reads a whole store, and names what is wrong with it.

use std::process::ExitCode;

use anyhow::{Context, Result};
use indicatif::HumanBytes;
use spoor_backup::{RecordedGap, Verdict, verify};
use spoor_client::output::{self, count};

use super::{location::Location, wording};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The store or backup: a folder, a file:// URL, or s3://BUCKET/PREFIX with the usual AWS_* variables
    #[arg(long, hide_env_values = true, value_name = "URL")]
    store: Location,
    /// Print one JSON object, which also names every orphan
    #[arg(long)]
    json: bool,
}

/// Fails if there is any fault.
pub async fn run(Args { store, json }: Args) -> Result<ExitCode> {
    let verdict = verify(&store.open_existing()?).await.with_context(|| format!("cannot verify {store}"))?;
    if json {
        output::result(serde_json::to_string(&verdict)?);
    } else {
        print(&verdict);
    }
    if verdict.faults.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let is_backup = verdict.backup_ms.or(verdict.unfinished_backup_ms).is_some();
    let remedy = if is_backup { "spoor backup mends a backup from its store" } else { "spoor repair mends them" };
    output::note(format_args!("error: {store} has {}; {remedy}", count(verdict.faults.len() as u64, "fault")));
    Ok(ExitCode::FAILURE)
}

fn print(verdict: &Verdict) {
    for fault in &verdict.faults {
        output::result(format_args!("fault: {fault}"));
    }
    for RecordedGap { partition, gap } in &verdict.gaps {
        let last = gap.last.map_or("on".into(), |last| format!("to {last}"));
        let (noticed, cause) = (wording::time(gap.noticed_ms), if gap.expected { ", after a restore" } else { "" });
        output::result(format_args!(
            "gap: partition {partition} lost its messages from {} {last}, noticed at {noticed}{cause}",
            gap.first
        ));
    }
    output::result(format_args!(
        "Read {}, {} and {}, with {} and {}.",
        count(verdict.partitions.into(), "partition"),
        count(verdict.commits, "commit"),
        wording::segments(verdict.segments),
        count(verdict.sessions, "session"),
        count(verdict.points, "point"),
    ));
    wording::print_terrain(verdict.terrain);
    if verdict.zones > 0 {
        output::result(format_args!("It has {}.", count(verdict.zones, "zone")));
    }
    if verdict.garbage.count > 0 {
        output::result(format_args!("Waiting to be deleted: {}.", wording::segments(verdict.garbage)));
    }
    if !verdict.orphans.is_empty() {
        let (orphans, size) = (count(verdict.orphans.len() as u64, "object"), HumanBytes(verdict.orphan_bytes));
        output::result(format_args!("Listed by no commit: {orphans} ({size}). --json names them."));
    }
    if let Some(time_ms) = verdict.backup_ms {
        output::result(format_args!("It is a backup of {}.", wording::time(time_ms)));
    }
    if let Some(time_ms) = verdict.unfinished_backup_ms {
        output::result(format_args!("The backup that began at {} has not finished.", wording::time(time_ms)));
    }
    if verdict.faults.is_empty() {
        output::result("No faults.");
    }
}
