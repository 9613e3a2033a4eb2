//! Strict query strings. A misspelled filter that was ignored would give a wrong answer that looks right.

use std::{fmt::Display, str::FromStr};

use axum::{extract::FromRequestParts, http::request::Parts};
use percent_encoding::percent_decode_str;
use spoor_api::time::{self, TimeError};

use crate::Problem;

/// A request's parameters. Take each one that the route knows, and then [`finish`](Self::finish).
#[derive(Debug, Clone, Default)]
pub struct Params {
    given: Vec<(String, String)>,
    known: Vec<&'static str>,
}

impl Params {
    /// Reads a query string without its `?`.
    pub fn parse(query: &str) -> Result<Self, Problem> {
        let mut given = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let decoded = decode(name).zip(decode(value));
            given.push(decoded.ok_or_else(|| Problem::bad_request(format!("parameter `{name}` must be UTF-8")))?);
        }
        Ok(Self { given, known: Vec::new() })
    }

    /// The parameter's value, if it is given. It may be given only once.
    pub fn take<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>, Problem> {
        self.take_with(name, str::parse)
    }

    /// A time in any of the API's forms, as Unix milliseconds.
    pub fn take_time(&mut self, name: &'static str, now_ms: i64) -> Result<Option<i64>, Problem> {
        self.take_with(name, |text| time::parse(text, now_ms))
    }

    /// Like [`take_time`](Self::take_time), for the start of a window, which may also be 0.
    pub fn take_start(&mut self, name: &'static str, now_ms: i64) -> Result<Option<i64>, Problem> {
        self.take_with(name, |text| time::parse(text, now_ms).or_else(TimeError::or_beginning))
    }

    /// Like [`take`](Self::take), with a parser of the caller's.
    pub fn take_with<T, E: Display>(
        &mut self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, Problem> {
        self.known.push(name);
        let mut values = self.given.iter().filter(|(given, _)| given == name).map(|(_, value)| value);
        let Some(value) = values.next() else { return Ok(None) };
        if values.next().is_some() {
            return Err(Problem::bad_request(format!("parameter `{name}` may be given only once")));
        }
        parse(value).map(Some).map_err(|error| Problem::bad_request(format!("parameter `{name}`: {error}")))
    }

    /// The value of a parameter that is given once, for a middleware to change. It leaves the result among the
    /// request's extensions, where the route finds it.
    pub fn value_mut(&mut self, name: &str) -> Option<&mut String> {
        let mut values = self.given.iter_mut().filter(|(given, _)| given == name).map(|(_, value)| value);
        values.next().filter(|_| values.next().is_none())
    }

    /// The same, for one that the route is not to see.
    pub fn remove(&mut self, name: &str) -> Option<String> {
        let value = std::mem::take(self.value_mut(name)?);
        self.given.retain(|(given, _)| given != name);
        Some(value)
    }

    /// Every name and value, in the order given.
    pub(crate) fn into_given(self) -> Vec<(String, String)> {
        self.given
    }

    /// Refuses any parameter that was not taken.
    pub fn finish(self) -> Result<(), Problem> {
        let Some((name, _)) = self.given.iter().find(|(name, _)| !self.known.contains(&name.as_str())) else {
            return Ok(());
        };
        let known = if self.known.is_empty() { "none".to_owned() } else { self.known.join(", ") };
        Err(Problem::bad_request(format!("unknown parameter `{name}`; this route takes {known}")))
    }
}

fn decode(text: &str) -> Option<String> {
    String::from_utf8(percent_decode_str(&text.replace('+', " ")).collect()).ok()
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts.extensions.remove().map_or_else(|| Self::parse(parts.uri.query().unwrap_or_default()), Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_decoded_and_typed() {
        let mut params = Params::parse("player=a+b%2B%C3%A9&limit=5&from=-1s&").unwrap();
        assert_eq!(params.take("player"), Ok(Some("a b+é".to_owned())));
        assert_eq!(params.take("limit"), Ok(Some(5)));
        assert_eq!(params.take_time("from", 5_000), Ok(Some(4_000)));
        assert_eq!(params.take_time("to", 5_000), Ok(None));
        assert_eq!(params.finish(), Ok(()));
    }

    #[test]
    fn a_bad_or_repeated_value_names_its_parameter() {
        for query in ["limit=many", "limit", "limit=1&limit=1", "limit=%FF"] {
            let problem = Params::parse(query).and_then(|mut params| params.take::<u32>("limit")).unwrap_err();
            assert!(problem.to_string().starts_with("parameter `limit`"), "{problem}");
        }
    }

    #[test]
    fn an_unknown_parameter_is_refused_with_the_known_ones() {
        let mut params = Params::parse("form=0").unwrap();
        params.take_time("from", 0).unwrap();
        params.take_time("to", 0).unwrap();
        assert_eq!(params.finish().unwrap_err().to_string(), "unknown parameter `form`; this route takes from, to");
    }
}
