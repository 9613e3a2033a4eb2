//! Every kind of object is damaged or lost in turn, and repaired with and without a backup.

use std::fs;

use object_store::path::Path;
use spoor_model::Window;
use spoor_privacy::{Directive, Erasure, Mode, NameHash};

use spoor_store::*;

use crate::{fixture::*, *};

impl Folder {
    fn repairing<'a>(&'a self, backup: Option<&'a Self>, is_dry_run: bool) -> Repair<'a> {
        let (store, backup) = (&self.store, backup.map(|backup| &backup.store));
        Repair { store, backup, is_dry_run, drops_lost_directives: false, unhides: false, partitions: 1, now_ms: NOW }
    }

    async fn repair(&self, backup: Option<&Self>, is_dry_run: bool) -> Repaired {
        self.repairing(backup, is_dry_run).run().await.unwrap()
    }

    async fn overlay(&self, objects: &[(String, bytes::Bytes)]) {
        for (path, bytes) in objects {
            self.store.replace(&Path::parse(path).unwrap(), bytes.clone()).await.unwrap();
        }
    }

    async fn give(&self, directive: Directive) {
        let mut known = self.store.load_directives().await.unwrap();
        assert_eq!(self.store.add_directives(&mut known, &[directive]).await.unwrap(), Appended::Won);
    }

    async fn amount(&self) -> (u64, u64) {
        let verdict = verify(&self.store).await.unwrap();
        assert_eq!(verdict.faults, []);
        (verdict.sessions, verdict.points)
    }

    async fn objects(&self) -> Vec<(String, bytes::Bytes)> {
        let mut objects = Vec::new();
        for path in self.store.list(&"".into()).await.unwrap() {
            objects.push((path.to_string(), self.store.get(&path).await.unwrap().unwrap()));
        }
        objects
    }
}

fn hide(name: &str) -> Directive {
    Directive::Privacy { player: NameHash::of(name), mode: Mode::Hidden }
}

/// A store with a merge, snapshots and directives, its backup, and then one more session.
async fn story() -> (Folder, Folder) {
    let (store, backup) = (Folder::with(&[piece(1, 0, 3), piece(2, 0, 3)]).await, Folder::empty());
    store.merge().await;
    store.log().snapshot(&store.log().load().await.unwrap()).await.unwrap();
    store.add(&[piece(2, 3, 6)]).await;
    store.add(&[piece(2, 6, 9)]).await;
    store.give(hide("bo")).await;
    store.give(hide("cy")).await;
    store.store.snapshot_directives(&store.store.load_directives().await.unwrap()).await.unwrap();
    store.back_up(&backup).await.unwrap();
    store.log().append(&store.next().await).await.map(drop).unwrap();
    (store, backup)
}

#[tokio::test]
async fn with_a_backup_the_loss_or_damage_of_any_one_object_costs_nothing_and_a_dry_run_changes_nothing() {
    for place in 0..story().await.0.objects().await.len() {
        for is_lost in [true, false] {
            let (store, backup) = story().await;
            store.add(&[piece(3, 0, 3)]).await;
            let mut objects = store.objects().await;
            objects.retain(|(name, _)| !name.contains("-c000000000007-"));
            let name = &objects[place].0;
            if is_lost || objects[place].1.is_empty() {
                fs::remove_file(store.file(name)).unwrap()
            } else {
                store.damage(name)
            }

            let before = store.objects().await;
            let plan = store.repair(Some(&backup), true).await;
            assert!(store.objects().await == before, "{name}");
            let done = store.repair(Some(&backup), false).await;
            assert_eq!((plan.mended.len(), &done.lost, &done.left), (done.mended.len(), &vec![], &vec![]), "{name}");
            assert_eq!(store.amount().await, (3, 18), "{name}");
            assert_eq!(store.store.load_directives().await.unwrap().list.after(0), [hide("bo"), hide("cy")], "{name}");
            assert_eq!(store.repair(Some(&backup), false).await.mended, [], "{name}");
        }
    }
}

#[tokio::test]
async fn without_a_backup_the_whole_log_is_found_again_by_its_segments() {
    let (store, _) = story().await;
    fs::remove_dir_all(store.file(names::logs())).unwrap();
    assert_eq!(store.repair(None, false).await.lost, []);
    assert_eq!(store.amount().await, (2, 14));
    assert_eq!(store.log().load().await.unwrap().checkpoint().covered.len(), 4);
}

