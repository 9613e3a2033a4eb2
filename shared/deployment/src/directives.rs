//! The admins' directives as one service knows them: reading them, and giving one.

use std::{sync::Arc, time::Duration};

use spoor_bus::{Board, BusError, DirectivesHead, Key};
use spoor_privacy::{Directive, DirectiveList, Directives};
use spoor_store::{Appended, DirectiveLog, Gate, Permit, Store, StoreError, Witnessed};
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, timeout},
};

use crate::{
    Code, Error,
    copies::{Copies, Standing},
};

/// How often a service that is awake looks for new ones.
pub const POLL: Duration = Duration::from_secs(2);

/// What has been found out about a store whose directives are to be read.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub deployment: &'a str,
    /// The one that NATS has now.
    pub code: Code,
    pub standing: Standing,
    /// This NATS wrote to the store last.
    pub was_holder: bool,
    /// See [`spoor_bus::Traces::directives`].
    pub summed: Option<&'a Directives>,
}

/// The directives as one service knows them.
pub struct DirectiveBook {
    store: Store,
    gate: Gate,
    board: Arc<dyn Board>,
    current: watch::Sender<Arc<Directives>>,
    /// Held while the store is read, which must not hold up questions. `None` while there is nothing to keep in step.
    copies: Mutex<Option<Copies>>,
}

impl DirectiveBook {
    pub(crate) fn new(store: Store, gate: Gate, board: Arc<dyn Board>) -> Self {
        Self { store, gate, board, current: watch::Sender::default(), copies: Mutex::default() }
    }

    /// The directives, unless the store is refused. It makes no request.
    pub fn current(&self) -> Result<Arc<Directives>, Error> {
        self.gate.check()?;
        Ok(self.current.borrow().clone())
    }

    /// The directives as they were last read, also while the store is refused.
    pub fn watch(&self) -> watch::Receiver<Arc<Directives>> {
        self.current.subscribe()
    }

    pub async fn refresh(&self) -> Result<Arc<Directives>, Error> {
        self.sync().await.map(drop)?;
        self.current()
    }

    /// Fails unless NATS has every directive, and so ingest and fanout can obey them.
    pub async fn share(&self) -> Result<(), Error> {
        self.sync().await?.map_err(Error::Nats)
    }

    /// Makes the order that `make` gives for the next free number durable in the store, and returns that number.
    pub async fn give(&self, make: impl Fn(u64) -> Directive) -> Result<u64, Error> {
        loop {
            self.sync().await.map(drop)?;
            let mut copies = self.copies.lock().await;
            let Some(copies) = &mut *copies else {
                drop(copies);
                self.until_begun().await?;
                continue;
            };
            let number = copies.stored.list.count() + 1;
            if copies.add(&self.store, &[make(number)]).await? == Appended::Won {
                self.publish(copies);
                return Ok(number);
            }
        }
    }

    /// Reads the directives of a store that has no part in a deployment.
    pub(crate) async fn open_alone(&self, store: &Store) -> Result<(), Error> {
        *self.copies.lock().await = None;
        self.current.send_replace(Arc::new(store.load_directives().await?.list.sum()));
        Ok(())
    }

