//! Reads one JSON object into the fields that Spoor knows, in one pass and without judging their values.

use std::{borrow::Cow, fmt, mem};

use serde::{
    Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use spoor_datasets::DatasetId;
use spoor_model::EventType;

use super::Fault;

/// A field of an event, under any of its spellings. It is displayed in the API's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Field {
    Type,
    #[strum(serialize = "playerId")]
    Player,
    #[strum(serialize = "instanceId")]
    Instance,
    Surface,
    Kind,
    X,
    Y,
    Tick,
    Sec,
    TimeMs,
    InstanceName,
    #[strum(serialize = "worldId")]
    World,
    Online,
    SpoolAgeMs,
    Dropped,
    Actions,
    Colors,
    Blocked,
    /// Clusterio's wrapper around a position.
    #[strum(serialize = "player_data")]
    PlayerData,
    /// Clusterio's wrapper around a session end.
    #[strum(serialize = "session_data")]
    SessionData,
}

impl Field {
    /// The fields before the wrappers.
    const WITH_VALUES: usize = Self::PlayerData as usize;

    #[inline(always)]
    pub(crate) fn from_key(key: &[u8]) -> Option<Self> {
        Some(match key {
            b"type" => Self::Type,
            b"playerId" | b"player_name" => Self::Player,
            b"instanceId" | b"instance_id" => Self::Instance,
            b"surface" => Self::Surface,
            b"kind" => Self::Kind,
            b"x" => Self::X,
            b"y" => Self::Y,
            b"tick" => Self::Tick,
            b"sec" => Self::Sec,
            b"timeMs" => Self::TimeMs,
            b"instanceName" => Self::InstanceName,
            b"worldId" => Self::World,
            b"online" => Self::Online,
            b"spoolAgeMs" => Self::SpoolAgeMs,
            b"dropped" => Self::Dropped,
            b"actions" => Self::Actions,
            b"colors" => Self::Colors,
            b"blocked" => Self::Blocked,
            b"player_data" => Self::PlayerData,
            b"session_data" => Self::SessionData,
            _ => return None,
        })
    }

    /// Its key in the API's own spelling.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The rest of "it must be".
    pub fn expected(self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Self::Type => {
                let [built_in @ .., last] = EventType::ALL.map(EventType::name);
                let others = Vec::from_iter(built_in.into_iter().chain(DatasetId::all().map(|it| it.event_type())));
                return format!("{} or {last}", others.join(", ")).into();
            }
            Self::Player | Self::Surface | Self::InstanceName => "a string of 1 to 255 bytes",
            Self::Instance => "an integer or a string of 1 to 64 bytes",
            Self::World => "an integer or a string of 1 to 255 bytes",
            Self::Kind => "player or camera",
            Self::X | Self::Y => "a number from -8388607 to 8388607",
            Self::Tick => "an integer from 0 to 257698037759",
            Self::Sec => "a number from 0 to 4294967295",
            Self::TimeMs => "a number of Unix milliseconds, from the year 2000 to an hour ahead",
            Self::Online | Self::SpoolAgeMs | Self::Dropped => "a number from 0 up",
            Self::Actions => "true or false",
            Self::Colors => "2,048 bytes of RGB565, deflated with zlib and in base64",
            Self::Blocked => "128 bytes of bits, deflated with zlib and in base64",
            Self::PlayerData | Self::SessionData => "an object",
        })
    }
}

#[derive(Debug, Default, PartialEq)]
pub(crate) enum Value<'a> {
    /// Left out, or `null`.
    #[default]
    Absent,
    Text(Cow<'a, str>),
    Integer(i64),
    Float(f64),
    Bool(bool),
    /// An array or an object, which no field takes.
    Other,
}

#[derive(Debug, Default)]
pub(crate) struct Fields<'a> {
    values: [Value<'a>; Field::WITH_VALUES],
    /// The object as it was sent, from which a dataset reads its own fields.
    pub json: &'a [u8],
    /// The first field that was given twice with different values.
    pub duplicate: Option<Field>,
    /// Whether there was a key that is no field.
    pub has_other_keys: bool,
    /// The field whose value is being read, to blame for an error.
    reading: Option<Field>,
}

