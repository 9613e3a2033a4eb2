//! `spoor backup`: a consistent copy of a store that may be in use.

use anyhow::{Context, Result, ensure};
use spoor_backup::{OnDamage, back_up};
use spoor_client::{
    disk,
    output::{self, count},
};
use spoor_runtime::now_ms;

use super::{location::Location, wording};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The store: a folder, a file:// URL, or s3://BUCKET/PREFIX with the usual AWS_* variables
    #[arg(long, hide_env_values = true, value_name = "URL")]
    store: Location,
    /// An empty place, or an earlier backup of this store, which is brought up to date
    #[arg(long, hide_env_values = true, value_name = "URL")]
    to: Location,
    #[command(flatten)]
    damage: DamageFlag,
}

/// The flag that backup and restore share.
#[derive(Debug, clap::Args)]
pub(super) struct DamageFlag {
    /// Leave out segments, terrain and zones of which neither side has a sound copy, instead of failing
    #[arg(long)]
    skip_damaged: bool,
}

impl DamageFlag {
    pub(super) fn policy(&self) -> OnDamage {
        if self.skip_damaged { OnDamage::LeaveOut } else { OnDamage::Refuse }
    }
}

/// Makes the backup, or brings it up to date.
pub async fn run(Args { store, to, damage }: Args) -> Result<()> {
    let source = store.open_existing()?;
    ensure!(!store.is_same_as(&to), "--to names the store itself: choose an empty place");
    let target = to.open()?;
    if let Some(folder) = target.folder().filter(|folder| !folder.join("backup.json").exists()) {
        let is_nested = source.folder().is_some_and(|own| own.starts_with(folder) || folder.starts_with(own));
        ensure!(!is_nested, "{to} and the store lie in one another: choose an empty place apart from it");
        if folder.is_dir() {
            disk::close_unless_shared(folder, &[])?;
        }
    }
    let done = back_up(&source, &target, damage.policy(), now_ms()).await;
    let done = done.with_context(|| format!("cannot back up {store} to {to}"))?;
    wording::print_transferred(&done.segments);
    if done.pruned > 0 {
        output::result(format_args!("Deleted {} that the store no longer lists.", count(done.pruned, "object")));
    }
    output::result(format_args!("The backup in {to} is complete."));
    wording::print_terrain_of(&target).await
}
