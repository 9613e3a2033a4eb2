//! Builds an event as the API spells it from cells or members as people spell them. It holds no value to a limit.

use std::fmt::Write;

use jiff::tz::TimeZone;
use serde_json::Value;
use spoor_api::time;
use spoor_model::{EventType, Tick};

use super::{
    action::{self, EDGES},
    advice::{self, flag},
    date::{self, Moment},
    field::{Field, TIME_PARTS, layer_named, leg_key, split_note},
    format::Cell,
    habits::Notation,
    number, player,
    problem::Problem,
};
use crate::send::candidate::{ACTION, TAG};

const KINDS: [&str; 2] = ["player", "camera"];
/// Half a year of play, in ticks.
const GAME_TIME_END: f64 = 1e9;
/// A time with fewer digits has lost its seconds.
const TIME_DIGITS: usize = 10;
/// How much of a value a message quotes.
const QUOTED_LETTERS: usize = 60;

/// One event in the making: set its fields, and [`finish`](Self::finish).
pub struct Respeller<'a> {
    pub notation: &'a mut Notation,
    point_is_usual: bool,
    fields: Vec<(Field, Value)>,
    /// Wall times, with their names. They are read last, because a date and its time of day may come apart.
    times: Vec<(Field, String, String)>,
    /// The parts of a wall time that is spread over columns.
    parts: [Option<String>; TIME_PARTS.len()],
    /// What the columns for the player hold, after their names. They are read last, because an id gives way to a name.
    players: Vec<(String, String)>,
    /// The same for a column such as `name`, which is the player's only beside an id.
    pub nickname: Option<(String, String)>,
    json: String,
    /// The later reading of a wall time that happens twice, and the problem if nothing settles it.
    pub repeat: Option<(i64, Problem)>,
    /// What was assumed, after its topic.
    pub remarks: Vec<(&'static str, String)>,
}

impl<'a> Respeller<'a> {
    pub fn new(notation: &'a mut Notation) -> Self {
        let (fields, times, parts, players, nickname, json, repeat, remarks) = Default::default();
        Self { notation, point_is_usual: true, fields, times, parts, players, nickname, json, repeat, remarks }
    }

    /// Sets the fields of a table's row.
    pub fn set_cells(&mut self, cells: &[Cell], point_is_usual: bool) -> Result<(), Problem> {
        self.point_is_usual = point_is_usual;
        for Cell { name, field, text } in cells {
            match (field, field.map_or_else(|| leg_key(name), |_| None)) {
                (Some(field), _) => self.set_text(*field, name, text)?,
                (None, Some(key)) => self.keep(key, &Value::from(*text).to_string()),
                (None, None) if player::is_name_column(name) => self.nickname = Some(((*name).into(), (*text).into())),
                (None, None) => {}
            }
        }
        if self.is_chunk() {
            for (key, text) in cells.iter().filter_map(|cell| Some((layer_named(cell.name)?, cell.text))) {
                self.keep(key, &Value::from(text).to_string());
            }
        }
        if self.is_of_type(ACTION) {
            self.set_action_cells(cells)?;
        }
        if self.is_of_type(TAG) {
            self.set_tag_cells(cells);
        }
        Ok(())
    }

    fn set_tag_cells(&mut self, cells: &[Cell]) {
        for Cell { name, text, .. } in cells.iter().filter(|cell| cell.field.is_none()) {
            let Some(key) = super::tag::column_named(name) else { continue };
            let value = match (key, &*text.to_ascii_lowercase()) {
                ("removed" | "all", "true" | "1" | "yes") => true.into(),
                ("removed" | "all", "false" | "0" | "no") => false.into(),
                _ => Value::from(*text),
            };
            self.keep(key, &value.to_string());
        }
    }

    fn set_action_cells(&mut self, cells: &[Cell]) -> Result<(), Problem> {
        let mut area = [None; EDGES.len()];
        for Cell { name, text, .. } in cells.iter().filter(|cell| cell.field.is_none()) {
            let Some(key) = action::column_named(name) else { continue };
            let mut number = |is_whole| self.number(text, is_whole).map_err(|problem| about(name, text, problem));
            let value = match (key, &*text.to_ascii_lowercase()) {
                ("action", word) => word.into(),
                ("count", _) => (number(true)? as i64).into(),
                ("remote", "true" | "1" | "yes") => true.into(),
                ("remote", "false" | "0" | "no") => false.into(),
                _ => match EDGES.iter().position(|edge| *edge == key) {
                    Some(edge) => {
                        area[edge] = Some(number(false)?);
                        continue;
                    }
                    None => Value::from(*text),
                },
            };
            self.keep(key, &value.to_string());
        }
        match area.iter().position(Option::is_none) {
            None => self.keep("area", &Value::from_iter(area).to_string()),
            Some(_) if area.iter().all(Option::is_none) => {}
            Some(edge) => return Err(Problem::Bad(format!("the area has no {}", EDGES[edge]))),
        }
        Ok(())
    }

