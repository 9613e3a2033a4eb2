//! Counts each moment once: finds the sessions in a view that overlap or continue each other, and puts in their place
//! what they amount to. The store keeps them as they came, so that undoing a file brings back what it had replaced.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use foldhash::{HashMap, HashSet};
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use spoor_bus::Detail;
use spoor_model::{Backfill, BackfillKey, InstanceId, Kind, PlayerId, Surface, Window};
use spoor_paths::{
    Piece, Rules, SessionId,
    reconcile::{Outline, Rival, reconcile, rivalries},
    track::{self, Entry},
};
use spoor_runtime::Problem;
use spoor_store::Segment;

use super::{
    lacks::Lacks,
    objects::{Blocks, CONCURRENT_READS, ObjectReader},
    source::Source,
    view::{View, with_margin},
};
use crate::limits::{Turn, compute};

/// How many instances are searched, or rivalries worked out, at once.
const CONCURRENT: usize = 4;

/// Play goes on while a view is taken again, so it need not ever reach far enough.
const MAX_VIEWS: usize = 4;

/// The points of a rivalry are all in memory at once, at about 100 bytes each.
const MAX_RIVAL_POINTS: usize = 4_000_000;

/// A session, and where its pieces are.
struct Found {
    outline: Outline,
    /// Each a place in its instance's sources, and a block there.
    blocks: Vec<(usize, usize)>,
    points: usize,
    /// Changes with any of its pieces.
    digest: u64,
}

/// Sessions that have to be reconciled with each other.
struct Rivalry {
    instance: InstanceId,
    sources: Arc<[Source]>,
    sessions: Vec<Found>,
    /// The times that the view leaves out.
    between: Arc<[Window]>,
    /// Only the pieces within it count.
    past: Window,
    rules: Rules,
}

impl View {
    /// The view with each moment counted once, for the sessions that touch `window`. With a `turn`, the work of that
    /// counts against the question's budget.
    pub async fn counted_once(mut self, window: Window, turn: Option<&mut Turn<'_>>) -> Result<Self, Problem> {
        let Some(window) = window.intersection(self.window()) else { return Ok(self) };
        let mut found = self.rivalries(window).await?;
        for _ in 1..MAX_VIEWS {
            // Tails and erasures were only looked at as far as the view reaches, and sessions are reconciled whole.
            let Some(needed) = found.iter().map(Rivalry::reach).reduce(Window::union) else { return Ok(self) };
            if self.detail == Detail::Track && self.reach.window.covers(needed) {
                break;
            }
            self = self.again(Detail::Track, self.reach.window.union(needed)).await?;
            found = self.rivalries(window).await?;
        }
        if let Some(turn) = turn {
            let new = found.iter().filter(|rivalry| !self.objects.cache.reconciled.contains_key(&rivalry.digest()));
            let points = new.flat_map(|rivalry| &rivalry.sessions).map(|session| session.points as u64).sum();
            turn.afford_points(points, "narrow `from` and `to`, or undo the files that repeat others").await?;
        }
        let sessions =
            found.iter().flat_map(|rivalry| &rivalry.sessions).map(|found| found.outline.session.id).collect();
        let work: Vec<_> = found.into_iter().map(|rivalry| self.reconciled(rivalry)).collect();
        let mut sources: Vec<Source> = stream::iter(work).buffered(CONCURRENT).try_concat().await?;
        // A file may have been moved to a later time, and so past a delay's limit.
        let cut = Box::pin(self.cut_at_limit(&sources)).await?;
        sources.extend(cut);
        self.replace(sessions, sources);
        Ok(self)
    }

    async fn rivalries(&self, window: Window) -> Result<Vec<Rivalry>, Problem> {
        let mut instances = BTreeMap::<_, Vec<_>>::new();
        for source in self.with_tails(self.stored(&self.reach, Window::ALL), &self.reach) {
            instances.entry(source.segment.instance.clone()).or_default().push(source);
        }
        let logs = self.logs();
        let search = |(instance, sources): (InstanceId, Vec<Source>)| {
            let backfills = logs.get(&instance).map(|log| &log.backfills);
            self.rivalries_on(instance, sources, backfills, window)
        };
        let searches: Vec<_> = instances.into_iter().map(search).collect();
        stream::iter(searches).buffered(CONCURRENT).try_concat().await
    }

