//! Verifying, backing up and restoring.

use std::fs;

use spoor_store::*;

use crate::{fixture::*, label::Label, *};

#[tokio::test]
async fn pieces_that_overlap_or_lack_a_middle_are_faults_and_a_cut_beginning_is_not() {
    let cut = verify(&Folder::with(&[piece(1, 5, 9), piece(1, 9, 12)]).await.store).await.unwrap();
    assert_eq!((cut.sessions, cut.points, cut.faults), (1, 8, vec![]));
    for (second, problem) in [(piece(1, 8, 12), "overlaps"), (piece(1, 10, 12), "lacks")] {
        let faults = Folder::with(&[piece(1, 0, 9), second]).await.faults().await;
        assert!(faults.len() == 1 && faults[0].contains(problem), "{faults:?}");
    }

    // The first piece has outlasted the second, in a segment that retention has yet to cut into.
    let folder = Folder::with(&[]).await;
    folder.add(&[piece(1, 0, 3), piece(2, 0, 20)]).await;
    folder.add(&[piece(1, 6, 12)]).await;
    assert_eq!(folder.faults().await, [""; 0]);
}

#[tokio::test]
async fn a_hole_in_the_log_and_a_lost_end_are_faults() {
    for (lost, named) in [(&[2, 3][..], 2), (&[3, 4], 3)] {
        let folder = Folder::with(&[1, 2, 3, 4].map(|session| piece(session, 0, 3))).await;
        lost.iter().for_each(|number| {
            fs::remove_file(folder.file(names::entry(LogId::Commits(partition()), *number))).unwrap()
        });
        let faults = folder.faults().await;
        let expected = format!("{}: it is missing", names::entry(LogId::Commits(partition()), named));
        assert!(faults.len() == 1 && faults[0].starts_with(&expected), "{faults:?}");
    }
}

#[tokio::test]
async fn a_repeated_backup_copies_what_is_new_or_damaged_and_drops_what_was_merged() {
    let (source, backup) = (Folder::with(&[piece(1, 0, 3), piece(2, 0, 3)]).await, Folder::empty());
    source.back_up(&backup).await.unwrap();
    backup.damage(source.segments().await[0].path());
    source.add(&[piece(3, 0, 3)]).await;
    let second = source.back_up(&backup).await.unwrap();
    assert_eq!((second.segments.copied.count, second.segments.kept.count), (2, 1));

    source.merge().await;
    assert_eq!(source.back_up(&backup).await.unwrap().pruned, 6);
    let verdict = verify(&backup.store).await.unwrap();
    assert_eq!((verdict.commits, verdict.sessions, verdict.orphans, verdict.faults), (1, 3, vec![], vec![]));
}

#[tokio::test]
async fn a_backup_that_fails_is_not_complete_and_leaves_the_one_before_it() {
    let (source, backup, fresh) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty(), Folder::empty());
    source.back_up(&backup).await.unwrap();
    source.add(&[piece(2, 0, 3)]).await;
    source.damage(source.segments().await[1].positions_path());
    for target in [&backup, &fresh] {
        assert!(source.back_up(target).await.unwrap_err().to_string().contains(".positions: its checksum"));
    }
    assert!(fresh.faults().await[0].contains("not complete"));
    assert!(Folder::empty().restore(&fresh).await.unwrap_err().to_string().contains("interrupted"));
    assert_eq!(Folder::empty().restore(&backup).await.unwrap().segments.copied.count, 1);

    let rest = back_up(&source.store, &fresh.store, OnDamage::LeaveOut, NOW).await.unwrap().segments;
    assert_eq!((rest.kept.count, rest.damaged.len(), fresh.faults().await), (1, 1, vec![]));
}

#[tokio::test]
async fn a_store_that_has_lost_its_log_does_not_empty_its_backup() {
    let (source, backup) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty());
    source.back_up(&backup).await.unwrap();
    fs::remove_dir_all(source.file(names::logs())).unwrap();
    assert!(source.back_up(&backup).await.unwrap_err().to_string().contains("the store does not"));
    assert_eq!(Label::read(&backup.store).await.unwrap().unwrap().complete.unwrap().snapshots, [1]);
}

