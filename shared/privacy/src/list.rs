//! Every directive in turn, in a form that two copies of it can be compared in.

use super::{Directive, Directives, Erasure};
use spoor_model::stable_hash;

/// The directives so far, oldest first. The first is number 1.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DirectiveList {
    directives: Vec<Directive>,
    /// For each directive, a hash of it and of all before it.
    digests: Vec<u64>,
}

impl DirectiveList {
    pub fn count(&self) -> u64 {
        self.directives.len() as u64
    }

    /// Those that follow the first `count`.
    pub fn after(&self, count: u64) -> &[Directive] {
        self.directives.get(count as usize..).unwrap_or_default()
    }

    /// A hash of the first `count`, if there are that many.
    pub fn digest(&self, count: u64) -> Option<u64> {
        count.checked_sub(1).map_or(Some(0), |last| self.digests.get(last as usize).copied())
    }

    /// The first number under which the two have different directives. `None` if one list begins with the other.
    pub fn conflict_with(&self, other: &Self) -> Option<u64> {
        let shared = self.count().min(other.count());
        if self.digest(shared) == other.digest(shared) {
            return None;
        }
        (1..=shared).find(|count| self.digest(*count) != other.digest(*count))
    }

    /// Adds the directives that `other` has beyond these. Fails with the number of a [conflict](Self::conflict_with).
    pub fn catch_up(&mut self, other: &Self) -> Result<(), u64> {
        self.conflict_with(other).map_or(Ok(()), Err)?;
        self.extend(other.after(self.count()).iter().cloned());
        Ok(())
    }

    pub fn truncate(&mut self, count: u64) {
        self.directives.truncate(count as usize);
        self.digests.truncate(count as usize);
    }

    /// What they add up to.
    pub fn sum(&self) -> Directives {
        let mut sum = Directives::default();
        self.directives.iter().for_each(|directive| sum.apply(directive.clone()));
        sum
    }
}

impl Extend<Directive> for DirectiveList {
    fn extend<I: IntoIterator<Item = Directive>>(&mut self, directives: I) {
        for directive in directives {
            self.digests.push(digest(self.digests.last().copied().unwrap_or_default(), &directive));
            self.directives.push(directive);
        }
    }
}

impl FromIterator<Directive> for DirectiveList {
    fn from_iter<I: IntoIterator<Item = Directive>>(directives: I) -> Self {
        let mut list = Self::default();
        list.extend(directives);
        list
    }
}

fn digest(before: u64, directive: &Directive) -> u64 {
    let before = before.to_le_bytes();
    match directive {
        Directive::Privacy { player, mode } => stable_hash(&[&before, &player.to_bytes(), &[*mode as u8]]),
        Directive::Token(it) => it.digest(&before),
        Directive::Undo(it) => stable_hash(&[&before, &it.backfill.0.get().to_le_bytes(), &it.sent_ms.to_le_bytes()]),
        Directive::Erase(Erasure { number, ordered_ms, player, instance, surface, window }) => stable_hash(&[
            &before,
            &number.to_le_bytes(),
            [*ordered_ms, window.from_ms, window.to_ms].map(i64::to_le_bytes).as_flattened(),
            &player.map_or(vec![0; 16], |player| player.to_bytes()),
            instance.as_ref().map_or("", |instance| instance.as_str()).as_bytes(),
            surface.as_ref().map_or("", |surface| surface.as_str()).as_bytes(),
        ]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Mode, NameHash};

    #[test]
    fn lists_conflict_at_the_first_directive_that_differs_and_not_by_their_length() {
        let list = |names: &[&str]| -> DirectiveList {
            names.iter().map(|name| Directive::Privacy { player: NameHash::of(name), mode: Mode::Hidden }).collect()
        };
        let long = list(&["ada", "bo", "cy"]);
        assert_eq!([list(&[]), list(&["ada", "bo"])].map(|short| short.conflict_with(&long)), [None, None]);
        assert_eq!(long.conflict_with(&list(&["ada", "eve", "cy", "dee"])), Some(2));
    }
}
