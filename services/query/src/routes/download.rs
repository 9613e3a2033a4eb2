//! `GET /v1/instances/{instance}/surfaces/{surface}/positions`.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, TryStreamExt};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use spoor_api::history::PARTIAL_HEADER;
use spoor_runtime::{Grant, Params, Problem};
use spoor_track::{Filter, InstanceId, Surface};
use tokio::time::{Instant, sleep_until};

use super::path_names::{Names, name, names};
use crate::{
    history::{History, seen_by},
    positions_file::PositionsFile,
};

/// A longer file is read twice, to check it and then to send it, and never held.
const HELD_BYTES: usize = 4 << 20;

/// Shorter than the time for which a merged segment stays in the store. A download that is cut off falls short of
/// its `Content-Length`.
const LONGEST: Duration = Duration::from_secs(12 * 60);

pub async fn positions(
    State(history): State<Arc<History>>,
    Extension(grant): Extension<Grant>,
    path: Names<(String, String)>,
    params: Params,
) -> Result<Response, Problem> {
    params.finish()?;
    let (instance, surface) = names(path)?;
    let (instance, surface): (InstanceId, Surface) = (name("instance", &instance)?, name("surface", &surface)?);

    let deadline = Instant::now() + LONGEST;
    let question = async {
        let file = PositionsFile::find(&history, seen_by(&grant, Filter::ALL), &instance, &surface).await?;
        let (length, body) = match file.up_to(HELD_BYTES).await? {
            Some(bytes) => (bytes.len() as u64, Body::from(bytes)),
            None => (
                file.measure().await?,
                Body::from_stream(
                    file.chunks().map_err(|problem| problem.to_string()).take_until(sleep_until(deadline)),
                ),
            ),
        };
        Ok((file.partial, length, body))
    };
    let (partial, length, body) = history.limited_to(LONGEST / 3, question).await?;
    if length == 0 && !partial {
        let detail = format_args!("no player has been on surface {surface} of instance {instance}: see /v1/instances");
        return Err(Problem::new(StatusCode::NOT_FOUND, detail));
    }
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, length.to_string()),
        (header::CONTENT_DISPOSITION, attachment(&format!("{instance}_{surface}.positions"))),
    ];
    Ok((headers, partial.then_some([(PARTIAL_HEADER, "true")]), body).into_response())
}

/// RFC 6266: a plain name for simple clients, and the true one if that differs. Neither can name a folder.
fn attachment(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let name = name.replace(['/', '\\'], "_");
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !" -._".contains(c), "_");
    if plain == name {
        format!("attachment; filename=\"{plain}\"")
    } else {
        format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(&name, ESCAPED))
    }
}

#[cfg(test)]
mod tests {
    use super::attachment;

    #[test]
    fn a_name_stays_text_in_the_header() {
        assert_eq!(attachment("7_nauvis.positions"), r#"attachment; filename="7_nauvis.positions""#);
        assert_eq!(
            attachment("7_../é\";x"),
            r#"attachment; filename="7_..____x"; filename*=UTF-8''7_.._%C3%A9%22%3Bx"#
        );
    }
}