#[tokio::test]
async fn a_store_that_was_taken_back_and_went_on_does_not_empty_its_newer_backup() {
    for is_restored in [true, false] {
        let (store, older, newer) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty(), Folder::empty());
        store.back_up(&older).await.unwrap();
        store.add(&[piece(2, 0, 3)]).await;
        store.back_up(&newer).await.unwrap();
        if is_restored {
            store.restore(&older).await.unwrap();
        } else {
            fs::remove_file(store.file(names::entry(store.log().id, 2))).unwrap();
        }
        store.add(&[piece(3, 0, 3)]).await;
        store.add(&[piece(4, 0, 3)]).await;
        assert!(store.back_up(&newer).await.unwrap_err().to_string().contains("To keep both"));
        let verdict = verify(&newer.store).await.unwrap();
        assert_eq!((verdict.sessions, verdict.unfinished_backup_ms, verdict.faults), (2, None, vec![]));
        store.back_up(&older).await.unwrap();
    }
}

#[tokio::test]
async fn a_damaged_snapshot_does_not_pass_for_an_empty_backup() {
    let (source, backup) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty());
    source.back_up(&backup).await.unwrap();
    backup.damage(names::snapshot(LogId::Commits(partition()), 1));
    assert_eq!(backup.faults().await.len(), 1);
    assert!(source.restore(&backup).await.is_err() && backup.back_up(&Folder::empty()).await.is_err());
}

#[tokio::test]
async fn a_merge_is_not_newer_history_but_a_longer_session_is_even_without_a_log() {
    let (store, backup) = (Folder::with(&[piece(1, 0, 3), piece(2, 0, 3)]).await, Folder::empty());
    store.back_up(&backup).await.unwrap();
    let newer = async || Restore::plan(&backup.store, &store.store).await.unwrap().newer;
    store.merge().await;
    assert_eq!(newer().await, Newer::default());
    store.add(&[piece(2, 3, 5)]).await;
    let expected = newer().await;
    assert_eq!((expected.sessions, expected.objects.len()), (1, 1));
    store.damage(names::entry(LogId::Commits(partition()), 1));
    assert_eq!(newer().await, expected);
}

#[tokio::test]
async fn a_restore_repairs_outranks_old_writers_and_readers_and_leaves_nothing_to_sweep() {
    let (store, backup) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty());
    store.back_up(&backup).await.unwrap();
    store.add(&[piece(2, 0, 3)]).await;
    let (read_before, late_commit) = (store.log().load().await.unwrap(), store.next().await);
    store.damage(store.segments().await[0].path());
    store.damage(names::manifest());

    let restored = store.restore(&backup).await.unwrap();
    assert_eq!((restored.segments.copied.count, restored.unlisted), (1, 2));
    assert_eq!(store.log().append(&late_commit).await.unwrap(), Appended::Lost);
    let catalog = store.log().refresh(read_before).await.unwrap();
    assert_eq!(catalog.snapshot().added, backup.segments().await);
    assert!(catalog.checkpoint().restored);
    assert_eq!((store.log().sweep(&catalog).await.unwrap(), store.faults().await), (0, vec![]));
    store.back_up(&backup).await.unwrap();
}

#[tokio::test]
async fn a_restore_gives_way_to_a_compactor_that_commits_meanwhile() {
    let (store, backup) = (Folder::with(&[piece(1, 0, 3)]).await, Folder::empty());
    store.back_up(&backup).await.unwrap();
    let restore = Restore::plan(&backup.store, &store.store).await.unwrap();
    store.add(&[piece(2, 0, 3)]).await;
    assert!(restore.run(OnDamage::Refuse, NOW).await.unwrap_err().to_string().contains("stop them"));
    assert_eq!(store.segments().await.len(), 2);
}
