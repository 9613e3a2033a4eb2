//! How an input writes dates and numbers: as the user says, or as its rows show.

use encoding_rs::{Encoding, WINDOWS_1252};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use spoor_model::{PlayerId, Surface};

use super::{column::Column, field::Field, problem::Problem};

/// The order of a date that is all numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// What stands before a number's fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Decimal {
    Point,
    Comma,
}

/// The flags that supply what a file lacks, and settle what is ambiguous in it.
#[derive(Debug, Clone, Default, clap::Args)]
#[group(id = "reading")]
pub struct Options {
    /// The player of rows that name none
    #[arg(long, value_name = "NAME")]
    pub player: Option<PlayerId>,
    /// The surface of rows that name none
    #[arg(long, value_name = "NAME")]
    pub surface: Option<Surface>,
    /// The column or key that holds a field, such as time=created_at or x=lon. Give it once for each field. With
    /// nothing after the =, no column holds the field
    #[arg(long = "column", value_name = "FIELD=HEADER", value_parser = Column::parse)]
    pub columns: Vec<Column>,
    /// How to read a date such as 01/02/2026 [default: as other rows show]
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// The decimal mark, for a number such as 1,234 [default: as other rows show]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The zone of the file's times that have none, such as UTC, Europe/Berlin or +02:00 [default: local time]
    #[arg(long, value_parser = zone, allow_hyphen_values = true)]
    pub zone: Option<TimeZone>,
    /// The encoding of a file without a byte-order mark, such as windows-1251 [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// Read a file without a byte-order mark as Windows-1252, in which Excel saves CSV in Western countries
    #[arg(long, conflicts_with = "encoding")]
    pub western: bool,
}

fn zone(text: &str) -> Result<TimeZone, &'static str> {
    let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(text);
    zone.map_err(|_| "must be a zone such as UTC or Europe/Berlin, or an offset such as +02:00")
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or("must be a name such as windows-1251, gbk or shift_jis")
}

impl Options {
    /// The encoding that the user has named, by either flag.
    pub fn named_encoding(&self) -> Option<&'static Encoding> {
        self.encoding.or(self.western.then_some(WINDOWS_1252))
    }

    /// The field that the user says a column or key holds.
    pub fn mapped(&self, name: &str) -> Option<Field> {
        self.columns.iter().find(|column| column.is_named(name)).map(|column| column.field)
    }

    /// Whether the user has said where a field is, or that it is nowhere.
    pub fn maps(&self, field: Field) -> bool {
        self.columns.iter().any(|column| column.displaces(field))
    }

    /// The field that a column or key holds.
    pub fn field(&self, name: &str) -> Option<Field> {
        self.mapped(name).or_else(|| Field::named(name).filter(|field| !self.maps(*field)))
    }

    /// The problem of a row that is not in `encoding`. Until the user has named one, all of the file is in doubt.
    pub fn undecodable(&self, encoding: &'static Encoding) -> Problem {
        let problem = if self.named_encoding().is_some() { Problem::Bad } else { Problem::Ambiguous };
        problem(format!(
            "this is not {} text; save the file as UTF-8, give --western if it is Windows-1252, or name \
             another encoding, such as --encoding windows-1251 (Cyrillic)",
            encoding.name()
        ))
    }
}

/// What the values that have only one reading say about those that have several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Evidence<T> {
    #[default]
    None,
    For(T),
    Conflicting,
}

impl<T: Copy + PartialEq> Evidence<T> {
    pub fn add(&mut self, seen: T) {
        *self = if *self == Self::None || *self == Self::For(seen) { Self::For(seen) } else { Self::Conflicting };
    }

    /// The reading that it supports, or `usual` if there is none either way.
    pub fn verdict(self, usual: Option<T>) -> Result<T, &'static str> {
        match self {
            Self::None => usual.ok_or("no other row settles it"),
            Self::For(reading) => Ok(reading),
            Self::Conflicting => Err("other rows disagree"),
        }
    }
}

/// All the evidence of an input.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Habits {
    pub date_order: Evidence<DateOrder>,
    pub decimal: Evidence<Decimal>,
}

impl Habits {
    /// Whether rows disagree, so that some which seemed settled may not be.
    pub fn has_conflict(self) -> bool {
        self.date_order == Evidence::Conflicting || self.decimal == Evidence::Conflicting
    }
}

/// All that is known about how to read a value.
pub struct Notation {
    pub options: Options,
    /// For times that name none.
    pub zone: TimeZone,
    pub habits: Habits,
}

impl Notation {
    pub fn new(options: &Options, habits: Habits) -> Self {
        Self { options: options.clone(), zone: options.zone.clone().unwrap_or_else(TimeZone::system), habits }
    }
}
