//! How these commands put sizes, times and segments into words.

use anyhow::Result;
use indicatif::HumanBytes;
use jiff::Timestamp;
use spoor_backup::{Amount, TerrainAmount, Transferred, terrain_amount};
use spoor_client::output::{self, count};
use spoor_store::Store;

pub fn time(time_ms: i64) -> String {
    Timestamp::from_millisecond(time_ms).map_or_else(|_| format!("{time_ms} ms"), |time| format!("{time:.0}"))
}

pub fn segments(amount: Amount) -> String {
    format!("{} ({})", count(amount.count, "segment"), HumanBytes(amount.bytes))
}

pub fn print_transferred(transferred: &Transferred) {
    for fault in &transferred.damaged {
        output::note(format_args!("warning: left out {fault}"));
    }
    let (copied, kept) = (segments(transferred.copied), segments(transferred.kept));
    output::result(format_args!("Copied {copied}; {kept} needed no copy."));
}

pub fn print_terrain(TerrainAmount { surfaces, chunks, bytes }: TerrainAmount) {
    if surfaces > 0 {
        let (chunks, surfaces) = (count(chunks, "chunk"), count(surfaces, "surface"));
        output::result(format_args!("It has the terrain of {surfaces}: {chunks} ({}).", HumanBytes(bytes)));
    }
}

pub async fn print_terrain_of(store: &Store) -> Result<()> {
    print_terrain(terrain_amount(store, store.manifest().await?.map_or(0, |manifest| manifest.partitions)).await?);
    Ok(())
}
