//! The ways to spell one name. They differ in case, or in whether an accent is a character of its own.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use unicase::UniCase;

/// The one spelling that stands for all: Unicode's canonical caseless form, composed. Directives store its hash, so it
/// must never change.
pub fn folded(name: &str) -> Cow<'_, str> {
    if !name.is_ascii() {
        composed(&UniCase::unicode(decomposed(name)).to_folded_case()).into_owned().into()
    } else if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        name.to_ascii_lowercase().into()
    } else {
        name.into()
    }
}

/// Whether two spellings are of one name.
pub fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || !(a.is_ascii() && b.is_ascii()) && folded(a) == folded(b)
}

/// The spellings that people are likely to use for a name, with this one among them.
pub fn usual(name: &str) -> Vec<String> {
    let lower = composed(name).to_lowercase();
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    let each_word = lower.split_inclusive([' ', '_', '-', '.']).map(capitalised).collect();
    let mut all = vec![name.into(), folded(name).into(), name.to_uppercase(), capitalised(&lower), each_word, lower];
    if !name.is_ascii() {
        let forms = all.iter().flat_map(|it| [composed(it).into_owned(), decomposed(it).into_owned()]);
        all.extend(Vec::from_iter(forms));
    }
    all.sort_unstable();
    all.dedup();
    all
}

fn composed(text: &str) -> Cow<'_, str> {
    ComposingNormalizerBorrowed::new_nfc().normalize(text)
}

fn decomposed(text: &str) -> Cow<'_, str> {
    DecomposingNormalizerBorrowed::new_nfd().normalize(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_normalisation_fold_away_and_accents_do_not() {
        for (spellings, expected) in [
            (["kestrel", "KeStReL", "\u{212a}estrel"], "kestrel"),
            (["Zoë", "ZOE\u{308}", "zoe\u{308}"], "zoë"),
            (["Straße", "STRASSE", "STRAẞE"], "strasse"),
            (["ΟΔΟΣ", "οδος", "οδοσ"], "οδοσ"),
        ] {
            assert_eq!(spellings.map(folded), [expected; 3]);
            assert!(spellings.iter().all(|spelling| same(spelling, expected)));
        }
        assert!(!same("Zoë", "Zoe"));
    }
}
