//! `spoor erase --list`: each erasure, and how far it has come.

use anyhow::Result;
use spoor_api::privacy::{ERASURES_PATH, ErasureState, Erasures, ListedErasure};
use spoor_client::{
    history::History,
    output::{self, count},
};

use super::{table::table, wording};

/// Prints them all, newest first.
pub async fn list(history: &History, json: bool) -> Result<()> {
    let answer: Erasures = history.whole(ERASURES_PATH, &[]).await?;
    if json {
        return wording::json(&answer);
    }
    if answer.erasures.is_empty() {
        output::result("No erasure has been ordered.");
    } else {
        output::result(table(["ID", "ORDERED", "OF", "TIME", "STATE"], &["ID"], answer.erasures.iter().map(row)));
    }
    Ok(())
}

fn row(erasure: &ListedErasure) -> [String; 5] {
    let ListedErasure { status, of_player, instance_id, surface, from_ms, to_ms } = erasure;
    let place = instance_id.as_ref().map_or("every instance".into(), |id| format!("instance {id}"));
    let target = match surface {
        Some(surface) => format!("surface {surface} of {place}"),
        None if *of_player => format!("a player on {place}"),
        None => place,
    };
    let time = match (from_ms.map(wording::time), to_ms.map(wording::time)) {
        (Some(from), Some(to)) => format!("{from} to {to}"),
        (Some(from), None) => format!("since {from}"),
        (None, Some(to)) => format!("up to {to}"),
        (None, None) => "all".into(),
    };
    let state = match status.state {
        ErasureState::Done => "done".into(),
        ErasureState::Pending => format!("pending in {}", count(status.partitions_left.into(), "partition")),
    };
    [status.id.to_string(), wording::time(status.ordered_ms), target, time, state]
}
