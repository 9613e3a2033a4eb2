//! Reads the audit log from its newest entry back.

use std::{
    collections::{HashMap, VecDeque},
    fmt,
    str::FromStr,
    sync::Arc,
    time::Duration,
};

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
use spoor_runtime::{Problem, now_ms};
use tokio::time::timeout;

use super::names;
use crate::{limits::Turn, reading::Reader};

/// A page that has to go without some names is better than none.
const NAMES_WITHIN: Duration = Duration::from_secs(5);

const HOUR_MS: i64 = 3_600_000;

/// Records are read oldest first. So a page is sought in these stretches of time, each before the last, until it is full.
const STRETCHES_MS: [i64; 5] = [HOUR_MS, 24 * HOUR_MS, 7 * 24 * HOUR_MS, 60 * 24 * HOUR_MS, i64::MAX];

pub struct AuditQuestion {
    /// A token's name or id.
    pub name: Option<String>,
    pub player: Option<PlayerId>,
    pub window: Window,
    pub limit: usize,
    pub before: Option<AuditCursor>,
}

/// A place in the log: a millisecond, and how many of its entries came earlier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct AuditCursor(i64, usize);

/// The latest records of one stretch that match, oldest first.
#[derive(Default)]
struct Latest {
    found: VecDeque<(AuditCursor, DatasetRecord)>,
    last: Option<AuditCursor>,
}

pub async fn page(
    reader: &Reader,
    turn: &mut Turn<'_>,
    directives: Arc<Directives>,
    question: AuditQuestion,
) -> Result<AuditPage, Problem> {
    let (question, mut coverage, mut found) = (Arc::new(question), Coverage::default(), Vec::new());
    let mut to_ms = question.before.map_or(i64::MAX, |before| before.0).min(question.window.to_ms);
    for stretch_ms in STRETCHES_MS {
        if found.len() > question.limit || to_ms < question.window.from_ms {
            break;
        }
        let from_ms = to_ms.min(now_ms()).saturating_sub(stretch_ms).max(question.window.from_ms);
        let filter = Filter { instance: Some(InstanceId::audit()), window: Window { from_ms, to_ms }, ..Filter::ALL };
        let view = reader.records(DATASET, filter).await?;
        let (asked, directives) = (question.clone(), directives.clone());
        let hash = asked.player.as_ref().map(|player| NameHash::of(player.as_str()));
        let keep = view.fold(Some(&mut *turn), Latest::default(), move |latest, _, record| {
            let nth = latest.last.filter(|last| last.0 == record.time_ms).map_or(0, |last| last.1 + 1);
            let place = *latest.last.insert(AuditCursor(record.time_ms, nth));
            if asked.before.is_none_or(|before| place < before) && asked.matches(record, hash, &directives) {
                latest.found.push_back((place, record.clone()));
                latest.found.drain(..latest.found.len().saturating_sub(asked.limit + 1));
            }
        });
        found.extend(keep.await?.found.into_iter().rev());
        coverage.absorb(view.coverage());
        to_ms = from_ms.saturating_sub(1);
    }
    let next = (found.len() > question.limit).then(|| found[question.limit - 1].0.to_string());
    found.truncate(question.limit);
    let records = found.into_iter().map(|(_, record)| record).collect();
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

impl fmt::Display for AuditCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl FromStr for AuditCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(time_ms, nth): (&str, &str)| Some(Self(time_ms.parse().ok()?, nth.parse().ok()?));
        text.split_once('.').and_then(read).ok_or("must be the `next` of an earlier answer")
    }
}
