//! Divides a file into parts of whole sessions, each of which is a backfill that is named after what it holds.
//!
//! So the server drops only what it has had in just this form. A part depends only on the records up to its end, so a
//! file that has grown gives the same parts again, but for its last. A change in the division would store every file
//! once more.

use std::collections::BTreeMap;

use ring::digest;
use spoor_model::{BackfillId, InstanceId, NameError, Surface};
use spoor_paths::Rules;

use super::events::{Name, Step};

/// A part ends each time that this many steps have been read. A longer session is divided, and readers join it.
const PART_STEPS: usize = 1 << 16;

/// A producer's id is the backfill's and a run, and must fit in as many bytes.
const NAME_BYTES: usize = 160;

/// Each player's steps, of which the last is an end.
#[derive(Debug, Default, PartialEq)]
pub struct Part(Vec<(Name, Vec<Step>)>);

#[derive(Debug, Default)]
pub struct Divider {
    waiting: BTreeMap<Name, Waiting>,
    read: usize,
}

#[derive(Debug, Default)]
struct Waiting {
    steps: Vec<Step>,
    /// How many come before the player's last absence. Readers would join sessions of two parts that lay any closer.
    settled: usize,
}

impl Divider {
    /// Takes the next step of the file, and gives the part that it completes, if any.
    pub fn push(&mut self, name: Name, step: Step) -> Option<Part> {
        let Waiting { steps, settled } = self.waiting.entry(name).or_default();
        match (steps.last_mut(), step.place) {
            (Some(last), None) if last.place.is_some() => last.time_ms = step.time_ms,
            (_, None) => return None,
            (Some(last), Some(_)) if is_absence(last.time_ms, step.time_ms) => *settled = steps.len(),
            (_, Some(_)) => {}
        }
        steps.push(step);
        self.read += 1;
        self.read.is_multiple_of(PART_STEPS).then(|| self.part(step.time_ms))
    }

    /// All that is left at the end of the file.
    pub fn finish(&mut self) -> Part {
        self.part(i64::MAX)
    }

    fn part(&mut self, now_ms: i64) -> Part {
        let mut part = Vec::new();
        for (name, Waiting { mut steps, settled }) in std::mem::take(&mut self.waiting) {
            let Some(last) = steps.last() else { continue };
            if !is_absence(last.time_ms, now_ms) && steps.len() - settled < PART_STEPS {
                self.waiting.insert(name.clone(), Waiting { steps: steps.split_off(settled), settled: 0 });
            }
            let Some(&last) = steps.last() else { continue };
            steps.extend(last.place.map(|_| Step { place: None, ..last }));
            part.push((name, steps));
        }
        Part(part)
    }
}

fn is_absence(from_ms: i64, to_ms: i64) -> bool {
    to_ms - from_ms > Rules::default().verbatim().timeout_ms
}

impl Part {
    pub fn steps(&self) -> impl Iterator<Item = (&str, Step)> {
        self.0.iter().flat_map(|(name, steps)| steps.iter().map(|step| (&**name, *step)))
    }

    /// `import-<contents> <instance>_<surface>.positions`.
    pub fn id(&self, instance: &InstanceId, surface: &Surface) -> Result<BackfillId, NameError> {
        let mut hash = digest::Context::new(&digest::SHA256);
        hash.update(format!("{instance}\n{surface}\n").as_bytes());
        for (name, steps) in &self.0 {
            hash.update(format!("{name}\n{}\n", steps.len()).as_bytes());
            for Step { time_ms, place } in steps {
                let (tick, x, y) = place.map_or((-1, 0, 0), |(tick, x, y)| (tick.get() as i64, x.into(), y.into()));
                hash.update([*time_ms, tick, x, y].map(i64::to_le_bytes).as_flattened());
            }
        }
        backfill_id(hash, &format!("{instance}_{surface}.positions"))
    }
}

/// `import-<contents> <name>`.
pub fn backfill_id(contents: digest::Context, name: &str) -> Result<BackfillId, NameError> {
    let hex: String = contents.finish().as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    BackfillId::new(&format!("import-{hex} {}", &name[..name.floor_char_boundary(NAME_BYTES)]))
}

#[cfg(test)]
mod tests {
    use spoor_model::Tick;

    use super::*;

    /// Three players take turns, each for 1,000 s. The one at `turn` steps aside.
    fn parts(length: usize, turn: usize) -> Vec<Part> {
        let (names, mut divider) = (["ada", "bo", "cy"].map(Name::from), Divider::default());
        let step = |n: usize| Step { time_ms: n as i64 * 1000, place: Some((Tick::default(), 0, (n == turn).into())) };
        let mut parts: Vec<_> =
            (0..length).filter_map(|n| divider.push(names[n / 1000 % 3].clone(), step(n))).collect();
        parts.push(divider.finish());
        parts
    }

    fn ids(parts: &[Part]) -> Vec<String> {
        parts.iter().map(|it| it.id(&"7".parse().unwrap(), &"nauvis".parse().unwrap()).unwrap().to_string()).collect()
    }

    #[test]
    fn a_grown_file_repeats_all_but_its_last_part_and_a_changed_one_only_what_is_the_same() {
        let [short, grown, other] =
            [(70_000, 90_000), (80_000, 90_000), (70_000, 69_000)].map(|(n, turn)| ids(&parts(n, turn)));
        assert!(short[0] == grown[0] && short[0] == other[0] && short[0].ends_with(" 7_nauvis.positions"));
        assert!(short[1] != grown[1] && short[1] != other[1]);
        assert_ne!(ids(&parts(10, 5)), ids(&parts(10, 6)));
    }

    #[test]
    fn no_session_is_divided_and_no_position_is_lost() {
        let parts = parts(70_000, 0);
        let positions = |part: &Part| part.steps().filter(|(_, step)| step.place.is_some()).count();
        assert_eq!(parts.iter().map(positions).collect::<Vec<_>>(), [65_000, 5000]);
        assert!(parts.iter().flat_map(|part| &part.0).all(|(_, steps)| steps.last().unwrap().place.is_none()));
    }
}
