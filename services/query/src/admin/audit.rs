//! Reads the audit log from its newest entry back.

use std::{collections::HashMap, sync::Arc, time::Duration};

use spoor_api::{
    audit::{AuditEntry, AuditPage},
    coverage::{Coverage, Lack},
};
use spoor_datasets::{
    DatasetRecord,
    audit::{DATASET, Entry},
};
use spoor_model::{InstanceId, PlayerId, Window, spelling};
use spoor_paths::Filter;
use spoor_privacy::{Directives, NameHash};
use spoor_runtime::Problem;
use tokio::time::timeout;

use super::names;
use crate::{
    limits::Turn,
    reading::{Reader, RecordCursor},
};

/// A page that has to go without some names is better than none.
const NAMES_WITHIN: Duration = Duration::from_secs(5);

pub struct AuditQuestion {
    /// A token's name or id.
    pub name: Option<String>,
    pub player: Option<PlayerId>,
    pub window: Window,
    pub limit: usize,
    pub cursor: Option<RecordCursor>,
}

pub async fn page(
    reader: &Reader,
    turn: &mut Turn<'_>,
    directives: Arc<Directives>,
    question: AuditQuestion,
) -> Result<AuditPage, Problem> {
    let filter = Filter { instance: Some(InstanceId::audit()), window: question.window, ..Filter::ALL };
    let (part, known) = ((question.cursor.clone(), question.limit), directives.clone());
    let hash = question.player.as_ref().map(|player| NameHash::of(player.as_str()));
    let keeps = move |record: &DatasetRecord| question.matches(record, hash, &known);
    let (page, mut coverage) = reader.latest_records(DATASET, filter, turn, part, keeps).await?;
    let (records, next) = (page.records.into_iter().map(|it| it.record).collect(), page.next.map(|it| it.to_string()));
    let entries = shown(reader, records, &directives, &mut coverage).await?;
    Ok(AuditPage { entries, next, coverage })
}

impl AuditQuestion {
    /// An entry that cannot be read matches, so that it is reported and not passed over.
    fn matches(&self, record: &DatasetRecord, player: Option<NameHash>, directives: &Directives) -> bool {
        let is_named = self.player.is_none() || record.other == self.player;
        if is_named && self.name.is_none() || !is_named && record.other.is_some() {
            return is_named;
        }
        let Ok(entry) = Entry::of(record, directives) else { return true };
        (is_named || entry.player_hash == player) && self.name.as_deref().is_none_or(|name| is_by(&entry, name))
    }
}

/// A login's name is `USERNAME#ACCOUNT`, and is also found by what stands before the `#`.
fn is_by(entry: &Entry, wanted: &str) -> bool {
    let names = entry.name.iter().flat_map(|name| [name.as_str(), name.rsplit_once('#').map_or("", |(user, _)| user)]);
    names.chain(entry.token_id.as_deref()).any(|name| !name.is_empty() && spelling::same(name, wanted))
}

/// An entry that has only a hash gets its player's name from history, for as long as that has it.
async fn shown(
    reader: &Reader,
    records: Vec<DatasetRecord>,
    directives: &Directives,
    coverage: &mut Coverage,
) -> Result<Vec<AuditEntry>, Problem> {
    let entries = records.iter().map(|record| Entry::of(record, directives)).collect::<Result<Vec<_>, _>>();
    let entries = entries.map_err(Problem::unavailable)?;
    let search = names::find(reader, None, Filter::ALL, entries.iter().filter_map(|it| it.player_hash).collect());
    let mut names = HashMap::new();
    if let Ok(Ok(found)) = timeout(NAMES_WITHIN, Box::pin(search)).await {
        names.extend(found.found.into_iter().map(|player| (NameHash::of(player.as_str()), player)));
        coverage.absorb(found.coverage);
    } else {
        coverage.add(Lack::default());
    }
    let show = |(record, entry): (DatasetRecord, Entry)| {
        let Entry { name, token_id, method, route, mut parameters, status, player_in, player_hash, repeats, .. } =
            entry;
        let player = record.other.or_else(|| names.get(&player_hash?).cloned());
        parameters.extend(player_in.map(|parameter| (parameter, player.map(|player| player.to_string()))));
        let (count, last_ms) = repeats.unzip();
        AuditEntry { time_ms: record.time_ms, name, token_id, method, route, parameters, status, count, last_ms }
    };
    Ok(records.into_iter().zip(entries).map(show).collect())
}
