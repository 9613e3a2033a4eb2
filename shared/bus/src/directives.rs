//! A copy of the admins' directives in the key-value bucket. Ingest and fanout, which have no store, obey it, and a store
//! that has lost directives gets them back from it.
//!
//! The directives lie in pages, so that any number of them fit. A head, which is written last, says how many count.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use spoor_privacy::{Directive, DirectiveList, Directives};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::{Board, Bus, BusError, Key, Revised, subjects};

/// A change is heard of at once. This makes up for a message that a cluster has lost, and for a read that failed.
const POLL: Duration = Duration::from_secs(1);

/// The answers to an announcement, how long one may take, and how long others get once all who have answered obey.
const HEARD: &str = "heard";
const OBEYING: &str = "obeying";
const ANSWER_PATIENCE: Duration = Duration::from_secs(3);
const STRAGGLERS: Duration = Duration::from_millis(200);

/// Even with the longest names, this many fit a message several times over.
const PAGE: u64 = 256;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DirectivesHead {
    /// The deployment of the store whose directives they are.
    pub deployment: String,
    pub count: u64,
    /// See [`DirectiveList::digest`].
    pub digest: u64,
}

impl DirectivesHead {
    /// Whether `list` begins with the directives of the copy.
    pub fn is_within(&self, list: &DirectiveList) -> bool {
        list.digest(self.count) == Some(self.digest)
    }
}

impl dyn Board + '_ {
    /// The directives that a head stands for. The pages that `known` already has are not read.
    pub async fn directives(&self, head: &DirectivesHead, known: &DirectiveList) -> Result<DirectiveList, BusError> {
        for mut list in [known.clone(), DirectiveList::default()] {
            let first_page = list.count().min(head.count) / PAGE;
            list.truncate(first_page * PAGE);
            for page in first_page..head.count.div_ceil(PAGE) {
                list.extend(self.read::<Vec<Directive>>(Key::DirectivesPage(page)).await?.value.unwrap_or_default());
            }
            list.truncate(head.count);
            if head.is_within(&list) {
                return Ok(list);
            }
        }
        Err(BusError::unavailable("its copy of the privacy directives is not whole"))
    }

    /// Makes `list` the copy, if the head is still as it was read.
    pub async fn post_directives(
        &self,
        read: &Revised<DirectivesHead>,
        deployment: &str,
        list: &DirectiveList,
    ) -> Result<(), BusError> {
        let posted = read.value.as_ref().filter(|head| head.is_within(list)).map_or(0, |head| head.count);
        for page in posted / PAGE..list.count().div_ceil(PAGE) {
            let directives = list.after(page * PAGE);
            let directives = &directives[..directives.len().min(PAGE as usize)];
            let Revised { value, revision } = self.read::<Vec<Directive>>(Key::DirectivesPage(page)).await?;
            // A rival that knows more may have been here already.
            if !value.is_some_and(|held| held.starts_with(directives)) {
                self.write(Key::DirectivesPage(page), revision, &directives).await?;
            }
        }
        let (count, digest) = (list.count(), list.digest(list.count()).unwrap_or_default());
        self.write(Key::Directives, read.revision, &DirectivesHead { deployment: deployment.into(), count, digest })
            .await
    }
}

/// What a service without a store knows of the directives.
#[derive(Debug, Default)]
pub struct DirectivesFollower {
    known: Option<(String, DirectiveList)>,
}

impl DirectivesFollower {
    /// The directives, if they have changed. While NATS has no copy, what was known holds: a service that has just started
    /// cannot tell a new NATS from one that has lost its data, so it knows nothing until a copy is there.
    pub async fn follow(&mut self, board: &dyn Board) -> Result<Option<Directives>, BusError> {
        let read = board.read::<DirectivesHead>(Key::Directives).await?;
        let Some(head) = &read.value else { return Ok(None) };
        let list = match self.known.as_ref().filter(|(deployment, _)| *deployment == head.deployment) {
            Some((_, known)) if head.is_within(known) => {
                // Both NATS and the store have been taken back, and only this service still knows the rest.
                if head.count < known.count() {
                    board.post_directives(&read, &head.deployment, known).await?;
                }
                return Ok(None);
            }
            Some((_, known)) => board.directives(head, known).await?,
            None => board.directives(head, &DirectiveList::default()).await?,
        };
        Ok(Some(self.known.insert((head.deployment.clone(), list)).1.sum()))
    }
}

impl Bus {
    /// The directives, moments after they are given, and `None` until they are first known.
    pub fn watch_directives(&self) -> watch::Receiver<Option<Arc<Directives>>> {
        let (sender, receiver) = watch::channel(None);
        let bus = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = sender.closed() => {}
                () = bus.follow_directives(&sender) => {}
            }
        });
        receiver
    }

    async fn follow_directives(&self, sender: &watch::Sender<Option<Arc<Directives>>>) {
        let changes = stream::iter(self.client.subscribe(subjects::DIRECTIVES_CHANGED).await).flatten();
        // A burst is one reason to look.
        let mut changes = changes.ready_chunks(4096).chain(stream::pending());
        let mut cues = self.key_cues([Key::Directives], POLL).await;
        let (mut follower, mut askers) = (DirectivesFollower::default(), Vec::new());
        loop {
            let followed = follower.follow(self).await;
            let has_failed = followed.is_err();
            match followed {
                Ok(changed) => {
                    changed.into_iter().for_each(|directives| _ = sender.send_replace(Some(directives.into())));
                    self.tell(&askers, OBEYING).await;
                }
                Err(error) => tracing::debug!(%error, "cannot read the privacy directives yet"),
            }
            askers = tokio::select! {
                askers = changes.next() => askers.unwrap_or_default(),
                _ = cues.next() => Vec::new(),
                () = sleep(POLL), if has_failed => Vec::new(),
            };
            self.tell(&askers, HEARD).await;
        }
    }

    /// Tells every service that the copy of the directives has changed, and waits until those that hear it obey. NATS
    /// cannot say how many are listening, so each answers at once that it has heard, and again when it has read the copy.
    /// One that misses it finds out within a second.
    pub async fn announce_directives(&self) -> Result<(), BusError> {
        let mut answers = self.ask(subjects::DIRECTIVES_CHANGED.into(), "".into()).await?;
        let (mut reading, mut patience) = (0, ANSWER_PATIENCE);
        while let Ok(Some(answer)) = timeout(patience, answers.next()).await
            && !answer.payload.is_empty()
        {
            reading += if answer.payload == HEARD { 1 } else { -1 };
            patience = if reading > 0 { ANSWER_PATIENCE } else { STRAGGLERS };
        }
        if reading > 0 { Err(BusError::unavailable("a service cannot read the privacy directives")) } else { Ok(()) }
    }

    async fn tell(&self, askers: &[async_nats::Message], answer: &'static str) {
        for inbox in askers.iter().filter_map(|message| message.reply.clone()) {
            let _ = self.client.publish(inbox, answer.into()).await;
        }
    }
}