impl<'a> Fields<'a> {
    /// Reads the object at the start of `text`, and tells its length.
    pub fn read(text: &'a [u8]) -> Result<(Self, usize), Fault> {
        if !text.starts_with(b"{") {
            return Err(Fault::NotAnObject);
        }
        let (mut fields, mut json) = (Self::default(), serde_json::Deserializer::from_slice(text));
        if let Err(error) = json.deserialize_map(Object { fields: &mut fields, wrapper: None }) {
            return Err(match fields.reading.filter(|_| !error.is_eof()) {
                // Only a wrapper can have the wrong type here, and serde's message would quote all of it.
                Some(field) if error.is_data() => Fault::Invalid(field),
                Some(field) => Fault::FieldJson(field, error),
                None => Fault::Json(error),
            });
        }
        // Only serde_json's stream tells how far it has read.
        let length = json.into_iter::<IgnoredAny>().byte_offset();
        fields.json = &text[..length];
        Ok((fields, length))
    }

    #[inline(always)]
    pub fn take(&mut self, field: Field) -> Value<'a> {
        mem::take(&mut self.values[field as usize])
    }

    #[inline(always)]
    pub fn set(&mut self, field: Field, value: Value<'a>) {
        match &mut self.values[field as usize] {
            slot @ Value::Absent => *slot = value,
            _ => self.set_again(field, &value),
        }
    }

    #[cold]
    fn set_again(&mut self, field: Field, value: &Value<'a>) {
        if *value != Value::Absent && *value != self.values[field as usize] {
            self.duplicate.get_or_insert(field);
        }
    }
}

/// Pours an event, or a wrapper within it, into the event's fields.
struct Object<'f, 'a> {
    fields: &'f mut Fields<'a>,
    wrapper: Option<Field>,
}

impl<'a> DeserializeSeed<'a> for Object<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Object<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        let Self { fields, wrapper } = self;
        if wrapper == Some(Field::SessionData) {
            fields.set(Field::Type, Value::Text(EventType::SessionEnd.name().into()));
        }
        fields.reading = None;
        while let Some(key) = map.next_key_seed(Key)? {
            fields.reading = key;
            fields.has_other_keys |= key.is_none();
            match key {
                Some(Field::PlayerData | Field::SessionData) if wrapper.is_none() => {
                    map.next_value_seed(Object { fields: &mut *fields, wrapper: key })?;
                }
                // serde_json skips without recursion, so any depth is safe.
                None | Some(Field::PlayerData | Field::SessionData) => _ = map.next_value::<IgnoredAny>()?,
                Some(field) => fields.set(field, map.next_value_seed(AnyValue)?),
            }
            fields.reading = None;
        }
        Ok(())
    }
}

/// Reads a key as bytes, which saves checking that it is UTF-8.
struct Key;

impl<'a> DeserializeSeed<'a> for Key {
    type Value = Option<Field>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_bytes(self)
    }
}

impl Visitor<'_> for Key {
    type Value = Option<Field>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_bytes<E>(self, key: &[u8]) -> Result<Self::Value, E> {
        Ok(Field::from_key(key))
    }
}

/// Takes a value of any type, so that a wrong one can be reported with its field's limits.
struct AnyValue;

impl<'a> DeserializeSeed<'a> for AnyValue {
    type Value = Value<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Value<'a>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for AnyValue {
    type Value = Value<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value<'a>, E> {
        Ok(Value::Absent)
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Value<'a>, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_str<E>(self, unescaped: &str) -> Result<Value<'a>, E> {
        Ok(Value::Text(unescaped.to_owned().into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value<'a>, E> {
        Ok(Value::Integer(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value<'a>, E> {
        Ok(i64::try_from(number).map_or(Value::Float(number as f64), Value::Integer))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value<'a>, E> {
        Ok(Value::Float(number))
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value<'a>, E> {
        Ok(Value::Bool(truth))
    }

    fn visit_seq<S: SeqAccess<'a>>(self, items: S) -> Result<Value<'a>, S::Error> {
        IgnoredAny.visit_seq(items).map(|_| Value::Other)
    }

    fn visit_map<M: MapAccess<'a>>(self, map: M) -> Result<Value<'a>, M::Error> {
        IgnoredAny.visit_map(map).map(|_| Value::Other)
    }
}