    pub fn set_type(&mut self, event_type: EventType) -> Result<(), Problem> {
        self.set(Field::Type, Field::Type.key(), event_type.name().into())
    }

    /// Sets a field from text. `name` is what the input calls the field.
    pub fn set_text(&mut self, field: Field, name: &str, text: &str) -> Result<(), Problem> {
        let value = match field {
            Field::Instance if text.contains("E+") && number::is_shortened(text, usize::MAX) => Err(shortened()),
            Field::Player => {
                self.players.push((name.into(), text.into()));
                return Ok(());
            }
            _ if field.is_name() => Ok(text.into()),
            _ if text.is_empty() => return Ok(()),
            Field::Type if is_foreign_type(name, text) => return Ok(()),
            Field::Type | Field::Kind => Ok(keyword(text).into()),
            Field::Days => {
                let days = self.number(text, false).map_err(|problem| about(name, text, problem))?;
                return self.set_number(field, name, &days.to_string());
            }
            Field::Part(place) => {
                self.parts[place] = Some(text.into());
                return Ok(());
            }
            Field::Ms => self.number(text, false).map(ticks),
            Field::X | Field::Y | Field::Sec | Field::Tick => self.number(text, field == Field::Tick).map(Value::from),
            _ => {
                self.times.push((field, name.into(), text.into()));
                return Ok(());
            }
        };
        self.set(field, name, value.map_err(|problem| about(name, text, problem))?)
    }

    /// Sets a field from a JSON number, whose spelling leaves no doubt.
    pub fn set_number(&mut self, field: Field, name: &str, json: &str) -> Result<(), Problem> {
        let number = json.parse::<f64>().ok().filter(|number| number.is_finite());
        let number = number.ok_or_else(|| about(name, json, Problem::Bad("is too large".into())))?;
        let value = match field {
            Field::Type if is_foreign_type(name, json) => return Ok(()),
            Field::Instance | Field::World if json.contains(['.', 'e', 'E']) && number.fract() == 0.0 => {
                number.to_string().into()
            }
            _ if field.is_name() && !json.contains(['.', 'e', 'E']) => return self.set_text(field, name, json),
            Field::Part(_) => return self.set_text(field, name, json),
            Field::Days => {
                let problem = || about(name, json, Problem::Bad("is not a spreadsheet's day number since 2000".into()));
                return self.set_text(Field::Time, name, &date::of_day_number(number).ok_or_else(problem)?.to_string());
            }
            _ if field.is_wall_time() => {
                unix_ms(field, name, number).map_err(|problem| about(name, json, problem))?.into()
            }
            Field::Ms => ticks(number),
            _ => number.into(),
        };
        self.set(field, name, value)
    }

    /// Whether the row so far says that it is a chunk.
    pub fn is_chunk(&self) -> bool {
        self.is_of_type(EventType::Chunk.name())
    }

    fn is_of_type(&self, name: &str) -> bool {
        self.fields.iter().any(|(field, value)| *field == Field::Type && value == name)
    }

    /// Passes on a member that is not respelled.
    pub fn keep(&mut self, key: &str, json: &str) {
        let _infallible = write!(self.json, ",{}:{json}", Value::from(key));
    }

    /// The event as JSON.
    pub fn finish(&mut self) -> Result<String, Problem> {
        self.read_times()?;
        self.read_names()?;
        for (field, value) in &self.fields {
            let _infallible = write!(self.json, ",\"{}\":{value}", field.key());
        }
        self.json.replace_range(..self.json.len().min(1), "{");
        self.json.push('}');
        Ok(std::mem::take(&mut self.json))
    }

