//! Holds an event's fields to their limits. `null` is the same as leaving one out, and no reason repeats its text.

use std::fmt::Display;

use serde_json::Value;

use crate::Fields;

pub fn optional<'a, T>(
    name: &str,
    value: &'a Value,
    limits: impl Display,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, String> {
    (!value.is_null()).then(|| read(value).ok_or_else(|| format!("{name} must be {limits}"))).transpose()
}

pub fn required<'a, T>(
    name: &str,
    value: &'a Value,
    limits: impl Display,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<T, String> {
    optional(name, value, &limits, read)?.ok_or_else(|| format!("{name} is missing; it must be {limits}"))
}

pub fn coordinate(name: &str, value: &Value) -> Result<f64, String> {
    required(name, value, "a number from -8388607 to 8388607", Value::as_f64)
}

/// Those that are not `null`.
pub fn given<const N: usize>(fields: [(&str, Value); N]) -> Fields {
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value)).collect()
}