    /// Reads the indexes around `window`, and then those around the sessions that it finds, until it knows them whole.
    async fn rivalries_on(
        &self,
        instance: InstanceId,
        mut sources: Vec<Source>,
        backfills: Option<&BTreeMap<BackfillKey, Backfill>>,
        window: Window,
    ) -> Result<Vec<Rivalry>, Problem> {
        // Damage in an index that the question itself does not need makes no answer partial.
        let objects = ObjectReader { cache: self.objects.cache.clone(), lacks: Lacks::default() };
        let pages = Vec::from_iter(sources.extract_if(.., |source| source.unopened.is_some()));
        let (mut span, mut unread) = (with_margin(window), Vec::from_iter(0..sources.len()));
        let (mut opened, mut paged, claim) = (None, HashSet::default(), self.reader.history.room.claim());
        let (mut sessions, rules) = (HashMap::<SessionId, Found>::default(), self.rules());
        loop {
            if opened.replace(span) != Some(span) {
                // One that could not be checked against the erasures stays left out.
                let is_due = |it: &Segment| it.reach().overlaps(span) && !self.objects.lacks.is_left_out(it);
                let due = Vec::from_iter(pages.iter().filter(|page| is_due(&page.segment)).cloned());
                let is_new = |segment: &Segment| self.is_due(segment, span) && !paged.contains(&segment.name);
                for source in objects.open(due, is_new, &claim).await? {
                    paged.insert(source.segment.name.clone());
                    if let Some(source) = self.stand_in(source) {
                        unread.push(sources.len());
                        sources.push(source);
                    }
                }
            }
            let due: Vec<_> = unread.extract_if(.., |number| sources[*number].segment.reach().overlaps(span)).collect();
            for group in due.chunks(CONCURRENT_READS) {
                let indexes = try_join_all(group.iter().map(|number| objects.index(&sources[*number]))).await?;
                let mut is_shown = self.shown.sessions();
                for (number, index) in group.iter().zip(indexes) {
                    for (block, entries) in index.blocks.iter().map(|block| &block.entries).enumerate() {
                        for entry in entries.iter().filter(|it| self.shown.has_time(it.window) && is_shown(&it.session))
                        {
                            let new = || Found::new(entry, &index.surface, backfills);
                            sessions.entry(entry.session.id).or_insert_with(new).add(entry, (*number, block));
                        }
                    }
                }
            }
            let (runs, needed) = contested(&sessions, with_margin(window), &self.shown.between, &rules);
            span = needed.map_or(span, |needed| span.union(with_margin(needed)));
            let has_more_pages = opened != Some(span) && pages.iter().any(|page| page.segment.reach().overlaps(span));
            if !has_more_pages && !unread.iter().any(|number| sources[*number].segment.reach().overlaps(span)) {
                let sources = Arc::<[Source]>::from(sources);
                let rivalry = |ids: Vec<SessionId>| Rivalry {
                    instance: instance.clone(),
                    sources: sources.clone(),
                    rules,
                    sessions: ids.iter().filter_map(|id| sessions.remove(id)).collect(),
                    between: self.shown.between.clone(),
                    past: self.reader.past(),
                };
                return Ok(runs.into_iter().map(rivalry).collect());
            }
        }
    }

    async fn reconciled(&self, rivalry: Rivalry) -> Result<Vec<Source>, Problem> {
        let (cache, digest) = (&self.objects.cache.reconciled, rivalry.digest());
        if let Some(sources) = cache.get(&digest) {
            return Ok(sources);
        }
        check_size(&rivalry.instance, rivalry.sessions.iter().map(|found| found.points))?;
        let mut read = Vec::new();
        for &(source, block) in BTreeSet::from_iter(rivalry.sessions.iter().flat_map(|found| &found.blocks)) {
            read.push(self.objects.blocks(&rivalry.sources[source], block..block + 1).await?);
        }
        let (sources, is_whole) = compute(move || rivalry.work_out(&read)).await??;
        if is_whole {
            cache.insert(digest, sources.clone());
        }
        Ok(sources)
    }
}

/// Refuses a rivalry whose sessions have too many points together.
fn check_size(instance: &InstanceId, points: impl Iterator<Item = usize>) -> Result<(), Problem> {
    if points.sum::<usize>() <= MAX_RIVAL_POINTS {
        return Ok(());
    }
    let detail = format_args!(
        "the question is too large: sessions of one player on instance {instance} overlap or continue each other, and \
         have over {MAX_RIVAL_POINTS} points together; leave out their time, or undo the file that repeats them"
    );
    Err(Problem::new(axum::http::StatusCode::UNPROCESSABLE_ENTITY, detail))
}

