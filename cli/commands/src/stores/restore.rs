//! `spoor restore`: the way back from a backup.

use anyhow::{Context, Result, ensure};
use spoor_backup::{Newer, Restore};
use spoor_client::output::{self, count};
use spoor_runtime::now_ms;

use super::{backup::DamageFlag, location::Location, wording};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The backup: a folder, a file:// URL, or s3://BUCKET/PREFIX with the usual AWS_* variables
    #[arg(long, hide_env_values = true, value_name = "URL")]
    from: Location,
    /// An empty place, or a store whose compactors are stopped
    #[arg(long, hide_env_values = true, value_name = "URL")]
    store: Location,
    /// Go on although the store has history that the backup lacks. Its objects stay, but are no longer served
    #[arg(long)]
    hide_newer: bool,
    #[command(flatten)]
    damage: DamageFlag,
}

/// Refuses to hide newer history unless the user has agreed.
pub async fn run(Args { from, store, hide_newer, damage }: Args) -> Result<()> {
    let failed = || format!("cannot restore {from} into {store}");
    let (backup, target) = (from.open_existing()?, store.open()?);
    let is_data_dir =
        target.folder().is_some_and(|it| it.join("nats").is_dir() || it.join("store/spoor.json").exists());
    ensure!(!is_data_dir, "{store} is the data folder of spoor serve: its store is the folder `store` in there");
    let restore = Restore::plan(&backup, &target).await.with_context(failed)?;
    let (taken, newer) = (wording::time(restore.backup_ms), restore.newer.clone());
    let whose = if restore.is_foreign { "belongs to another deployment than the backup, and " } else { "" };
    ensure!(
        hide_newer || newer.objects.is_empty(),
        "{store} {whose}has history that the backup of {taken} lacks: {}. Nothing was changed. \
         --hide-newer restores all the same, and only what NATS still has of it comes back",
        describe(&newer)
    );

    let done = restore.run(damage.policy(), now_ms()).await.with_context(failed)?;
    wording::print_transferred(&done.segments);
    for object in &newer.objects {
        output::result(format_args!("hidden: {object}"));
    }
    if !newer.objects.is_empty() {
        output::result(format_args!("No longer served: {}. spoor repair --unhide lists it again.", describe(&newer)));
    }
    if done.unlisted > 0 {
        output::result(format_args!("Left in place, unlisted and never swept: {}.", count(done.unlisted, "object")));
    }
    output::result(format_args!("Restored the backup of {taken}. The compactors can start."));
    wording::print_terrain_of(&target).await
}

fn describe(newer: &Newer) -> String {
    let span =
        newer.window.map(|span| format!(", from {} to {}", wording::time(span.from_ms), wording::time(span.to_ms)));
    let (sessions, segments) = (count(newer.sessions, "session"), count(newer.objects.len() as u64, "segment"));
    let records = if newer.records > 0 { format!(" and {}", count(newer.records, "record")) } else { String::new() };
    let audited = match newer.audit_entries {
        0 => String::new(),
        entries => format!(" and {} of the audit log", count(entries, "record")),
    };
    format!("{sessions}{records}{audited} in {segments}{}", span.unwrap_or_default())
}
