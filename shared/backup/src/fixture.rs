//! Real folders whose commits are made by hand, for the tests of verify, backup, restore and repair.

use std::{fs, path::PathBuf};

use spoor_model::{Kind, Partition, Point, Tick};
use spoor_paths::{Piece, Rules, SessionId, SessionInfo};
use tempfile::TempDir;

use spoor_store::*;

use crate::*;

pub const NOW: i64 = 1_790_000_000_000;

pub struct Folder {
    pub directory: TempDir,
    pub store: Store,
}

pub fn partition() -> Partition {
    Partition::of("7", 1)
}

/// The points `first..=last` of a session that has one a second.
pub fn piece(session: u64, first: u64, last: u64) -> Piece {
    let session = SessionInfo {
        id: SessionId(session),
        player: "ada".parse().unwrap(),
        kind: Kind::Player,
        start_ms: NOW,
        backfill: None,
    };
    let point =
        |n: u64| Point { time_ms: NOW + n as i64 * 1000, tick: Tick::saturating((n * 60) as _), x: n as f64, y: 0.0 };
    Piece {
        session,
        offset: first,
        end: None,
        grid: Rules::default().grid(),
        legs: vec![(first..=last).map(point).collect()],
    }
}

pub fn add_to(commit: &mut Commit, pieces: &[Piece]) -> NewSegment {
    NewSegment::add_to(commit, Contents::Paths(&"7".parse().unwrap(), &"nauvis".parse().unwrap(), pieces)).unwrap()
}

impl Folder {
    pub fn empty() -> Self {
        let directory = TempDir::new().unwrap();
        Self { store: Store::open(directory.path().to_str().unwrap()).unwrap(), directory }
    }

    /// A store with a commit for each piece.
    pub async fn with(pieces: &[Piece]) -> Self {
        let folder = Self::empty();
        folder.store.begin(&Manifest::new(1)).await.unwrap();
        for piece in pieces {
            folder.add(std::slice::from_ref(piece)).await;
        }
        folder
    }

    pub fn log(&self) -> Log {
        Log::new(self.store.clone(), partition())
    }

    pub fn file(&self, object: impl ToString) -> PathBuf {
        self.directory.path().join(object.to_string())
    }

    pub async fn segments(&self) -> Vec<std::sync::Arc<Segment>> {
        self.log().load().await.unwrap().snapshot().added
    }

    pub async fn next(&self) -> Commit {
        let link = self.log().load().await.unwrap().link().next(random_id(), random_id());
        Commit { link, time_ms: NOW, ..Catalog::empty(partition()).snapshot() }
    }

    pub async fn commit(&self, commit: &Commit, new: &NewSegment) {
        self.store.write_segment(new).await.unwrap();
        assert_eq!(self.log().append(commit).await.unwrap(), Appended::Won);
    }

    pub async fn add(&self, pieces: &[Piece]) {
        let mut commit = self.next().await;
        let new = add_to(&mut commit, pieces);
        self.commit(&commit, &new).await;
    }

    pub async fn merge(&self) {
        let (mut commit, sources) = (self.next().await, self.segments().await);
        let fetched = Rewrite { sources, keep_from_s: 0, erasure: None, fold: None }.fetch(&self.store).await.unwrap();
        let new = fetched.add_to(&mut commit).unwrap().remove(0);
        self.commit(&commit, &new).await;
    }

    /// Moves the loose segments into a page, and gives its object.
    pub async fn page(&self) -> object_store::path::Path {
        let (mut commit, segments) = (self.next().await, self.segments().await);
        let page = Page::add_to(&mut commit, &segments).unwrap().unwrap();
        commit.paging.paged.extend(segments.iter().map(|segment| segment.name.clone()));
        self.store.replace(&page.path, page.bytes).await.unwrap();
        assert_eq!(self.log().append(&commit).await.unwrap(), Appended::Won);
        page.path
    }

    pub fn damage(&self, object: impl ToString) {
        let file = self.file(object);
        let mut bytes = fs::read(&file).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(file, bytes).unwrap();
    }

    pub async fn faults(&self) -> Vec<String> {
        verify(&self.store).await.unwrap().faults.iter().map(Fault::to_string).collect()
    }

    pub async fn back_up(&self, target: &Self) -> Result<BackedUp, StoreError> {
        back_up(&self.store, &target.store, OnDamage::Refuse, NOW).await
    }

    pub async fn restore(&self, backup: &Self) -> Result<Restored, StoreError> {
        Restore::plan(&backup.store, &self.store).await?.run(OnDamage::Refuse, NOW).await
    }
}