    /// Chooses the player, and supplies the names that the user has given for rows without them.
    fn read_names(&mut self) -> Result<(), Problem> {
        let (ids, mut names): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.players).into_iter().partition(|(column, text)| player::is_id(column, text));
        if let Some((id, _)) = ids.first().filter(|_| !self.notation.options.maps(Field::Player)) {
            names.extend(self.nickname.take().filter(|(_, text)| names.is_empty() && !text.is_empty()));
            if let Some((name, _)) = names.first() {
                self.remarks.push(("player", format!("the player is {name:?}; {} takes the id", flag("player", id))));
            }
        }
        for (column, text) in if names.is_empty() { ids } else { names } {
            self.set(Field::Player, &column, text.into())?;
        }
        self.fields.sort_by_key(|(field, _)| *field != Field::Player);

        let value = |wanted| self.fields.iter().find(|(field, _)| *field == wanted).map(|(_, value)| value);
        let event_type =
            value(Field::Type).map_or(Some(EventType::Position), |it| it.as_str()?.parse::<EventType>().ok());
        let options = &self.notation.options;
        let supplied = [
            (Field::Player, options.player.as_ref().map(|it| it.as_str()), EventType::SessionEnd),
            (Field::Surface, options.surface.as_ref().map(|it| it.as_str()), EventType::Chunk),
        ]
        .map(|(field, name, other_type)| {
            let is_needed = [Some(EventType::Position), Some(other_type)].contains(&event_type)
                || self.is_of_type(ACTION)
                || field == Field::Surface && self.is_of_type(TAG);
            name.filter(|_| is_needed && value(field).is_none()).map(|name| (field, name.into()))
        });
        self.fields.extend(supplied.into_iter().flatten());
        if options.columns.iter().any(|column| column.field == Field::Y && advice::is_degrees(&column.header)) {
            let remark = "degrees are taken as tiles, and a path is kept only to 0.15 tile, so project them to metres";
            self.remarks.push(("degrees", remark.into()));
        }
        Ok(())
    }

    /// Two columns for one field are fine as long as they agree.
    fn set(&mut self, field: Field, name: &str, value: Value) -> Result<(), Problem> {
        match self.fields.iter().find(|(earlier, _)| earlier.key() == field.key()) {
            Some((_, earlier)) if *earlier != value => Err(Problem::Ambiguous(format!(
                "{} is given twice, as {earlier:.QUOTED_LETTERS$} and in {name:?} as {value:.QUOTED_LETTERS$}; \
                 add {} if that is the one",
                field.key(),
                flag(if field.is_wall_time() { "time" } else { field.key() }, name),
                earlier = earlier.to_string(),
                value = value.to_string(),
            ))),
            Some(_) => Ok(()),
            None => {
                self.fields.push((field, value));
                Ok(())
            }
        }
    }

    fn number(&mut self, text: &str, is_whole: bool) -> Result<f64, Problem> {
        number::read(text, is_whole, self.point_is_usual, self.notation)
    }

    /// Reads the wall times that were set as text. [`finish`](Self::finish) does so too.
    pub fn read_times(&mut self) -> Result<(), Problem> {
        let mut times = std::mem::take(&mut self.times);
        if self.parts.iter().any(Option::is_some) {
            let [year, month, day, hour, minute, second] =
                std::mem::take(&mut self.parts).map(Option::unwrap_or_default);
            let padding = "0".repeat(2_usize.saturating_sub(second.find(['.', ',']).unwrap_or(second.len())));
            let minute = if minute.len() == 1 { format!("0{minute}") } else { minute };
            let text = format!("{year}-{month}-{day} {hour}:{minute}:{padding}{second}");
            times.push((Field::Time, "the time".into(), text));
        }
        let zone = times.iter().find_map(|(_, name, _)| date::noted_zone(split_note(name)?.1));
        let has_other = times.iter().any(|(field, ..)| *field != Field::Date)
            || self.fields.iter().any(|(field, _)| field.is_wall_time());
        if has_other && let Some(index) = times.iter().position(|(field, ..)| *field == Field::Date) {
            let (.., day) = times.remove(index);
            for (.., text) in times.iter_mut().filter(|(.., text)| date::is_time_of_day(text)) {
                *text = format!("{day} {text}");
            }
        }
        // A spreadsheet that spoils one of two time columns has left the other as it was.
        if times.iter().any(|(.., text)| !number::is_shortened(text, TIME_DIGITS)) {
            times.retain(|(.., text)| !number::is_shortened(text, TIME_DIGITS));
        }
        let mut moments = Vec::new();
        for (field, name, text) in &times {
            let moment = self.time(*field, name, text, zone.as_ref()).map_err(|problem| about(name, text, problem))?;
            moments.push((moment, *field, name, text));
        }
        // A time that is sure settles one that happens twice.
        moments.sort_by_key(|((_, later), ..)| later.is_some());
        for ((time_ms, later), field, name, text) in moments {
            let known = self.fields.iter().find(|(field, _)| field.is_wall_time()).map(|(_, value)| value);
            match (later, known) {
                (Some((later_ms, _)), Some(known)) if *known == later_ms => continue,
                (Some((later_ms, doubt)), None) => {
                    self.repeat = Some((later_ms, about(name, text, Problem::Ambiguous(doubt))));
                }
                _ => {}
            }
            self.set(field, name, time_ms.into())?;
        }
        Ok(())
    }

    fn time(&mut self, field: Field, name: &str, text: &str, noted: Option<&TimeZone>) -> Result<Moment, Problem> {
        if number::is_shortened(text, TIME_DIGITS) {
            return Err(shortened());
        }
        match self.number(text, false) {
            Ok(number) => Ok((unix_ms(field, name, number)?, None)),
            Err(Problem::Bad(_)) => {
                let is_unclear = split_note(name).is_some_and(|(_, note)| !note.eq_ignore_ascii_case("local"));
                if is_unclear && noted.is_none() && self.notation.options.zone.is_none() {
                    self.remarks.push(("zone", format!("{name:?} is read as local time; --zone chooses another")));
                }
                let utc = (field == Field::TimeUtc).then_some(TimeZone::UTC);
                date::read(text, utc.as_ref().or(noted), self.notation)
            }
            Err(ambiguous) => Err(ambiguous),
        }
    }
}