#[tokio::test]
async fn a_segment_that_is_set_aside_keeps_the_backup_from_deleting_it_and_comes_back_from_there() {
    let (store, backup) = story().await;
    let middle = store.segments().await[1].path();
    store.damage(&middle);
    let lost = store.repair(None, false).await.lost;
    assert!(lost.len() == 1 && lost[0].problem.contains("nauvis of instance 7"), "{lost:?}");
    assert_eq!(store.amount().await, (2, 11));
    assert!(store.file(&middle).exists());

    assert!(store.back_up(&backup).await.unwrap_err().to_string().contains("spoor repair --from"));
    store.repair(Some(&backup), false).await;
    assert_eq!(store.amount().await, (2, 14));
    store.back_up(&backup).await.unwrap();
}

#[tokio::test]
async fn what_comes_back_from_a_backup_lacks_what_has_been_erased_since() {
    let (store, backup) = story().await;
    let player = Some(NameHash::of("ada"));
    let window = Window { from_ms: NOW + 3500, to_ms: i64::MAX };
    let erasure = Erasure { number: 3, ordered_ms: NOW + 60_000, player, instance: None, surface: None, window };
    store.give(Directive::Erase(erasure)).await;
    fs::remove_dir_all(store.file(names::logs())).unwrap();
    fs::remove_dir_all(store.file(names::segments())).unwrap();
    store.repair(Some(&backup), false).await;
    assert_eq!(store.segments().await.iter().map(|segment| segment.window.to_ms).max(), Some(NOW + 3499));
    assert_eq!(store.amount().await.0, 2);
}

#[tokio::test]
async fn directives_that_only_the_backup_has_come_back_and_the_loss_of_them_all_is_a_fault() {
    let (store, backup) = story().await;
    for object in [names::entry(LogId::Directives, 2), names::snapshot(LogId::Directives, 2)] {
        fs::remove_file(store.file(object)).unwrap();
    }
    assert_eq!(store.repair(Some(&backup), false).await.mended.len(), 1);
    assert_eq!(store.store.load_directives().await.unwrap().list.count(), 2);

    fs::remove_dir_all(store.file(names::directives())).unwrap();
    assert!(store.faults().await[0].contains("orders/") && store.repair(None, false).await.left.len() == 1);
    store.repair(Some(&backup), false).await;
    assert_eq!(store.store.load_directives().await.unwrap().list.after(0), [hide("bo"), hide("cy")]);
}

#[tokio::test]
async fn a_directive_of_which_no_copy_is_left_is_never_guessed() {
    let store = Folder::with(&[]).await;
    for name in ["bo", "cy", "dee"] {
        store.give(hide(name)).await;
    }
    for number in [2, 3] {
        let (object, before) = (names::entry(LogId::Directives, number), store.objects().await);
        store.damage(&object);
        let left = store.repair(None, false).await.left;
        assert!(left.len() == 1 && left[0].problem.contains("no copy here has 1 "), "{left:?}");
        store.damage(&object);
        assert!(store.objects().await == before);
    }

    store.damage(names::entry(LogId::Directives, 2));
    let repair = Repair {
        store: &store.store,
        backup: None,
        is_dry_run: false,
        drops_lost_directives: true,
        unhides: false,
        partitions: 1,
        now_ms: NOW,
    };
    assert_eq!(repair.run().await.unwrap().lost.len(), 1);
    let directives = store.store.load_directives().await.unwrap().list.sum();
    assert_eq!(["bo", "cy", "dee"].map(|name| directives.modes.contains_key(&NameHash::of(name))), [true, false, true]);
}

/// A commit by which session 1 is open, and none of it is written.
async fn commit_open_session(store: &Folder) {
    let mut commit = store.next().await;
    commit.checkpoint.open.push(OpenSession {
        session: piece(1, 0, 0).session,
        instance: "7".parse().unwrap(),
        surface: "nauvis".parse().unwrap(),
        backfill: None,
        verbatim: false,
        progress: None,
        first_unwritten: Some(StreamPlace { sequence: 1, index: 0 }),
    });
    assert_eq!(store.log().append(&commit).await.unwrap(), Appended::Won);
}

