//! The decision whether a store and a NATS belong together. All that can refuse comes before all that writes.

use spoor_bus::{DirectivesHead, Key, Traces};
use spoor_privacy::{DirectiveList, Directives};
use spoor_store::{Gate, Log, Manifest, Permit, Store, unless_damaged};
use tokio::time::Instant;

use crate::{
    Binding, Code, Deployment, Error, Role, Seen, THOROUGH_EVERY, carry, copies::Standing, directives::Opening,
    fork::signed_looks,
};

impl Deployment {
    /// Decides afresh what this service may do, and does what has to come first: a writer records each side in the
    /// other, and everyone brings the directives in step.
    pub(crate) async fn examine(&self) -> Result<(Seen, Permit), Error> {
        // In the opposite order to that in which a rival that starts at the same moment writes them.
        let mut traces =
            if self.seen.lock().binding.is_some() { Traces::default() } else { self.board.traces().await? };
        let mut posted = self.binding().await?;
        // The sum that version 0.1 has left is out of date once this version has bound NATS.
        traces.directives.take_if(|_| posted.value.is_some());
        let nameless = || Error::Nameless { store: self.place.to_string() };
        let found = unless_damaged(self.place.manifest().await)?.ok_or_else(nameless)?;
        let (store, binding) = (self.place.to_string(), posted.value.as_ref());
        let code = Code(binding.map_or(traces.id, |binding| binding.nats));
        let is_bound = binding.is_some() || traces.is_used;
        let is_writer = self.terms.role == Role::Writer;
        found.iter().try_for_each(Manifest::check_whole)?;
        found.iter().try_for_each(|manifest| manifest.check_partitions(self.terms.partitions))?;

        if self.place.is_backup().await? {
            // A query with a NATS of its own is how an admin looks into a backup.
            let refusal = Error::Backup { store };
            let Some(manifest) = found.filter(|_| !is_writer && !is_bound) else { return Err(refusal) };
            self.directives.open_alone(&self.place).await?;
            return Ok((Seen { manifest: Some(manifest), ..Seen::default() }, Permit::ReadOnly(refusal.to_string())));
        }
        let is_overruled =
            is_writer && is_bound && self.terms.accept.is_some_and(|it| [code, code.erasing()].contains(&it));
        let (manifest, is_begun) = match found {
            Some(manifest) => (manifest, false),
            // Read again, since a rival may have begun it just now.
            None if self.place.has_contents().await? && self.place.manifest().await?.is_none() => {
                return Err(nameless());
            }
            None if is_bound && !is_overruled => return Err(Error::Empty { store, code }),
            None if is_writer => self.begin().await?,
            None => return Ok((Seen::default(), Permit::Unbegun)),
        };
        let permit = |holder| Permit::Store { deployment: manifest.deployment.clone(), holder };
        let candidate = self.place.behind(&Gate::new(permit(None)));

        let is_successor = binding.is_some_and(|binding| Some(&binding.deployment) == manifest.replaces.as_ref());
        if !is_overruled {
            let is_own = match binding {
                Some(binding) => binding.deployment == manifest.deployment || is_successor,
                None => is_begun || self.fits(&candidate, &traces).await?,
            };
            if !is_own {
                return Err(Error::Foreign { store, code });
            }
            if self.check().is_err() && !self.is_the_writers_store(&candidate).await? {
                return Err(Error::Copy { store });
            }
            if !is_successor {
                self.check_logs(&candidate, &manifest, code).await?;
            }
        }

        let is_changing = is_writer && (is_overruled || is_successor);
        if is_changing && self.terms.accept != Some(code.erasing()) {
            self.check_carry_over(&candidate, &manifest, traces.directives.as_ref(), code).await?;
        }

        // What NATS records, or would if it were bound to this store.
        let mut own = binding.cloned().unwrap_or_else(|| Binding::new(code.0, &manifest.deployment));
        let mut manifest = manifest.clone();
        let looks = if is_writer { signed_looks(&candidate, &manifest, own.nats).await? } else { 0 };
        if is_writer && self.is_copy(&own, &manifest, looks) {
            own = self.fork(&mut posted, &own).await?;
        }
        if is_writer && own.is_forking {
            self.fork_streams(&candidate, own.nats).await?;
            own.is_forking = false;
            self.post(&mut posted, &own).await?;
        }
        let code = Code(own.nats);
        let nats = if is_changing { code.next().0 } else { code.0 };
        // A NATS that did not write last may have been left behind by directives that the store has lost since.
        let was_holder = manifest.is_held_by(nats);
        if is_writer {
            manifest = self.hold(&candidate, manifest, code.0, nats).await?;
        }
        let standing = match &posted.value {
            _ if is_changing => Standing::Replacing { is_begun },
            Some(binding) if binding.deployment != manifest.deployment => Standing::Guest,
            None if !is_writer => Standing::Guest,
            _ => Standing::Own,
        };
        let (deployment, summed) = (&*manifest.deployment, traces.directives.as_ref());
        let opening = Opening { deployment, code, standing, was_holder, summed };
        self.directives.open(&candidate, opening).await?;
        let (mut stamped, mut least_stamp) = (self.seen.lock().stamped, 0);
        if is_writer {
            if is_changing || posted.value.is_none() {
                (own, stamped) = (Binding::new(nats, &manifest.deployment), None);
                self.post(&mut posted, &own).await?;
            }
            let is_stamped =
                manifest.holder.is_some_and(|holder| own.stamps.contains(&holder.stamp)) && own.looks >= looks;
            if !is_stamped || stamped.is_none_or(|stamped| stamped.elapsed() >= THOROUGH_EVERY) {
                own = self.stamp(&candidate, &manifest, &mut posted, own).await?;
                (stamped, least_stamp) = (Some(Instant::now()), own.stamps.last().copied().unwrap_or_default());
            }
        }
        self.directives.rename(Code(nats)).await;
        let now = self.place.manifest().await?.filter(|now| now.is_of(&manifest));
        let is_fresh =
            |now: &Manifest| now.holder.is_some_and(|holder| holder.nats == nats && holder.stamp >= least_stamp);
        if is_writer && now.as_ref().is_some_and(|now| !(is_fresh(now) && own.knows_stamp(now))) {
            // Another's answer was there before the stamp, or an older stamp's, which a copy may know.
            return Box::pin(self.examine()).await;
        }
        let holder = manifest.is_held_by(nats).then_some(nats);
        Ok((Seen { binding: posted.value, manifest: now, stamped }, permit(holder)))
    }

