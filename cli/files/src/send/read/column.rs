//! `--column`: the user's word on which column or key holds a field.

use super::field::{Field, TIME_PARTS};

/// A field, and the name that it has in the input. An empty name says that the input lacks the field.
#[derive(Debug, Clone)]
pub struct Column {
    pub field: Field,
    pub header: String,
}

impl Column {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (field, header) = text.split_once('=').ok_or("must be FIELD=HEADER, such as time=created_at")?;
        let field = match field.trim().to_lowercase().as_str() {
            "ms" => Some(Field::Ms),
            "timeus" | "timens" => Some(Field::TimeFine),
            "days" => Some(Field::Days),
            other => TIME_PARTS.iter().position(|part| *part == other).map(Field::Part).or_else(|| Field::named(other)),
        };
        let field = field.ok_or(
            "FIELD must be player, surface, x, y, instance, type or kind; time, date, utc, timeMs, timeUs, timeNs, \
             days, or year to second for wall time; or tick, sec or ms for game time",
        )?;
        Ok(Self { field, header: header.trim().into() })
    }

    pub fn is_named(&self, name: &str) -> bool {
        let lower = |text: &str| text.trim_matches([' ', '"']).to_lowercase();
        !self.header.is_empty() && lower(&self.header) == lower(name)
    }

    /// Whether it says that the input has no wall times.
    pub fn denies_time(&self) -> bool {
        self.field.is_wall_time() && self.header.is_empty()
    }

    /// Whether a column that only its name makes a `field` gives way. A date and its time of day go together.
    pub fn displaces(&self, field: Field) -> bool {
        let is_other_half = !self.header.is_empty() && (self.field == Field::Date) != (field == Field::Date);
        (self.field.key() == field.key() && !is_other_half) || (self.field.is_game_time() && field.is_game_time())
    }
}