/// What a writer leaves that has got as far as the segment for its next commit.
async fn leave_orphan(store: &Folder, piece: spoor_paths::Piece) {
    let new = add_to(&mut store.next().await, &[piece]);
    store.store.write_segment(&new).await.unwrap();
}

#[tokio::test]
async fn a_piece_that_another_writer_cut_elsewhere_displaces_none_that_is_listed() {
    let store = Folder::with(&[piece(1, 0, 5)]).await;
    leave_orphan(&store, piece(1, 3, 9)).await;
    let listed = store.segments().await;
    store.repair(None, false).await;
    assert_eq!(store.segments().await, listed);
}

#[tokio::test]
async fn a_session_stays_open_only_for_samples_that_come_before_what_was_found() {
    for (first, open) in [(0, 0), (3, 1)] {
        let store = Folder::with(&[]).await;
        commit_open_session(&store).await;
        leave_orphan(&store, piece(1, first, 9)).await;
        store.repair(None, false).await;
        assert_eq!(store.log().load().await.unwrap().checkpoint().open.len(), open);
    }
}

#[tokio::test]
async fn what_the_loser_of_a_race_wrote_of_a_session_that_is_still_open_is_left_to_the_stream() {
    let store = Folder::with(&[piece(2, 0, 3)]).await;
    leave_orphan(&store, piece(1, 0, 9)).await;
    commit_open_session(&store).await;
    store.damage(names::entry(store.log().id, 1));
    store.repair(None, false).await;
    assert_eq!(store.amount().await, (1, 4));
}

#[tokio::test]
async fn a_loss_that_one_backup_could_not_mend_keeps_another_from_deleting_it() {
    let (store, older, newer) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty(), Folder::empty());
    store.back_up(&older).await.unwrap();
    store.add(&[piece(2, 0, 3)]).await;
    back_up(&store.store, &newer.store, OnDamage::Refuse, NOW + 1).await.unwrap();
    store.damage(store.segments().await[1].path());
    assert_eq!(store.repair(Some(&older), false).await.lost.len(), 1);
    assert!(store.back_up(&newer).await.unwrap_err().to_string().contains("spoor repair --from"));
    store.repair(Some(&newer), false).await;
    assert_eq!(store.amount().await.0, 2);
}

#[tokio::test]
async fn what_a_restore_has_hidden_is_listed_again_only_on_request() {
    let (store, backup) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty());
    store.back_up(&backup).await.unwrap();
    store.add(&[piece(2, 0, 3)]).await;
    store.restore(&backup).await.unwrap();
    for (unhides, sessions) in [(false, 1), (true, 2), (true, 2)] {
        Repair { unhides, ..store.repairing(None, false) }.run().await.unwrap();
        assert_eq!(store.amount().await.0, sessions);
    }
}

#[tokio::test]
async fn a_backup_that_was_copied_over_its_store_is_not_taken_for_a_backup_and_is_mended() {
    let (store, backup) = story().await;
    store.add(&[piece(3, 0, 3)]).await;
    store.overlay(&backup.objects().await).await;
    assert!(Folder::empty().restore(&store).await.unwrap_err().to_string().contains("spoor repair"));
    assert!(store.faults().await[0].contains("backup.json"));
    store.repair(None, false).await;
    assert_eq!((store.amount().await, store.store.is_backup().await.unwrap()), ((3, 18), false));
}

#[tokio::test]
async fn erased_data_that_an_old_copy_has_brought_back_is_a_fault_and_is_deleted() {
    let store = Folder::with(&[piece(1, 0, 3)]).await;
    let (old, segments) = (store.objects().await, store.segments().await);
    erase_ada(&store).await;
    assert_eq!(store.faults().await, [""; 0]);

    store.overlay(&old).await;
    assert!(store.faults().await[0].contains("what has been erased"));
    store.repair(None, false).await;
    assert!(store.faults().await.is_empty() && !store.file(segments[0].path()).exists());
}

#[tokio::test]
async fn a_restore_that_stops_halfway_closes_the_store_until_it_is_run_again() {
    let (store, backup) = story().await;
    // A folder where its snapshot has to be makes it fail after it has begun.
    let target = Folder::empty();
    let restore = Restore::plan(&backup.store, &target.store).await.unwrap();
    let snapshots = target.file(names::snapshot(store.log().id, 2000));
    fs::create_dir_all(&snapshots).unwrap();
    assert!(restore.run(OnDamage::Refuse, NOW).await.is_err());
    fs::remove_dir(snapshots).unwrap();
    let refusals = [target.repairing(None, false).run().await.err(), target.back_up(&Folder::empty()).await.err()];
    assert!(refusals.into_iter().all(|refusal| refusal.unwrap().to_string().contains("run spoor restore again")));
    target.restore(&backup).await.unwrap();
    assert_eq!(target.amount().await, store.amount().await);
}

