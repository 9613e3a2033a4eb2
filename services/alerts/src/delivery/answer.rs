//! What came of one request to a webhook. Nothing here holds its URL, or text from its answer, which may repeat that.

use std::fmt;

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

/// No wait is believed to be longer.
const LONGEST_WAIT_MS: i64 = 86_400_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Answered(Answer),
    /// Its address is not permitted.
    Forbidden,
    Unresolved,
    TimedOut,
    Unreachable(std::io::ErrorKind),
    /// The connection was made, and TLS was not.
    Insecure,
    /// This machine has no root certificates.
    NoRoots,
    Broken,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Answer {
    pub status: StatusCode,
    /// How long it wants no further request.
    pub wait_ms: i64,
    /// That holds for every webhook at its host.
    pub is_global: bool,
    /// Discord's number for the error.
    pub code: Option<u64>,
}

impl Answer {
    /// `now_ms` is wall time, for a `Retry-After` that is a date.
    pub fn read(status: StatusCode, headers: &HeaderMap, body: &[u8], now_ms: i64) -> Self {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let until = |date: &str| {
            let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
            Some((then.as_millisecond() - now_ms) as f64 / 1000.0)
        };
        let is_spent = header("x-ratelimit-remaining") == Some("0");
        let waits = [
            body["retry_after"].as_f64().filter(|_| !status.is_success()),
            header("retry-after").and_then(|text| text.parse().ok().or_else(|| until(text))),
            header("x-ratelimit-reset-after").filter(|_| is_spent).and_then(|text| text.parse().ok()),
        ];
        let seconds = waits.into_iter().flatten().fold(0.0, f64::max);
        Self {
            status,
            wait_ms: ((seconds * 1000.0).ceil() as i64).min(LONGEST_WAIT_MS),
            is_global: body["global"] == true || header("x-ratelimit-global") == Some("true"),
            code: body["code"].as_u64().filter(|_| !status.is_success()),
        }
    }
}

impl Outcome {
    pub fn status(self) -> Option<u16> {
        if let Self::Answered(answer) = self { Some(answer.status.as_u16()) } else { None }
    }

    pub fn is_delivered(self) -> bool {
        matches!(self.status(), Some(200..300))
    }

    /// Discord bans an address that goes on asking for a webhook that was deleted.
    pub fn is_gone(self) -> bool {
        matches!(self.status(), Some(404 | 410))
    }

    /// Another message might be taken.
    pub fn blames_the_message(self) -> bool {
        matches!(self.status(), Some(400 | 413 | 422))
    }
}

/// It reads as the rest of a sentence that starts with the webhook.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Answered(Answer { status, wait_ms, code, .. }) => {
                write!(f, "answered {}", status.as_u16())?;
                status.canonical_reason().map_or(Ok(()), |reason| write!(f, " {reason}"))?;
                code.map_or(Ok(()), |code| write!(f, " with the error code {code}"))?;
                if status.is_redirection() {
                    f.write_str(", and a redirect is not followed")?;
                } else if wait_ms > 0 && !status.is_success() {
                    write!(f, ", and asked for a wait of {} s", (wait_ms + 999) / 1000)?;
                }
                Ok(())
            }
            Self::Forbidden => f.write_str("is not at a public address, and --webhook-allow does not open its network"),
            Self::Unresolved => f.write_str("has a host name that cannot be looked up"),
            Self::TimedOut => f.write_str("did not answer in time"),
            Self::Unreachable(cause) => write!(f, "cannot be reached: {cause}"),
            Self::Insecure => f.write_str("does not speak TLS, or has no certificate that this machine trusts"),
            Self::NoRoots => f.write_str("needs TLS, and this machine has no root certificates"),
            Self::Broken => f.write_str("gave no proper HTTP answer"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(status: u16, headers: &[(&'static str, &str)], body: &str) -> Answer {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Answer::read(status.try_into().unwrap(), &headers.collect(), body.as_bytes(), 1000)
    }

    #[test]
    fn the_longest_wait_that_is_asked_for_counts_and_nonsense_does_not() {
        let reset = ("x-ratelimit-reset-after", "1.5");
        assert_eq!(read(429, &[], r#"{"retry_after":0.25}"#).wait_ms, 250);
        assert_eq!(read(429, &[("retry-after", "65")], r#"{"retry_after":64.57}"#).wait_ms, 65_000);
        assert_eq!(read(503, &[("retry-after", "Thu, 01 Jan 1970 00:00:31 GMT")], "<html>").wait_ms, 30_000);
        assert_eq!(read(200, &[("x-ratelimit-remaining", "0"), reset], "").wait_ms, 1500);
        assert_eq!(read(200, &[("x-ratelimit-remaining", "1"), reset], "[]").wait_ms, 0);
        assert_eq!(read(429, &[("retry-after", "NaN")], r#"{"retry_after":-3}"#).wait_ms, 0);
        assert_eq!(read(429, &[("retry-after", "inf")], "").wait_ms, LONGEST_WAIT_MS);
        assert!(read(429, &[], r#"{"global":true}"#).is_global && !read(429, &[], r#"{"global":false}"#).is_global);
    }

    #[test]
    fn an_answer_is_told_without_its_text() {
        let outcome = Outcome::Answered(read(404, &[], r#"{"message":"no /secret here","code":10015}"#));
        assert_eq!(outcome.to_string(), "answered 404 Not Found with the error code 10015");
    }
}
