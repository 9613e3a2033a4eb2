//! What a request's parameters and headers say about all of its events.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use axum::http::{HeaderMap, StatusCode, header, request::Parts};
use spoor_api::events::{CLOCK_HEADER, JOINT_QUERY, MAX_AHEAD_MS, PRODUCER_HEADER, SEQUENCE_HEADER};
use spoor_api::time::SENSIBLE_MS;
use spoor_bus::{BatchHeader, Retry};
use spoor_model::InstanceId;
use spoor_runtime::{Params, Problem};

use crate::encoding::Encoding;

/// Everything about a request but its body.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Head {
    /// For events that name no instance.
    pub instance: Option<InstanceId>,
    /// The ids of the instances that events call by their display names.
    pub ids: BTreeMap<InstanceId, InstanceId>,
    /// The only instances that its token may post for.
    pub allowed: Option<Vec<InstanceId>>,
    /// Whether the events may be older than they are dated.
    pub estimated: bool,
    pub encoding: Encoding,
    pub header: BatchHeader,
    /// How far the sender says that its clock is ahead.
    pub clock_ahead_ms: Option<i64>,
}

impl Head {
    /// The head came at `began_ms`, and the last of the body at `arrival_ms`.
    pub fn read(request: &Parts, began_ms: i64, arrival_ms: i64) -> Result<Self, Problem> {
        let is_joint = request.uri.query() == Some(JOINT_QUERY);
        let mut params = Params::parse(request.uri.query().filter(|_| !is_joint).unwrap_or_default())?;
        let (instance, backfill) = (params.take("instance")?, params.take("backfill")?);
        let verbatim = params.take("verbatim")?.unwrap_or(false);
        let estimated = params.take("estimated")?.unwrap_or(false);
        params.finish()?;
        if verbatim && Option::is_none(&backfill) {
            return Err(Problem::bad_request(
                "parameter `verbatim` needs `backfill`: live events are always simplified",
            ));
        }
        let header = BatchHeader {
            accepted_ms: arrival_ms,
            backfill,
            verbatim,
            // Each post of a joint request has its own.
            retry: if is_joint { None } else { retry(&request.headers)? },
            skews: Vec::new(),
        };
        let clock_ahead_ms = clock(&request.headers)?.map(|ms| ms - began_ms).filter(|ms| *ms <= MAX_AHEAD_MS);
        Ok(Self {
            estimated,
            instance,
            ids: BTreeMap::new(),
            allowed: None,
            encoding: encoding(&request.headers)?,
            header,
            clock_ahead_ms,
        })
    }
}

fn encoding(headers: &HeaderMap) -> Result<Encoding, Problem> {
    let name = single::<String>(headers, header::CONTENT_ENCODING.as_str());
    match name.map(|name| name.unwrap_or_default().to_ascii_lowercase()).as_deref() {
        Ok("" | "identity") => Ok(Encoding::Identity),
        Ok("gzip" | "x-gzip") => Ok(Encoding::Gzip),
        Ok("zstd") => Ok(Encoding::Zstd),
        _ => Err(Problem::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Content-Encoding must be gzip or zstd, or be left out",
        )),
    }
}

/// A time that no event may have is passed over, since those events are rejected one by one, with the reason.
fn clock(headers: &HeaderMap) -> Result<Option<i64>, Problem> {
    let time_ms = single::<u64>(headers, CLOCK_HEADER)
        .map_err(|error| Problem::bad_request(format!("Spoor-Clock must be Unix milliseconds: {error}")))?;
    Ok(time_ms.and_then(|ms| i64::try_from(ms).ok()).filter(|ms| SENSIBLE_MS.contains(ms)))
}

fn retry(headers: &HeaderMap) -> Result<Option<Retry>, Problem> {
    let producer = single(headers, PRODUCER_HEADER)
        .map_err(|error| Problem::bad_request(format!("Spoor-Producer is not a valid id: {error}")))?;
    let sequence = single(headers, SEQUENCE_HEADER).map_err(|error| {
        Problem::bad_request(format!("Spoor-Sequence must be an integer from 0 to {}: {error}", u64::MAX))
    })?;
    match (producer, sequence) {
        (Some(producer), Some(sequence)) => Ok(Some(Retry { producer, sequence, fingerprint: None })),
        (None, None) => Ok(None),
        _ => Err(Problem::bad_request("Spoor-Producer and Spoor-Sequence go together; send both or neither")),
    }
}

fn single<T: FromStr<Err: Display>>(headers: &HeaderMap, name: &str) -> Result<Option<T>, String> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err("it is given twice".to_owned());
    }
    let text = str::from_utf8(value.as_bytes()).map_err(|error| error.to_string())?;
    text.parse().map(Some).map_err(|error: T::Err| error.to_string())
}

#[cfg(test)]
mod tests {
    use axum::http::Request;

    use super::*;

    fn read(query: &str, headers: &[(&str, &str)]) -> Result<Head, Problem> {
        let request = Request::post(format!("/v1/events?{query}"));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        Head::read(&request.body(()).unwrap().into_parts().0, 5, 5)
    }

    #[test]
    fn parameters_and_headers_are_read() {
        let headers = [("Spoor-Producer", "host 1"), ("Spoor-Sequence", "42"), ("Content-Encoding", "GZIP")];
        let retry = Some(Retry { producer: "host 1".parse().unwrap(), sequence: 42, fingerprint: None });
        let header =
            BatchHeader { accepted_ms: 5, backfill: "old".parse().ok(), verbatim: true, retry, skews: Vec::new() };
        let expected = Head {
            estimated: false,
            instance: "7".parse().ok(),
            ids: BTreeMap::new(),
            allowed: None,
            encoding: Encoding::Gzip,
            header,
            clock_ahead_ms: None,
        };
        assert_eq!(read("instance=7&backfill=old&verbatim=true", &headers), Ok(expected));
    }

    #[test]
    fn a_bad_one_is_named() {
        for (query, headers, status, words) in [
            ("instance=", &[][..], 400, "`instance`"),
            ("verbatim=true", &[], 400, "needs `backfill`"),
            ("instnace=7", &[], 400, "instance, backfill"),
            ("", &[("Spoor-Producer", "a")], 400, "both or neither"),
            ("", &[("Spoor-Sequence", "1")], 400, "both or neither"),
            ("", &[("Spoor-Producer", "a"), ("Spoor-Sequence", "-1")], 400, "Spoor-Sequence must be"),
            ("", &[("Spoor-Producer", ""), ("Spoor-Sequence", "1")], 400, "1 to 255 bytes"),
            ("", &[("Spoor-Producer", "a"), ("Spoor-Producer", "b")], 400, "twice"),
            ("", &[("Spoor-Clock", "noon")], 400, "Spoor-Clock must be"),
            ("", &[("Content-Encoding", "br")], 415, "gzip or zstd"),
        ] {
            let problem = read(query, headers).unwrap_err();
            assert!(problem.status == status && problem.to_string().contains(words), "{problem:?}");
        }
    }
}