#[tokio::test]
async fn of_a_session_that_two_lost_writers_cut_differently_all_is_kept_and_nothing_twice() {
    let store = Folder::with(&[piece(1, 0, 9)]).await;
    leave_orphan(&store, piece(1, 0, 3)).await;
    fs::remove_dir_all(store.file(names::logs())).unwrap();
    store.repair(None, false).await;
    let mut windows =
        Vec::from_iter(store.segments().await.iter().map(|it| (it.window.from_ms - NOW, it.window.to_ms - NOW)));
    windows.sort_unstable();
    assert_eq!((windows, store.faults().await), (vec![(0, 3000), (3001, 9000)], vec![]));
}

/// Has a store carry out an erasure of ada, who is all that its listed segments hold.
async fn erase_ada(store: &Folder) {
    let (mut commit, segments) = (store.next().await, store.segments().await);
    let (player, ordered_ms) = (Some(NameHash::of("ada")), NOW + 9000);
    let erasure = Erasure { number: 1, ordered_ms, player, instance: None, surface: None, window: Window::ALL };
    store.give(Directive::Erase(erasure.clone())).await;
    commit.removed.clone_from(&segments);
    assert_eq!(store.log().append(&commit).await.unwrap(), Appended::Won);
    let scrub = async || store.log().scrub(&store.log().load().await.unwrap(), &erasure, commit.link.number).await;
    let mut deletion = store.next().await;
    deletion.deleted = store.log().delete_garbage(commit.link.number, &segments, &[]).await.unwrap();
    assert!(!scrub().await.unwrap());
    assert_eq!(store.log().append(&deletion).await.unwrap(), Appended::Won);
    assert!(scrub().await.unwrap());
    let mut done = store.next().await;
    done.erasures.insert(1, Erasing { erasure, stage: Stage::Done });
    assert_eq!(store.log().append(&done).await.unwrap(), Appended::Won);
}

#[tokio::test]
async fn an_older_copy_that_is_repaired_from_a_newer_backup_loses_what_that_has_erased() {
    let (store, older, backup) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty(), Folder::empty());
    older.overlay(&store.objects().await).await;
    erase_ada(&store).await;
    store.back_up(&backup).await.unwrap();
    older.repair(Some(&backup), false).await;
    assert_eq!((older.amount().await, older.store.list(&names::segments()).await.unwrap()), ((0, 0), vec![]));
}

#[tokio::test]
async fn an_erasure_keeps_the_others_in_a_segment_that_a_restore_has_hidden() {
    let (store, backup, mut others) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty(), piece(3, 0, 5));
    store.back_up(&backup).await.unwrap();
    others.session.player = "bo".parse().unwrap();
    store.add(&[piece(2, 0, 3), others]).await;
    store.restore(&backup).await.unwrap();
    erase_ada(&store).await;
    assert_eq!(
        (store.log().sweep(&store.log().load().await.unwrap()).await.unwrap(), store.amount().await),
        (0, (0, 0))
    );
    Repair { unhides: true, ..store.repairing(None, false) }.run().await.unwrap();
    assert_eq!(store.amount().await, (1, 6));
}

#[tokio::test]
async fn what_was_ordered_in_a_restored_copy_does_not_reach_the_store_through_their_backup() {
    let ((store, backup), drill) = (story().await, Folder::empty());
    drill.restore(&backup).await.unwrap();
    drill.give(Directive::Privacy { player: NameHash::of("bo"), mode: Mode::Visible }).await;
    drill.back_up(&backup).await.unwrap();
    assert!(store.repairing(Some(&backup), false).run().await.unwrap_err().to_string().contains("another copy"));
    assert_eq!(store.store.load_directives().await.unwrap().list.after(0), [hide("bo"), hide("cy")]);
}