    /// Erasing cannot be undone, so another store's erasure of an instance takes nothing here unless an operator says so.
    async fn check_carry_over(
        &self,
        store: &Store,
        manifest: &Manifest,
        summed: Option<&Directives>,
        code: Code,
    ) -> Result<(), Error> {
        let theirs = match self.board.read::<DirectivesHead>(Key::Directives).await?.value {
            Some(head) if head.deployment == manifest.deployment => return Ok(()),
            Some(head) => self.board.directives(&head, &DirectiveList::default()).await?.sum(),
            None => summed.cloned().unwrap_or_default(),
        };
        // Directives that are damaged are refused when they are opened.
        let Some(own) = unless_damaged(store.load_directives().await)? else { return Ok(()) };
        match carry::instance_at_risk(store, manifest.partitions, &own.list.sum(), &theirs).await? {
            Some(instance) => Err(Error::Erased { store: store.to_string(), instance, code: code.erasing() }),
            None => Ok(()),
        }
    }

    /// The manifest of a store that was empty, and whether this service was the one to begin it.
    async fn begin(&self) -> Result<(Manifest, bool), Error> {
        let is_begun = self.place.begin(&Manifest::new(self.terms.partitions)).await?;
        let manifest = self.place.manifest().await?;
        let manifest = manifest.ok_or_else(|| Error::Nameless { store: self.place.to_string() })?;
        manifest.check_partitions(self.terms.partitions)?;
        Ok((manifest, is_begun))
    }

    /// Whether a store is the one that a NATS without a binding has worked with: it has what NATS has purged. One that
    /// has read none of its streams must also have as many directives.
    async fn fits(&self, store: &Store, traces: &Traces) -> Result<bool, Error> {
        let mut has_read = false;
        for &(partition, epoch) in traces.purged.iter().chain(&traces.read) {
            let Some(catalog) = unless_damaged(Log::new(store.clone(), partition).load().await)? else { continue };
            has_read |= catalog.checkpoint().epoch == epoch;
            let is_unused = catalog.checkpoint().epoch == 0 && !traces.purged.contains(&(partition, epoch));
            if !(catalog.checkpoint().epoch == epoch || catalog.checkpoint().restored || is_unused) {
                return Ok(false);
            }
        }
        let Some(summed) = traces.directives.as_ref().filter(|_| !has_read) else { return Ok(true) };
        Ok(store.load_directives().await?.list.count() >= summed.count)
    }
}