/// A number is in milliseconds, or else in seconds unless its name says milliseconds.
fn unix_ms(field: Field, name: &str, number: f64) -> Result<i64, Problem> {
    let fine = [1e3, 1e6].into_iter().find_map(|per_ms| time::millis(number / per_ms).ok());
    fine.filter(|_| field == Field::TimeFine).map_or_else(|| time::millis(number), Ok).or_else(|refusal| {
        let advice = match refusal.as_seconds() {
            Some(time_ms) if field != Field::TimeMs => return Ok(time_ms),
            Some(_) => format!(", or add {}, which takes seconds too", flag("time", name)),
            // It can only be meant as wall time, so it must not be passed over. The event is rejected for it.
            None if number >= GAME_TIME_END => return Ok(number as i64),
            None => format!(
                "; if it is game time or counts from the start, add {} or its like with sec, ms or tick, and if it is a \
                 spreadsheet's day number, format it as a date and time or add {}",
                flag(if field == Field::TimeMs { "ms" } else { "sec" }, name),
                flag("days", name)
            ),
        };
        Err(Problem::Bad(format!("{refusal}{advice}")))
    })
}

fn ticks(ms: f64) -> Value {
    (ms * Tick::PER_SECOND as f64 / 1000.0).round().into()
}

/// The API's spelling of a type or a kind. An unknown one is left for the server to explain.
fn keyword(text: &str) -> &str {
    let letters = || text.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase());
    let mut words = EventType::ALL.into_iter().map(EventType::name).chain([ACTION, TAG]).chain(KINDS);
    words.find(|word| letters().eq(word.chars().map(|it| it.to_ascii_lowercase()))).unwrap_or(text)
}

/// Whether a column or key such as `event` holds some other program's word, and not one of the API's types.
fn is_foreign_type(name: &str, text: &str) -> bool {
    !name.trim().eq_ignore_ascii_case(Field::Type.key()) && keyword(text).parse::<EventType>().is_err()
}

fn shortened() -> Problem {
    Problem::Ambiguous(
        "has lost digits in a spreadsheet; format the column as a number without decimals, and save the original again"
            .into(),
    )
}

/// Puts the field and its value before a problem.
fn about(name: &str, text: &str, problem: Problem) -> Problem {
    let quoted: String = text.chars().take(QUOTED_LETTERS).collect();
    let name = name.escape_debug();
    match problem {
        Problem::Bad(rest) => Problem::Bad(format!("{name} {quoted:?} {rest}")),
        Problem::Ambiguous(rest) => Problem::Ambiguous(format!("{name} {quoted:?} {rest}")),
    }
}
