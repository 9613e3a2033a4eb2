//! Carries out the upkeep of a catalog's pages and of its index, as part of a commit.

use std::{collections::BTreeMap, io, sync::Arc};

use futures_util::{StreamExt, stream};
use spoor_store::{
    Commit, Indexed, NewPart, PackedRow, Page, PlayerIndex, RewriteError, Row, Run, Segment, Store, StoreError,
};

use crate::{
    memory::{self, REWRITING},
    upkeep::{Findings, Flush, Indexing, Job, Repaging, Search, Taking, Upkeep},
    writer::upkeep_failed,
};

const CONCURRENT_HEADS: usize = 16;

/// Adds to `commit` all that works, and gives the objects that it then needs.
pub async fn prepare(
    store: &Store,
    upkeep: &Upkeep,
    commit: &mut Commit,
    findings: &mut Findings,
) -> io::Result<Vec<NewPart>> {
    let mut parts = Vec::new();
    for repaging in &upkeep.repagings {
        if findings.failed.contains(&repaging.job) {
            continue;
        }
        match divide(store, repaging).await {
            Ok((kept, taken)) => parts.append(&mut repage(repaging, kept, taken, commit, findings)?),
            Err(error) => note(error, repaging.job, findings),
        }
    }
    if let Some((search, index)) = &upkeep.search {
        match look_up(store, search, index).await {
            Ok(search) => findings.searches.push(search),
            Err(error) => note_index(&error, index, Job::Erasure, commit, findings),
        }
    }
    if let Some((job, step)) = &upkeep.indexing {
        let new = match next_segments(store, step).await {
            Ok(new) => new,
            Err(error) => {
                note(error, *job, findings);
                return Ok(parts);
            }
        };
        match read_step(store, step, new, findings).await {
            Ok(read) => {
                let (mut with_runs, shard_bytes) = (commit.clone(), step.shard_bytes);
                let encode = move || read.add_to(&mut with_runs, shard_bytes).map(|runs| (with_runs, runs));
                let (with_runs, mut runs) = memory::on(&REWRITING, encode).await??;
                *commit = with_runs;
                parts.append(&mut runs);
            }
            Err(error) => note_index(&error, &step.index, *job, commit, findings),
        }
    }
    Ok(parts)
}

fn note(RewriteError { segment, cause }: RewriteError, job: Job, findings: &mut Findings) {
    upkeep_failed(&cause);
    match cause {
        StoreError::Unreadable { .. } => findings.damaged.push(segment),
        _ => findings.failed.push(job),
    }
}

/// A damaged index holds nothing that the segments do not, so it needs no repair.
fn note_index(error: &StoreError, index: &PlayerIndex, job: Job, commit: &mut Commit, findings: &mut Findings) {
    upkeep_failed(error);
    if error.is_damage() { index.give_up(commit) } else { findings.failed.push(job) }
}

async fn read_page(store: &Store, page: &Page) -> Result<Vec<Arc<Segment>>, RewriteError> {
    page.read(store).await.map_err(|cause| RewriteError { segment: page.name().into(), cause })
}

/// The segments that stay in the page, and those that become loose.
async fn divide(store: &Store, repaging: &Repaging) -> Result<(Vec<Arc<Segment>>, Vec<Arc<Segment>>), RewriteError> {
    let Some(page) = &repaging.page else { return Ok(Default::default()) };
    let (segments, mut kept, mut taken) = (read_page(store, page).await?, Vec::new(), Vec::new());
    let verdicts = Vec::from_iter(segments.iter().map(|segment| is_taken(store, &repaging.taking, segment)));
    let mut verdicts = stream::iter(verdicts).buffered(CONCURRENT_HEADS).zip(stream::iter(&segments));
    while let Some((is_taken, segment)) = verdicts.next().await {
        let is_taken = is_taken.map_err(|cause| RewriteError { segment: segment.name.clone(), cause })?;
        if is_taken { &mut taken } else { &mut kept }.push(segment.clone());
    }
    Ok((kept, taken))
}

async fn is_taken(store: &Store, taking: &Taking, segment: &Segment) -> Result<bool, StoreError> {
    match taking {
        Taking::None => Ok(false),
        Taking::Old(retention) => Ok(retention.reaches(segment)),
        Taking::Erased(search) if search.suspects(segment) && search.needs_head(&segment.name) => {
            match store.may_be_touched(segment, &search.erasure).await {
                // Once it is loose, the erasure waits for it alone.
                Err(StoreError::Unreadable { .. }) => Ok(true),
                read => read,
            }
        }
        Taking::Erased(search) => Ok(search.suspects(segment)),
    }
}

fn repage(
    Repaging { page, adding, taking, most, .. }: &Repaging,
    mut kept: Vec<Arc<Segment>>,
    mut taken: Vec<Arc<Segment>>,
    commit: &mut Commit,
    findings: &mut Findings,
) -> io::Result<Vec<NewPart>> {
    let (mut parts, first_new) = (Vec::new(), commit.paging.pages.len());
    if !(taken.is_empty() && adding.is_empty()) {
        kept.extend_from_slice(adding);
        kept.sort_by_cached_key(|segment| segment.rank());
        for segments in kept.chunks(*most) {
            parts.extend(Page::add_to(commit, segments)?);
        }
        commit.paging.paged.extend(adding.iter().map(|segment| segment.name.clone()));
        commit.paging.loosened.append(&mut taken);
        commit.paging.retired.extend(page.iter().map(|page| page.part()));
    }
    if let Taking::Erased(search) = taking {
        let clean = page.iter().chain(&commit.paging.pages[first_new..]);
        findings.clean.extend(clean.map(|page| (search.erasure.number, page.name().to_owned())));
    }
    Ok(parts)
}

