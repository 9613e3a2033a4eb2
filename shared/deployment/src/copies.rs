//! Keeps the admins' directives the same in the store, in NATS and in this service.
//!
//! Directives are only ever added, so of two copies the longer is right, and the shorter is given what it lacks. A restore
//! therefore takes back no order that is known anywhere. Copies that differ are an error, and nobody is shown.

use std::{sync::Arc, time::Duration};

use spoor_bus::{Board, BusError, DirectivesHead, Key, Revised};
use spoor_privacy::{Directive, DirectiveList, Directives};
use spoor_store::{Appended, DirectiveLog, Log, State, Store, Witnessed};
use tokio::time::{Instant, timeout};

use crate::{Code, Error, carry};

/// Reading the store must not wait for a NATS that is away.
const NATS_PATIENCE: Duration = Duration::from_secs(1);

/// A snapshot holds every directive, so a burst of them shares one.
const SNAPSHOT_PAUSE: Duration = Duration::from_secs(1);

/// The log's next entry can come and be trimmed between any two looks for it, so the log is listed this often. S3 bills a
/// list as it does 12 looks.
const LIST_AFTER: Duration = Duration::from_secs(5);

/// How a store stands to the copy in NATS, if that is another store's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// NATS records this store, so the other's directives have no place there.
    Own,
    /// NATS does not record it, so the copy is left alone.
    Guest,
    /// An operator has chosen it in the other's place.
    Replacing {
        /// It has just been begun, and so can take the other's list as it is.
        is_begun: bool,
    },
}

pub struct Copies {
    pub board: Arc<dyn Board>,
    pub deployment: String,
    pub code: Code,
    pub standing: Standing,
    pub stored: DirectiveLog,
    /// When its log was last listed.
    pub listed: Instant,
    /// The longest list that this service has seen, which outlives a store that is taken back.
    pub known: DirectiveList,
    /// When this service last made a snapshot, and whether it has added to the log since.
    pub snapshot: (Option<Instant>, bool),
}

impl Copies {
    /// Gives each copy what it lacks. The inner error says that NATS may still lack some.
    pub async fn reconcile(&mut self, store: &Store) -> Result<Result<(), BusError>, Error> {
        // NATS first, so that the store, which is written first, can only be later.
        let posted = self.posted().await;
        let head = posted.as_ref().ok().and_then(|posted| posted.value.as_ref());
        let own_head = head.filter(|head| head.deployment == self.deployment);
        let is_ahead = own_head.is_some_and(|head| !head.is_within(&self.known));
        if is_ahead || posted.is_err() || self.has_new(store).await? {
            self.stored = store.refresh_directives(self.stored.clone()).await?;
        }
        self.learn_stored(store)?;
        if let Some(head) = own_head.filter(|head| !head.is_within(&self.known)) {
            self.learn(store, &self.board.directives(head, &self.known).await?)?;
        }
        self.fill_store(store).await?;
        self.snapshot_if_due(store).await;

        let is_shared = own_head.is_some_and(|head| head.count == self.known.count());
        Ok(match &posted {
            _ if is_shared => Ok(()),
            Ok(_) if head.is_some() && own_head.is_none() && self.standing == Standing::Guest => {
                Err(BusError::Unavailable("it holds the privacy directives of another store".into()))
            }
            Ok(posted) => self.post(posted).await,
            Err(error) => Err(error.clone()),
        })
    }

    /// Whether nothing is left to do, as far as NATS can tell. It makes no request to the store.
    pub async fn are_in_step(&self) -> bool {
        let count = self.known.count();
        let is_same = |head: DirectivesHead| {
            head.deployment == self.deployment && head.count == count && head.is_within(&self.known)
        };
        let is_stored = self.stored.list.count() == count && !self.snapshot.1;
        is_stored && self.posted().await.is_ok_and(|posted| posted.value.is_some_and(is_same))
    }

    async fn has_new(&mut self, store: &Store) -> Result<bool, Error> {
        if self.listed.elapsed() < LIST_AFTER {
            return Ok(store.has_new_directives(&self.stored).await?);
        }
        let began = Instant::now();
        let has_new = Log::directives(store.clone()).head().await? > self.stored.number();
        // Reading the new ones may yet fail.
        if !has_new {
            self.listed = began;
        }
        Ok(has_new)
    }

    async fn posted(&self) -> Result<Revised<DirectivesHead>, BusError> {
        let away = |_| Err(BusError::Unavailable("it does not answer".into()));
        timeout(NATS_PATIENCE, self.board.read(Key::Directives)).await.unwrap_or_else(away)
    }

