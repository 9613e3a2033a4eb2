//! Regular expressions for a report's words, in any letter case. The `regex` crate cannot look around a match, so a
//! pattern includes its surroundings: a group named `it` is the match itself, and a group named `no` rules it out.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

/// What stands in a text for words that were taken out of it as a time.
pub const TAKEN: &str = "\0";

/// A [`Pattern`] from the arguments of `format!`. It is compiled once.
macro_rules! pattern {
    ($($source:tt)+) => {{
        use std::sync::LazyLock;

        use $crate::ask::report::pattern::Pattern;

        static PATTERN: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(&format!($($source)+)));
        &*PATTERN
    }};
}
pub(super) use pattern;

/// As in JavaScript, `\b`, `\d` and `\w` know only ASCII.
pub struct Pattern(Regex);

/// Where a match is, and its groups that have no name. One that took no part is empty.
pub struct Match<const N: usize> {
    pub range: Range<usize>,
    pub groups: [String; N],
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        Self(RegexBuilder::new(source).unicode(false).case_insensitive(true).build().expect("the pattern is valid"))
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text.as_bytes())
    }

    /// The matches that `accept` takes, from left to right. `N` is the number of groups without a name.
    pub fn all<const N: usize>(
        &self,
        text: &str,
        accept: impl Fn(&Match<N>) -> bool,
    ) -> impl Iterator<Item = Match<N>> {
        let unnamed = self.0.capture_names().enumerate().skip(1).filter(|(_, name)| name.is_none());
        let numbers: [usize; N] = Vec::from_iter(unnamed.map(|it| it.0)).try_into().expect("the pattern has N groups");
        let mut start = 0;
        std::iter::from_fn(move || {
            while start <= text.len() {
                let found = self.0.captures_at(text.as_bytes(), start)?;
                let range = found.name("it").or(found.get(0))?.range();
                let group = |number| found.get(number).map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
                let candidate = Match { range, groups: numbers.map(|number| group(number).unwrap_or_default()) };
                start = candidate.range.start + 1;
                if found.name("no").is_none() && accept(&candidate) {
                    start = start.max(candidate.range.end);
                    return Some(candidate);
                }
            }
            None
        })
    }
}

/// A text from which words are taken as they are understood.
pub struct Words(pub String);

impl Words {
    /// Takes out the first match, and gives its groups in lower case.
    pub fn take<const N: usize>(&mut self, pattern: &Pattern) -> Option<[String; N]> {
        self.take_if(pattern, |_| true)
    }

    /// The same for the first match whose groups `accept` takes.
    pub fn take_if<const N: usize>(
        &mut self,
        pattern: &Pattern,
        accept: impl Fn(&[String; N]) -> bool,
    ) -> Option<[String; N]> {
        let lower = self.0.to_ascii_lowercase();
        let Match { range, groups } = pattern.all(&lower, |found| accept(&found.groups)).next()?;
        self.0.replace_range(range, TAKEN);
        Some(groups)
    }

    /// Takes out the first match of a pattern without groups, and tells whether there was one.
    pub fn remove(&mut self, pattern: &Pattern) -> bool {
        self.take::<0>(pattern).is_some()
    }
}