/// Asks the index which segments name an erasure's player.
async fn look_up(store: &Store, search: &Search, index: &PlayerIndex) -> Result<Search, StoreError> {
    let (keys, mut found) = (Vec::from_iter(search.key()), Vec::new());
    for (run, frame) in index.frames_of(&keys) {
        let rows = index.rows(run, &run.read_frame(store, frame).await?, &keys)?;
        found.extend(rows.into_iter().filter(|row| search.erasure.window.overlaps(row.reach)).map(|row| row.segment));
    }
    Ok(search.narrowed(&index.indexed, &found))
}

/// The first few segments, by name, that the index has not come to.
async fn next_segments(store: &Store, step: &Indexing) -> Result<Vec<Arc<Segment>>, RewriteError> {
    let (mut next, mut pages) = (step.loose.clone(), step.pages.iter());
    loop {
        next.sort_by(|a, b| a.name.cmp(&b.name));
        next.truncate(Indexing::MOST_SEGMENTS);
        let last = next.get(Indexing::MOST_SEGMENTS - 1);
        let Some(page) = pages.next().filter(|page| last.is_none_or(|last| page.names.0 < last.name)) else { break };
        let segments = read_page(store, page).await?;
        next.extend(segments.into_iter().filter(|segment| !step.index.indexed.has_passed(&segment.name)));
    }
    let mut bytes = 0;
    let fitting = next.iter().take_while(|segment| {
        bytes += u64::from(segment.head_bytes);
        bytes <= Indexing::MOST_HEAD_BYTES
    });
    next.truncate(fitting.count().max(1));
    Ok(next)
}

/// A step of indexing, once all that it needs has been read.
struct ReadStep {
    index: Arc<PlayerIndex>,
    indexed: Indexed,
    recent: Vec<PackedRow>,
    /// The shard that is written anew, unless it is the first, and its rows.
    shard: Option<(Option<Arc<Run>>, Vec<PackedRow>)>,
}

async fn read_step(
    store: &Store,
    Indexing { index, retried, flush, .. }: &Indexing,
    new: Vec<Arc<Segment>>,
    findings: &mut Findings,
) -> Result<ReadStep, StoreError> {
    let (mut recent, mut indexed) = (read_run(store, index, index.recent.as_ref()).await?, index.indexed.clone());
    indexed.up_to = new.last().map_or(indexed.up_to, |last| last.name.clone());
    indexed.skipped.retain(|skipped| !retried.iter().any(|it| it.name == skipped.name));
    let segments = Vec::from_iter(retried.iter().chain(&new));
    let reads = Vec::from_iter(segments.iter().map(|segment| Row::read_all(store, segment)));
    let mut reads = stream::iter(reads).buffered(CONCURRENT_HEADS);
    for segment in segments {
        match reads.next().await.transpose() {
            Ok(rows) => recent.extend(rows.iter().flatten().map(Row::packed)),
            Err(error @ StoreError::Unreadable { .. }) => {
                upkeep_failed(&error);
                findings.damaged.push(segment.name.clone());
                indexed.skipped.push(segment.clone());
            }
            Err(error) => return Err(error),
        }
    }
    let old = match flush {
        Flush::None => return Ok(ReadStep { index: index.clone(), indexed, recent, shard: None }),
        Flush::Fullest => fullest(index, &recent),
        Flush::Shard(shard) => Some(shard),
    };
    let shard = (old.cloned(), read_run(store, index, old).await?);
    Ok(ReadStep { index: index.clone(), indexed, recent, shard: Some(shard) })
}

/// Its live rows.
async fn read_run(store: &Store, index: &PlayerIndex, run: Option<&Arc<Run>>) -> Result<Vec<PackedRow>, StoreError> {
    let Some(run) = run else { return Ok(Vec::new()) };
    index.packed_rows(run, &run.part.read(store).await?, |_| true)
}

/// The shard to which most of some rows belong, if there are shards.
fn fullest<'a>(index: &'a PlayerIndex, rows: &[PackedRow]) -> Option<&'a Arc<Run>> {
    let mut shares = BTreeMap::<_, u64>::new();
    for row in rows {
        *shares.entry(index.shard_of(row.key)?.range().0).or_default() += row.bytes();
    }
    index.shard_of(shares.into_iter().max_by_key(|(_, bytes)| *bytes).map_or(0, |(first, _)| first))
}

impl ReadStep {
    fn add_to(self, commit: &mut Commit, shard_bytes: u64) -> io::Result<Vec<NewPart>> {
        let (Self { index, indexed, mut recent, shard }, mut parts) = (self, Vec::new());
        if let Some((old, mut rows)) = shard {
            let (first, last) = old.as_ref().map_or((0, u32::MAX), |old| old.range());
            rows.extend(recent.extract_if(.., |row| (first..=last).contains(&row.key)));
            rows.sort_by_key(|row| row.key);
            parts = Run::add_shards_to(commit, (first, last), &rows, shard_bytes)?;
            commit.paging.retired.extend(old.map(|old| old.part.clone()));
        }
        recent.sort_by_key(|row| row.key);
        parts.push(Run::add_to(commit, None, &recent)?);
        commit.paging.retired.extend(index.recent.iter().map(|old| old.part.clone()));
        commit.paging.indexed = Some(indexed);
        Ok(parts)
    }
}
