//! Lists open sessions as changes, so that a commit's size follows what has happened and not how many are playing.

use std::collections::{HashMap, HashSet};

use crate::Checkpoint;

impl Checkpoint {
    /// The same as changes to the whole checkpoint `before` it, unless most of it has changed.
    #[must_use]
    pub fn since(self, before: &Self) -> Self {
        let mut ended: HashMap<_, _> = before.open.iter().map(|open| (open.session.id, open)).collect();
        let changed: Vec<_> = self.open.iter().filter(|open| ended.remove(&open.session.id) != Some(*open)).collect();
        if before.reread > 0 || 2 * (changed.len() + ended.len()) > self.open.len() {
            return self;
        }
        let mut ended: Vec<_> = ended.into_keys().collect();
        ended.sort_unstable();
        Self { open: changed.into_iter().cloned().collect(), ended: Some(ended), ..self }
    }

    /// The whole checkpoint, given that of the commit before. If a repair finds that lost, nobody knows which samples
    /// are still unwritten, so all that the stream has kept for them is [read again](Self::reread).
    pub(crate) fn after(&self, before: Option<&Self>) -> Self {
        let Some(ended) = &self.ended else { return self.clone() };
        let mut whole = Self { ended: None, ..self.clone() };
        if let Some(before) = before.filter(|before| before.reread == 0) {
            let gone: HashSet<_> = ended.iter().chain(self.open.iter().map(|open| &open.session.id)).collect();
            whole.open.reserve_exact(before.open.len().saturating_sub(ended.len()));
            whole.open.extend(before.open.iter().filter(|open| !gone.contains(&open.session.id)).cloned());
        } else {
            (whole.open, whole.applied, whole.reread) = (Vec::new(), self.resume.saturating_sub(1), self.applied);
        }
        whole
    }
}
