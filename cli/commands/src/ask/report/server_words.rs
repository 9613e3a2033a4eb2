//! Servers as people name them: by their display name however it is spaced, or as "server12", "srv 12", "#12" or
//! "instance 7".

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use spoor_api::history::Instance;
use spoor_client::names::display_name;
use spoor_model::InstanceId;

use super::{
    OMITTED,
    pattern::{Match, pattern},
};

const LABEL: &str = "(?:server|serv|srv|instance|inst)";
const NUMBERS: &str = "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve";
const NO_NAME: &str = "a about after again an and any are around at but by during every for from got had has have i in \
    is it last my near of on one or our please same since so some that the there this to was we were when where which \
    while with within your";

pub struct Mention {
    /// As they were written.
    pub words: String,
    /// Those that it may mean, or none if it is unknown.
    pub instances: Vec<InstanceId>,
    /// False if the words could be about something else, as in "the main bus" or "train #3".
    pub is_sure: bool,
}

/// The whole names and ids in some text, and the text without them. The longest comes first, so that "EU Main" is not
/// taken for "Main".
pub fn take_names(text: &str, instances: &[Instance]) -> (Vec<Mention>, String) {
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    for instance in instances {
        // A bare number or letter could be anything, as in "the last 2 hours".
        let is_telling = |name: &&str| name.contains(char::is_alphabetic) && name.chars().count() > 1;
        for name in [display_name(instance), instance.instance_id.as_str()].into_iter().filter(is_telling) {
            owners.entry(words_of(name)).or_default().push(instance.instance_id.clone());
        }
    }
    let (mut mentions, mut rest) = (Vec::new(), text.to_owned());
    for (name, owners) in owners.into_iter().sorted_by_key(|(name, _)| Reverse(name.join(" ").chars().count())) {
        let mut start = 0;
        while let Some(letter) = rest[start..].chars().next() {
            if let Some(end) = name_at(&rest, start, &name) {
                let is_sure = name.len() > 1 || is_introduced(&rest[..start]);
                mentions.push(Mention { words: rest[start..end].into(), instances: owners.clone(), is_sure });
                rest.replace_range(start..end, OMITTED);
                start += OMITTED.len();
            } else {
                start += letter.len_utf8();
            }
        }
    }
    (mentions, rest)
}

/// Where a name ends, if its words stand at `start`.
fn name_at(text: &str, start: usize, name: &[String]) -> Option<usize> {
    let mut rest = Some(&text[start..]).filter(|_| !text[..start].ends_with(char::is_alphanumeric))?;
    for (index, word) in name.iter().enumerate() {
        let follows_number = index > 0 && name[index - 1].ends_with(char::is_numeric);
        if follows_number && rest.starts_with(char::is_numeric) {
            return None;
        } else if index > 0 {
            rest = rest.trim_start_matches(|letter: char| !letter.is_alphanumeric());
        }
        let (mut letters, mut wanted) = (rest.chars(), word.as_str());
        while !wanted.is_empty() {
            wanted = lower(letters.next()?).try_fold(wanted, str::strip_prefix)?;
        }
        rest = letters.as_str();
    }
    let end = text.len() - rest.len();
    let is_time = text[..end].ends_with(char::is_numeric)
        && pattern!(r"^(?:[:.]\d| ?(?:min|hour|hr|day|week)\w* ago)").is_in(rest);
    (!rest.starts_with(char::is_alphanumeric) && !is_time).then_some(end)
}

/// Servers that are called by a number or by a part of their name, and those that do not exist. The text has no whole
/// names or times left.
pub fn labels(text: &str, instances: &[Instance]) -> Vec<Mention> {
    let numbered = pattern!(
        r"(?:({LABEL})(?u:[^a-z0-9_]){{0,3}}(?:id|no|nr|number)?\W{{0,2}}|(s)|#)(\d+)|({LABEL}) ({NUMBERS})(?<no> (?:of|time)\b)?"
    );
    let stands_alone = |Match { range, .. }: &Match<5>| {
        !text[..range.start].ends_with(char::is_alphanumeric) && !text[range.end..].starts_with(char::is_alphanumeric)
    };
    let (mut mentions, mut rest, mut end) = (Vec::new(), String::new(), 0);
    for Match { range, groups: [label, letter, digits, other_label, word] } in numbered.all(text, stands_alone) {
        let label = (label + &other_label + &letter).to_ascii_lowercase();
        let spelled = NUMBERS.split('|').position(|number| number.eq_ignore_ascii_case(&word));
        let instances = with_number(&spelled.map_or(digits, |number| number.to_string()), &label, instances);
        let is_sure = !label.is_empty() || is_introduced(&text[..range.start]);
        if is_sure || !instances.is_empty() {
            mentions.push(Mention { words: text[range.clone()].into(), instances, is_sure });
        }
        rest.extend([&text[end..range.start], OMITTED]);
        end = range.end;
    }
    rest.push_str(&text[end..]);

    let worded = pattern!(
        r#"\b(?:on|in) ((?:the )?{LABEL}:? (?:"|'|“)?({0})|(?:the )?({0}) {LABEL}\b)|\b({LABEL}: ?({0}))"#,
        r"(?u-i:[\p{L}\p{N}_-]+)"
    );
    for Match { groups: [words, after, before, title, titled], .. } in worded.all(&rest, |_| true) {
        let word = [after, before, titled].concat().to_lowercase();
        if !NO_NAME.split(' ').contains(word.as_str()) && !words_of(&word).is_empty() {
            mentions.push(Mention { words: words + &title, instances: with_word(&word, instances), is_sure: true });
        }
    }
    mentions
}

fn with_number(number: &str, label: &str, instances: &[Instance]) -> Vec<InstanceId> {
    let (by_name, by_id) =
        (with_word(number, instances), instances.iter().find(|it| it.instance_id.as_str() == number));
    match by_id {
        Some(it) if label.starts_with("inst") => vec![it.instance_id.clone()],
        // Players know a server by the number in its name, so "server 7" is not the one called "Server 12".
        Some(it) if by_name.is_empty() && !display_name(it).contains(char::is_numeric) => vec![it.instance_id.clone()],
        _ => by_name,
    }
}

fn with_word(word: &str, instances: &[Instance]) -> Vec<InstanceId> {
    let has_it = |instance: &&Instance| {
        let own = words_of(display_name(instance));
        // "07" is "7".
        words_of(word)
            .iter()
            .all(|part| own.iter().any(|it| it.trim_start_matches('0') == part.trim_start_matches('0')))
    };
    instances.iter().filter(has_it).map(|instance| instance.instance_id.clone()).collect()
}

/// Whether what follows this text must be a server.
fn is_introduced(before: &str) -> bool {
    pattern!(r"\b(?:on|in|{LABEL})(?: the)?\W+$").is_in(before)
}

/// The runs of letters and of digits, in lower case.
fn words_of(text: &str) -> Vec<String> {
    let runs = text.chars().chunk_by(|letter| letter.is_alphanumeric().then(|| letter.is_numeric()));
    runs.into_iter().filter(|(kind, _)| kind.is_some()).map(|(_, run)| run.flat_map(lower).collect()).collect()
}

/// Greek has two small sigmas for its one capital.
fn lower(letter: char) -> impl Iterator<Item = char> {
    letter.to_lowercase().map(|letter| if letter == 'ς' { 'σ' } else { letter })
}
