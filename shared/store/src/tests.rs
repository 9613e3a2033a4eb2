//! The commit log over a real folder, and the golden commit.

use std::{fs, path::PathBuf};

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use spoor_model::{InstanceLog, Kind, Mark, Partition, Point, Tick};
use spoor_paths::{End, EndReason, Filter, Piece, Progress, Rules, SessionId, SessionInfo};
use tempfile::TempDir;

use crate::*;

const NOW: i64 = 1_790_000_000_000;
const DAY: i64 = 86_400_000;

struct Folder {
    directory: TempDir,
    store: Store,
    log: Log,
}

impl Folder {
    fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let store = Store::open(directory.path().to_str().unwrap()).unwrap();
        Self { log: Log::new(store.clone(), partition()), directory, store }
    }

    fn file(&self, object: impl ToString) -> PathBuf {
        self.directory.path().join(object.to_string())
    }
}

fn partition() -> Partition {
    Partition::of("7", 8)
}

fn piece() -> Piece {
    let session = SessionInfo {
        id: SessionId(0xabc),
        player: "ada".parse().unwrap(),
        kind: Kind::Player,
        start_ms: NOW,
        backfill: None,
    };
    let point = Point { time_ms: NOW, tick: Tick::saturating(60), x: 1.5, y: -2.0 };
    let end = Some(End { time_ms: NOW, reason: EndReason::Left });
    Piece { session, offset: 0, end, grid: Rules::default().grid(), legs: vec![vec![point]] }
}

fn commit(number: u64, writer: u64) -> (Commit, NewSegment) {
    let link = Link { number, writer, ..Link::default() };
    let mut commit = Commit { link, time_ms: NOW, ..Catalog::empty(partition()).snapshot() };
    let segment =
        NewSegment::add_to(&mut commit, Contents::Paths(&"7".parse().unwrap(), &"a/b".parse().unwrap(), &[piece()]));
    (commit, segment.unwrap())
}

fn mark(accepted_ms: i64, backfill: bool) -> ProducerMark {
    ProducerMark { mark: Mark { sequence: u64::MAX, index: 4 }, accepted_ms, backfill, taken: None }
}

/// What the golden file holds: every field.
fn golden() -> Commit {
    let (mut commit, _) = commit(3, 99);
    commit.removed = self::commit(1, 5).0.added;
    // Its segments are of version 1 too.
    for segment in commit.added.iter_mut().chain(&mut commit.removed).map(std::sync::Arc::make_mut) {
        (segment.bytes, segment.head_bytes, segment.head_checksum) = (74, 57, 2_309_107_960);
    }
    let mut log = InstanceLog::default();
    log.heard(NOW, NOW + 1);
    log.named(&"Server 12".parse().unwrap(), NOW);
    log.worlds.played(&"a81f".parse().unwrap(), NOW);
    commit.instances.insert("7".parse().unwrap(), log);
    commit.marks.insert("host-1".parse().unwrap(), mark(NOW, true));
    commit.gaps.push(Gap { noticed_ms: NOW, epoch: 11, first: 2, last: Some(3), expected: false });
    let open = OpenSession {
        session: piece().session,
        instance: "7".parse().unwrap(),
        surface: "nauvis".parse().unwrap(),
        backfill: Some("recording".parse().unwrap()),
        verbatim: false,
        progress: Some(Progress { boundary: Point { x: 0.1, ..piece().legs[0][0] }, offset: 12 }),
        first_unwritten: Some(StreamPlace { sequence: 8, index: 2 }),
    };
    commit.checkpoint = Checkpoint {
        epoch: 11,
        applied: 9,
        stored_ns: NOW * 1_000_000 + 1,
        resume: 8,
        open: vec![open],
        restored: false,
        ..Checkpoint::default()
    };
    commit
}

#[test]
fn the_golden_commit_of_version_1_opens() {
    let commit = Commit::decode(include_bytes!("../golden/v1.commit")).unwrap();
    assert_eq!(commit, golden());
    let path = commit.added[0].path().to_string();
    assert_eq!(path, format!("minimap_player_positions/7_a=2Fb/p{}-c000000000003-00000000000063-0.track", partition()));
}

#[test]
fn the_golden_entries_of_version_2_open_with_their_links() {
    let commit = Commit::decode(include_bytes!("../golden/v2.commit")).unwrap();
    let atlas = terrain::Atlas::decode(include_bytes!("../golden/v2.atlas")).unwrap();
    let directives = DirectiveEntry::decode(include_bytes!("../golden/v2.order")).unwrap();
    for link in [&commit.link, &atlas.link] {
        assert!(link.previous.is_some() && link.has_passed(Milestone { number: 1, branch: 0 }), "{link:?}");
        assert_eq!(link.branches.last().map(|(_, id)| *id), Some(link.branch));
    }
    assert_eq!((commit.instances.len(), atlas.sheets[0].chunks, directives.directives.len()), (1, 3, 3));
}