#[tokio::test]
async fn without_its_manifest_a_store_is_repaired_from_a_restored_copys_backup_only_if_it_is_that_copy() {
    for is_log_damaged in [false, true] {
        let ((store, backup), drill) = (story().await, Folder::empty());
        drill.restore(&backup).await.unwrap();
        drill.add(&[piece(3, 0, 3)]).await;
        drill.give(Directive::Privacy { player: NameHash::of("bo"), mode: Mode::Visible }).await;
        drill.back_up(&backup).await.unwrap();
        for folder in [&store, &drill] {
            fs::remove_file(folder.file(names::manifest())).unwrap();
            if is_log_damaged {
                folder.damage(names::entry(folder.log().id, folder.log().head().await.unwrap()));
            }
        }

        let before = store.objects().await;
        let refusal = store.repairing(Some(&backup), false).run().await.unwrap_err().to_string();
        assert!(refusal.contains(if is_log_damaged { "another copy" } else { "has not grown" }), "{refusal}");
        assert!(store.objects().await == before);
        drill.repair(Some(&backup), false).await;
        assert_eq!(drill.amount().await, (3, 18));
    }
}

#[tokio::test]
async fn a_segment_that_is_damaged_with_its_page_stays_in_the_backup_and_is_told_as_lost_or_taken_from_there() {
    let (store, backup) = (Folder::with(&[1, 2, 3].map(|session| piece(session, 0, 3))).await, Folder::empty());
    store.back_up(&backup).await.unwrap();
    store.damage(store.segments().await[1].path());
    store.damage(store.page().await);

    let refusal = back_up(&store.store, &backup.store, OnDamage::LeaveOut, NOW).await.unwrap_err();
    assert!(refusal.to_string().contains("Nothing was deleted"), "{refusal}");
    back_up(&store.store, &Folder::empty().store, OnDamage::LeaveOut, NOW).await.unwrap();
    let lost = store.repair(None, true).await.lost;
    assert!(lost.len() == 1 && lost[0].problem.contains("3 segments, of which 2"), "{lost:?}");
    store.repair(Some(&backup), false).await;
    assert_eq!(store.amount().await, (3, 12));
    store.back_up(&backup).await.unwrap();
    assert_eq!(backup.amount().await, (3, 12));
}

#[tokio::test]
async fn the_segments_of_a_page_that_is_damaged_in_the_backup_are_restored_and_found() {
    let (store, backup) = (Folder::with(&[1, 2].map(|session| piece(session, 0, 3))).await, Folder::empty());
    let (page, fresh) = (store.page().await, Folder::empty());
    store.back_up(&backup).await.unwrap();
    backup.damage(page);
    let restore = Restore::plan(&backup.store, &fresh.store).await.unwrap();
    let damaged = restore.run(OnDamage::LeaveOut, NOW).await.unwrap().segments.damaged;
    assert!(damaged.len() == 1 && damaged[0].problem.contains("spoor repair"), "{damaged:?}");
    assert_eq!(fresh.log().sweep(&fresh.log().load().await.unwrap()).await.unwrap(), 0);
    assert_eq!(fresh.repair(None, false).await.lost, []);
    assert_eq!(fresh.amount().await, (2, 8));
}

#[tokio::test]
async fn the_segments_that_a_repair_has_written_anew_become_garbage() {
    for is_paged in [true, false] {
        let store = Folder::with(&[1, 2].map(|session| piece(session, 0, 3))).await;
        if is_paged {
            store.damage(store.page().await);
        } else {
            fs::remove_dir_all(store.file(names::logs())).unwrap();
        }
        store.repair(None, false).await;
        let verdict = verify(&store.store).await.unwrap();
        assert_eq!((verdict.sessions, verdict.orphans), (2, vec![]));
        assert_eq!(store.log().load().await.unwrap().garbage().len(), 2);
    }
}

#[tokio::test]
async fn a_page_is_found_again_without_what_was_hidden_and_with_what_was_unhidden() {
    for (unhides, sessions) in [(false, 2), (true, 3)] {
        let (store, backup) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty());
        store.back_up(&backup).await.unwrap();
        store.add(&[piece(2, 0, 3)]).await;
        store.restore(&backup).await.unwrap();
        Repair { unhides, ..store.repairing(None, false) }.run().await.unwrap();
        store.add(&[piece(3, 0, 3)]).await;
        for _ in 0..2 {
            store.damage(store.page().await);
            assert_eq!((store.repair(None, false).await.lost, store.amount().await.0), (vec![], sessions));
        }
    }
}