/// The rivalries that touch `window`, and the time that they and the other sessions in it take up. A session
/// that lies partly in one of the times `between` is a rivalry even by itself.
fn contested(
    sessions: &HashMap<SessionId, Found>,
    window: Window,
    between: &[Window],
    rules: &Rules,
) -> (Vec<Vec<SessionId>>, Option<Window>) {
    let mut movers = HashMap::<(&PlayerId, Kind), Vec<Outline>>::default();
    for Found { outline, .. } in sessions.values() {
        movers.entry((&outline.session.player, outline.session.kind)).or_default().push(outline.clone());
    }
    let (mut runs, mut spans) = (Vec::new(), Vec::new());
    for mut outlines in movers.into_values() {
        outlines.sort_by_key(|outline| (outline.session.start_ms, outline.last_ms, outline.session.id));
        spans.extend(outlines.iter().map(Outline::window).filter(|span| span.overlaps(window)).reduce(Window::union));
        let mut found = rivalries(&outlines, rules);
        let crosses = |span: Window| between.iter().any(|between| between.overlaps(span) && !between.covers(span));
        let is_alone = |at: &usize| crosses(outlines[*at].window()) && !found.iter().any(|run| run.contains(at));
        found.extend(Vec::from_iter((0..outlines.len()).filter(is_alone).map(|at| at..at + 1)));
        for run in found.into_iter().map(|run| &outlines[run]) {
            if let Some(span) =
                run.iter().map(Outline::window).reduce(Window::union).filter(|span| span.overlaps(window))
            {
                spans.push(span);
                runs.push(run.iter().map(|outline| outline.session.id).collect::<Vec<_>>());
            }
        }
    }
    runs.sort();
    (runs, spans.into_iter().reduce(Window::union))
}

impl Found {
    fn new(entry: &Entry, surface: &Surface, backfills: Option<&BTreeMap<BackfillKey, Backfill>>) -> Self {
        let backfill = entry.session.backfill.map(|key| backfills.and_then(|backfills| backfills.get(&key)));
        let outline = Outline {
            session: entry.session.clone(),
            surface: surface.clone(),
            last_ms: entry.window.to_ms,
            end: None,
            // One that its instance has forgotten is older than any that it remembers.
            sent_ms: backfill.map(|known| known.map_or(0, |known| known.sent.to_ms)),
            verbatim: backfill.flatten().is_some_and(|known| known.verbatim),
        };
        Self { outline, blocks: Vec::new(), points: 0, digest: 0 }
    }

    fn add(&mut self, entry: &Entry, block: (usize, usize)) {
        let Entry { offset, points, window, distance, bounds, end, .. } = entry;
        self.outline.last_ms = self.outline.last_ms.max(window.to_ms);
        self.outline.end = self.outline.end.or(*end);
        self.blocks.push(block);
        self.points += points;
        let facts = (offset, points, window.from_ms, window.to_ms, distance.to_bits(), bounds.min, bounds.max);
        self.digest = self.digest.wrapping_add(digest((facts, end.map(|end| end.reason as u8))));
    }
}

impl Rivalry {
    /// The time that a view must reach to have all of it. An open session has no last point yet.
    fn reach(&self) -> Window {
        let window = |Found { outline, .. }: &Found| match outline.end {
            Some(_) => outline.window(),
            None => Window { to_ms: i64::MAX, ..outline.window() },
        };
        with_margin(self.sessions.iter().map(window).fold(Window::NEVER, Window::union))
    }

    fn digest(&self) -> u64 {
        let facts = |Found { outline, digest, .. }: &Found| (outline.session.id, outline.sent_ms, *digest);
        let between = Vec::from_iter(self.between.iter().map(|window| (window.from_ms, window.to_ms)));
        digest((self.sessions.iter().map(facts).collect::<Vec<_>>(), between))
    }

    /// What it amounts to, and whether all of its blocks could be read.
    fn work_out(self, read: &[Blocks]) -> Result<(Vec<Source>, bool), Problem> {
        let mut pieces: HashMap<_, Vec<Piece>> =
            self.sessions.iter().map(|found| (found.outline.session.id, Vec::new())).collect();
        let mut decoded = 0;
        for block in read.iter().flat_map(Blocks::decode) {
            decoded += 1;
            for piece in block?.into_iter().filter(|piece| self.past.covers(piece.window())) {
                if let Some(pieces) = pieces.get_mut(&piece.session.id) {
                    pieces.push(piece);
                }
            }
        }
        let rival = |Found { outline, .. }| Rival {
            legs: Piece::join(pieces.remove(&outline.session.id).unwrap_or_default()),
            outline,
        };
        let mut surfaces = BTreeMap::<_, Vec<_>>::new();
        for (surface, piece) in reconcile(self.sessions.into_iter().map(rival).collect(), &self.rules) {
            for part in piece.outside(&self.between) {
                surfaces.entry(surface.clone()).or_default().push(part);
            }
        }
        let source = |(surface, pieces): (Surface, Vec<Piece>)| {
            let object = track::encode(&self.instance, &surface, &pieces).map_err(Problem::unavailable)?;
            Ok(Source { is_reconciled: true, ..Source::in_memory(&object.bytes.into())? })
        };
        Ok((surfaces.into_iter().map(source).collect::<Result<_, Problem>>()?, decoded == read.len()))
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sessions_of_over_four_million_points_together_are_refused() {
        let check = |points: [usize; 2]| check_size(&"7".parse().unwrap(), points.into_iter());
        assert!(check([2_000_000, 2_000_000]).is_ok());
        assert_eq!(check([2_000_000, 2_000_001]).unwrap_err().status, 422);
    }
}