    async fn fill_store(&mut self, store: &Store) -> Result<(), Error> {
        while self.stored.list.count() < self.known.count() {
            let missing = self.known.after(self.stored.list.count()).to_vec();
            tracing::warn!(directives = missing.len(), "giving the store the privacy directives that it has lost");
            let _ = self.add(store, &missing).await?;
        }
        Ok(())
    }

    /// Every service posts what it knows, so losing the race to one that knew as much is no failure.
    async fn post(&self, posted: &Revised<DirectivesHead>) -> Result<(), BusError> {
        let mut outcome = self.board.post_directives(posted, &self.deployment, &self.known).await;
        for _ in 0..3 {
            if outcome.is_ok() {
                break;
            }
            let again = self.board.read::<DirectivesHead>(Key::Directives).await?;
            outcome = match &again.value {
                Some(head) if head.deployment != self.deployment => break,
                Some(head) if head.count >= self.known.count() => return Ok(()),
                _ => self.board.post_directives(&again, &self.deployment, &self.known).await,
            };
        }
        outcome
    }

    fn learn(&mut self, store: &Store, list: &DirectiveList) -> Result<(), Error> {
        self.known.catch_up(list).map_err(|number| self.disagreement(store, number))
    }

    fn learn_stored(&mut self, store: &Store) -> Result<(), Error> {
        self.known.catch_up(&self.stored.list).map_err(|number| self.disagreement(store, number))
    }

    fn disagreement(&self, store: &Store, number: u64) -> Error {
        Error::Directives { store: store.to_string(), number, code: self.code }
    }

    /// After a loss, `stored` has been read again.
    pub async fn add(&mut self, store: &Store, directives: &[Directive]) -> Result<Appended, Error> {
        let appended = store.add_directives(&mut self.stored, directives).await?;
        if appended == Appended::Lost {
            self.stored = store.load_directives().await?;
        }
        self.learn_stored(store)?;
        self.snapshot.1 |= appended == Appended::Won;
        self.snapshot_if_due(store).await;
        Ok(appended)
    }

    async fn snapshot_if_due(&mut self, store: &Store) {
        let (made, is_wanted) = self.snapshot;
        if is_wanted && made.is_none_or(|made| made.elapsed() >= SNAPSHOT_PAUSE) {
            let (saved, number) = (store.snapshot_directives(&self.stored).await, self.stored.number());
            self.snapshot = (Some(Instant::now()), saved.is_err());
            saved.unwrap_or_else(|error| tracing::warn!(%error, number, "cannot save the directives yet"));
        }
    }

    /// Gives the store back the newest directives, if it has lost some that its history or the `summed` ones show.
    pub async fn complete(
        &mut self,
        store: &Store,
        head: Option<DirectivesHead>,
        summed: Option<&Directives>,
        witnessed: &Witnessed,
    ) -> Result<(), Error> {
        let mut list = self.stored.list.clone();
        if let Some(head) = head {
            let theirs = self.board.directives(&head, &list).await?;
            // Lists that differ are refused or merged afterwards.
            if witnessed.agrees_with(&theirs) {
                let _ = list.catch_up(&theirs);
            }
        } else if let Some(sum) = summed.filter(|_| !matches!(self.standing, Standing::Replacing { .. })) {
            list.extend(carry::rest_of(&list.sum(), sum));
            if list.count() < sum.count {
                return Err(self.disagreement(store, list.count() + 1));
            }
        }
        for number in list.count() + 1..=witnessed.count {
            let lost = || Error::LostDirective { store: store.to_string(), number };
            list.extend([witnessed.directive(number).ok_or_else(lost)?]);
        }
        self.learn(store, &list)?;
        self.fill_store(store).await
    }

    /// Makes this store's directives those of NATS, after adding what [must hold](carry::carried_over) of the ones that
    /// NATS has, as a list or `summed`.
    pub async fn replace(&mut self, store: &Store, summed: Option<&Directives>, is_begun: bool) -> Result<(), Error> {
        let posted = self.board.read::<DirectivesHead>(Key::Directives).await?;
        let mut theirs = summed.cloned().unwrap_or_default();
        if let Some(head) = &posted.value {
            let list = self.board.directives(head, &DirectiveList::default()).await?;
            theirs = list.sum();
            if (is_begun || head.deployment == self.deployment) && list.conflict_with(&self.stored.list).is_none() {
                self.learn(store, &list)?;
                theirs = Directives::default();
            }
        }
        loop {
            let directives = carry::carried_over(&self.stored.list.sum(), &theirs);
            if directives.is_empty() || self.add(store, &directives).await? == Appended::Won {
                break;
            }
        }
        self.learn_stored(store)?;
        self.standing = Standing::Own;
        Ok(self.board.post_directives(&posted, &self.deployment, &self.known).await?)
    }
}