    /// Reads all of a store's directives afresh, and brings the copies in step.
    pub(crate) async fn open(&self, store: &Store, opening: Opening<'_>) -> Result<(), Error> {
        let Opening { deployment, code, standing, was_holder, summed } = opening;
        let mut copies = self.copies.lock().await;
        let earlier = copies.as_ref().filter(|copies| copies.deployment == deployment && copies.code == code);
        let has_list = earlier.is_some() && !matches!(standing, Standing::Replacing { .. });
        let head = if has_list { None } else { self.board.read::<DirectivesHead>(Key::Directives).await?.value };
        let is_own = head.as_ref().is_some_and(|head| head.deployment == deployment);
        // Every catalog has to be read for this, so it is left out when this service or NATS has the whole list.
        let is_vouched_for = has_list || was_holder && is_own;
        let witnessed = if is_vouched_for { Witnessed::default() } else { store.witnessed_directives().await? };
        let stored = match load(store).await {
            Err(cause) if cause.is_damage() => self.mend(store, opening, cause).await?,
            loaded => loaded?,
        };
        let mut opened = Copies {
            board: self.board.clone(),
            deployment: deployment.into(),
            code,
            standing,
            stored,
            listed: Instant::now(),
            known: earlier.map(|copies| copies.known.clone()).unwrap_or_default(),
            snapshot: (None, false),
        };
        if !is_vouched_for {
            // A store whose manifest was made anew has another id than the list that its history was written under.
            let is_short =
                matches!(standing, Standing::Replacing { .. }) && opened.stored.list.count() < witnessed.count;
            let head = head.filter(|_| is_own || is_short);
            opened.complete(store, head, summed, &witnessed).await?;
        }
        if let Standing::Replacing { is_begun } = standing {
            opened.replace(store, summed, is_begun).await?;
        }
        // A service that has just started cannot know that it has every directive until NATS has answered.
        let shared = opened.reconcile(store).await?;
        if earlier.is_none() {
            shared?;
        }
        self.current.send_replace(Arc::new(opened.known.sum()));
        *copies = Some(opened);
        Ok(())
    }

    /// Notes the code that NATS has from now on.
    pub(crate) async fn rename(&self, code: Code) {
        self.copies.lock().await.iter_mut().for_each(|copies| copies.code = code);
    }

    /// Directives that are damaged in the store are taken from NATS only when an operator says so, since NATS may lack
    /// those that were given while it was away.
    async fn mend(&self, store: &Store, opening: Opening<'_>, cause: StoreError) -> Result<DirectiveLog, Error> {
        let Opening { deployment, code, standing, .. } = opening;
        let head = self.board.read::<DirectivesHead>(Key::Directives).await?.value;
        if let (Standing::Replacing { .. }, Some(head)) = (standing, head.filter(|head| head.deployment == deployment))
            && store.mend_directives(&self.board.directives(&head, &DirectiveList::default()).await?).await?
        {
            return Ok(load(store).await?);
        }
        Err(Error::DamagedDirectives { store: store.to_string(), cause, code })
    }

    /// See [`Copies::are_in_step`].
    pub(crate) async fn are_in_step(&self) -> bool {
        match &*self.copies.lock().await {
            Some(copies) => copies.are_in_step().await,
            None => false,
        }
    }

    /// The inner error says that NATS may lack some.
    async fn sync(&self) -> Result<Result<(), BusError>, Error> {
        self.gate.check()?;
        let mut copies = self.copies.lock().await;
        let Some(copies) = &mut *copies else { return Ok(Ok(())) };
        let shared = copies.reconcile(&self.store).await;
        self.publish(copies);
        shared.inspect_err(|error| {
            if !error.is_outage() {
                self.gate.doubt();
            }
        })
    }

    fn publish(&self, copies: &Copies) {
        self.current.send_if_modified(|current| {
            let new = copies.known.after(current.count);
            new.iter().for_each(|directive| Arc::make_mut(current).apply(directive.clone()));
            !new.is_empty()
        });
    }

    /// A query may be asked for a directive a moment before it has noticed that a compactor has begun the store.
    pub(crate) async fn until_begun(&self) -> Result<(), Error> {
        let mut permit = self.gate.watch();
        let refusal = match &*permit.borrow_and_update() {
            Permit::Store { .. } => return Ok(()),
            Permit::Unbegun => None,
            Permit::Refused(reason) | Permit::ReadOnly(reason) => Some(reason.clone()),
        };
        if refusal.is_none() && timeout(POLL, permit.changed()).await.is_ok() {
            return Ok(());
        }
        Err(StoreError::Refused(refusal.unwrap_or_else(|| "no compactor has begun the store yet".into())).into())
    }
}

async fn load(store: &Store) -> Result<DirectiveLog, StoreError> {
    store.migrate_directives().await?;
    store.load_directives().await
}