#[test]
fn the_golden_directives_on_tokens_list_and_revoke_what_they_did() {
    let entry = DirectiveEntry::decode(include_bytes!("../golden/v2.tokens.order")).unwrap();
    let tokens = spoor_privacy::DirectiveList::from_iter(entry.directives).sum().tokens;
    let listed = tokens.listed().map(|it| (it.name.as_deref(), it.scopes.join(","), tokens.record_revoked_ms(it)));
    let expected = [
        (Some("Morgan"), "moderate", 1_798_701_898_525),
        (Some("root"), "admin", 1_798_701_901_667),
        (Some("ada#discord:1"), "live,history", 1_798_701_896_570),
        (None, "", 1_798_701_898_525),
    ];
    assert_eq!(Vec::from_iter(listed), expected.map(|(name, scopes, ms)| (name, scopes.to_owned(), Some(ms))));
    let share = tokens.listed().find_map(|it| it.share.as_ref()).unwrap();
    assert_eq!((share.x, share.y, share.radius, share.to_ms - share.from_ms), (5, -6, 32, 300_000));
    assert_eq!(["MORGAN", "eve#discord:1", "root"].map(|name| tokens.is_barred(name)), [true, false, false]);
}

#[test]
fn an_entry_with_an_unknown_field_or_dataset_asks_for_an_upgrade_and_is_no_damage() {
    for (pointer, field) in
        [("", "zones"), ("/checkpoint", "zones"), ("/instances/7", "zones"), ("/added/0", "dataset")]
    {
        let mut json = serde_json::json!(golden());
        json.pointer_mut(pointer).unwrap()[field] = "zones".into();
        let read = Commit::decode(&sealed_json::encode(Commit::MAGIC, &json).unwrap());
        assert!(matches!(&read, Err(spoor_model::wire::DecodeError::Newer(why)) if why.contains("zones")), "{read:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_commit_comes_back_exactly_or_not_at_all(x in -8e6..8e6, place: Index, flip in 1..=255_u8) {
        let mut commit = golden();
        commit.checkpoint.open[0].progress.as_mut().unwrap().boundary.x = x;
        let mut object = commit.encode().unwrap();
        prop_assert_eq!(Commit::decode(&object), Ok(commit));
        let place = place.index(object.len());
        prop_assert!(Commit::decode(&object[..place]).is_err());
        object[place] ^= flip;
        prop_assert!(Commit::decode(&object).is_err());
    }
}

#[tokio::test]
async fn a_number_has_one_winner_who_recognises_its_own_commit() {
    let folder = Folder::new();
    assert_eq!(folder.log.append(&commit(1, 1).0).await.unwrap(), Appended::Won);
    assert_eq!(folder.log.append(&commit(1, 2).0).await.unwrap(), Appended::Lost);
    assert_eq!(folder.log.append(&commit(1, 1).0).await.unwrap(), Appended::Won);
}

#[tokio::test]
async fn a_snapshot_stands_for_the_commits_before_it_unless_it_is_damaged() {
    let folder = Folder::new();
    let mut catalog = Catalog::empty(partition());
    for commit in [commit(1, 5).0, commit(2, 6).0, golden(), commit(4, 7).0] {
        assert_eq!(folder.log.append(&commit).await.unwrap(), Appended::Won);
        catalog.apply(&commit);
        if commit.link.number.is_multiple_of(3) {
            folder.log.snapshot(&catalog).await.unwrap();
        }
    }
    assert_eq!(catalog.segments(&Filter::ALL).count(), 3);
    let (snapshot, second) =
        (folder.file(names::snapshot(folder.log.id, 3)), folder.file(names::entry(folder.log.id, 2)));
    let sound = fs::read(&snapshot).unwrap();
    fs::write(&snapshot, b"SPCM").unwrap();
    assert_eq!(folder.log.load().await.unwrap(), catalog);

    fs::remove_file(second).unwrap();
    let error = folder.log.load().await.unwrap_err().to_string();
    assert!(error.contains("000000000002.commit: it is missing"), "{error}");
    fs::write(&snapshot, sound).unwrap();
    assert_eq!(folder.log.load().await.unwrap(), catalog);
}

#[tokio::test]
async fn a_commit_that_a_sleeper_creates_in_a_trimmed_place_fools_nobody() {
    let folder = Folder::new();
    let (mut catalog, mut early) = (Catalog::empty(partition()), None);
    for number in 1..=9_u64 {
        let (commit, _) = commit(number, 1);
        assert_eq!(folder.log.append(&commit).await.unwrap(), Appended::Won);
        catalog.apply(&commit);
        early.get_or_insert_with(|| catalog.clone());
        if number.is_multiple_of(3) {
            folder.log.snapshot(&catalog).await.unwrap();
        }
    }
    let count = |prefix| fs::read_dir(folder.file(prefix)).unwrap().count();
    assert_eq!((count(names::log(folder.log.id).join("commits")), count(names::snapshots(folder.log.id))), (3, 2));

    assert_eq!(folder.log.append(&commit(2, 7).0).await.unwrap(), Appended::Lost);
    assert_eq!(folder.log.advance_to(early.clone().unwrap(), 2).await.unwrap(), None);
    assert_eq!(folder.log.refresh(early.unwrap()).await.unwrap(), catalog);
}

#[tokio::test]
async fn a_hole_or_a_fork_is_never_taken_for_the_end_and_nothing_is_added_beyond_one() {
    let folder = Folder::new();
    let (mut catalog, mut states) = (Catalog::empty(partition()), Vec::new());
    for writer in 1..=4 {
        let commit = catalog.unchanged(catalog.link().next(writer, 1));
        assert_eq!(folder.log.append(&commit).await.unwrap(), Appended::Won);
        catalog.apply(&commit);
        states.push(catalog.clone());
    }
    let file = |number| folder.file(names::entry(folder.log.id, number));
    fs::remove_file(file(3)).unwrap();
    let error = async || folder.log.refresh(states[0].clone()).await.unwrap_err().to_string();
    assert!(error().await.contains("3.commit: it is missing"));
    assert_eq!(folder.log.append(&states[1].unchanged(states[1].link().next(9, 2))).await.unwrap(), Appended::Won);
    assert!(error().await.contains("4.commit: it follows another"));

    fs::remove_file(file(4)).unwrap();
    assert_eq!(folder.log.append(&catalog.unchanged(catalog.link().next(5, 1))).await.unwrap(), Appended::Lost);
    folder.log.snapshot(&catalog).await.unwrap();
    assert_eq!(folder.log.head().await.unwrap(), 3);
}

#[tokio::test]
async fn a_damaged_or_swapped_object_is_named() {
    let folder = Folder::new();
    let (_, new) = commit(1, 1);
    folder.store.write_segment(&new).await.unwrap();
    let index = folder.store.read_index(&new.segment).await.unwrap();
    assert_eq!(folder.store.read_blocks(&new.segment, &index.blocks).await.unwrap(), [piece()]);

    let swapped = spoor_paths::track::encode(&"8".parse().unwrap(), &new.segment.surface, &[piece()]).unwrap();
    for bytes in [&swapped.bytes[..], &new.objects[0][..20], &[]] {
        fs::write(folder.file(new.segment.path()), bytes).unwrap();
        fs::write(folder.file(new.segment.positions_path()), bytes).unwrap();
        for error in
            [folder.store.read_index(&new.segment).await.err(), folder.store.read_positions(&new.segment).await.err()]
        {
            assert!(
                matches!(&error, Some(StoreError::Unreadable { object, .. }) if object.contains(&new.segment.name)),
                "{error:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_store_keeps_its_first_partition_count() {
    let folder = Folder::new();
    assert!(folder.store.begin(&Manifest::new(8)).await.unwrap());
    assert!(!folder.store.begin(&Manifest::new(4)).await.unwrap());
    let manifest = folder.store.manifest().await.unwrap().unwrap();
    folder.store.check_conditional_writes(&manifest).await.unwrap();
    assert!(manifest.check_partitions(4).unwrap_err().to_string().contains("--partitions 8"));
}

#[test]
fn a_mark_lasts_over_a_week_and_that_of_a_backfill_for_good() {
    let mut catalog = Catalog::empty(partition());
    let mut commit = catalog.snapshot();
    let marks = [("week", 23 * DAY, false), ("stale", 0, false), ("file", 0, true), ("now", 30 * DAY, false)];
    commit.marks.extend(marks.map(|(producer, time, backfill)| (producer.parse().unwrap(), mark(time, backfill))));
    catalog.apply(&commit);
    assert_eq!(
        marks.map(|(producer, ..)| catalog.mark(&producer.parse().unwrap()).is_some()),
        [true, false, true, true]
    );
}
