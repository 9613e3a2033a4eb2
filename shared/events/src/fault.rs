//! Why an event is rejected. No reason repeats the event's own text, so every reason is short.

use spoor_api::{
    events::{ERASED_REASON, MAX_LISTED_REJECTIONS, Rejection},
    time::NotMillis,
};
use spoor_model::NameError;
use spoor_terrain::LayerError;
use strum::VariantArray;

use super::fields::Field;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the body is not valid {encoding}: {error}")]
    Compression { encoding: &'static str, error: std::io::Error },
    #[error("an event must be a JSON object")]
    NotAnObject,
    #[error("the event is not valid JSON: {}", without_position(.0))]
    Json(serde_json::Error),
    #[error("{0} must be {limits}, but is not valid JSON: {why}", limits = .0.expected(), why = without_position(.1))]
    FieldJson(Field, serde_json::Error),
    #[error("the event is not valid JSON: there is more after its closing brace")]
    Trailing,
    #[error("the JSON array breaks off here: a quote, brace or bracket is not closed")]
    Unclosed,
    #[error("{0} is given twice, with different values")]
    Duplicate(Field),
    #[error("{0} is missing; it must be {limits}", limits = .0.expected())]
    Missing(Field),
    #[error("instanceId is missing; give it in the event, or as ?instance= in the URL")]
    NoInstance,
    #[error("{0} must be {limits}", limits = .0.expected())]
    Invalid(Field),
    #[error("{0} {1}")]
    Name(Field, NameError),
    #[error("timeMs {0}")]
    NotMillis(NotMillis),
    #[error("timeMs must be at most an hour ahead of the server's clock, but is {0} s ahead")]
    Ahead(i64),
    #[error(
        "it has no timeMs, and its game time would date it back before 2000: tick and sec count from the start of the \
         map, and Unix time belongs in timeMs"
    )]
    DatedBack,
    #[error("{ERASED_REASON}")]
    Erased,
    #[error(
        "this instance is new, and its partition has {0} instances, which is the limit: erase some, or set --retention"
    )]
    TooManyInstances(usize),
    #[error("this surface is new, and its {0} has {1} surfaces, which is the limit: erase some, or set --retention")]
    TooManySurfaces(&'static str, usize),
    #[error("{0} of a chunk must be an integer from -262144 to 262143")]
    ChunkCoordinate(Field),
    #[error("{0} {1}")]
    Layer(Field, LayerError),
    #[error("{0}")]
    Dataset(String),
}

/// serde_json counts lines from the start of the event, which would mislead someone who looks at the body.
fn without_position(error: &serde_json::Error) -> String {
    let mut message = error.to_string();
    message.truncate(message.rfind(" at line ").unwrap_or(message.len()));
    message
}

/// The kinds of fault that metrics tell apart. Each is displayed as its `reason` there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// It cannot be read as a JSON object.
    Malformed,
    MissingField,
    /// A field is of the wrong type, or beyond its limits.
    InvalidField,
    /// Its time is too far in the future.
    ClockAhead,
    /// It is of a new instance or surface, and there are too many.
    OverLimit,
    /// It is sound, but an erasure covers it. Metrics count it as withheld.
    Erased,
}

impl Fault {
    /// A dataset's reason may quote the event, so it is cut short.
    pub(crate) fn of_dataset(mut reason: String) -> Self {
        reason.truncate(reason.floor_char_boundary(200));
        Self::Dataset(reason)
    }

    fn cause(&self) -> Cause {
        match self {
            Self::Compression { .. }
            | Self::NotAnObject
            | Self::Json(_)
            | Self::FieldJson(..)
            | Self::Trailing
            | Self::Unclosed
            | Self::Duplicate(_) => Cause::Malformed,
            Self::Missing(_) | Self::NoInstance => Cause::MissingField,
            Self::Invalid(_)
            | Self::Name(..)
            | Self::NotMillis(_)
            | Self::DatedBack
            | Self::ChunkCoordinate(_)
            | Self::Layer(..)
            | Self::Dataset(_) => Cause::InvalidField,
            Self::Ahead(_) => Cause::ClockAhead,
            Self::TooManyInstances(_) | Self::TooManySurfaces(..) => Cause::OverLimit,
            Self::Erased => Cause::Erased,
        }
    }
}

/// A request's rejected events. All are counted, but a body may hold millions, so only the first are listed.
#[derive(Debug, Default)]
pub struct Rejections {
    /// The first ones, in the order of the request.
    pub listed: Vec<Rejection>,
    counts: [usize; Cause::VARIANTS.len()],
}

impl Rejections {
    pub fn add(&mut self, index: u32, fault: &Fault) {
        self.counts[fault.cause() as usize] += 1;
        // Dating rejects events after all have been checked, and the list keeps to the order of the request.
        let place = self.listed.partition_point(|listed| listed.index < index as usize);
        if place < MAX_LISTED_REJECTIONS {
            self.listed.insert(place, Rejection { index: index as usize, reason: fault.to_string() });
            self.listed.truncate(MAX_LISTED_REJECTIONS);
        }
    }

    pub fn count(&self, cause: Cause) -> usize {
        self.counts[cause as usize]
    }

    pub fn unlisted(&self) -> usize {
        self.counts.iter().sum::<usize>() - self.listed.len()
    }
}
