//! `GET /v1/instances/{instance}/surfaces/{surface}/positions`.

use axum::{
    body::Body,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use spoor_api::history::PARTIAL_HEADER;
use spoor_model::{InstanceId, Surface, WorldId};
use spoor_runtime::{Params, Problem};
use tokio::time::Instant;

use super::{
    caller::Caller,
    delivery::{self, LONGEST},
};
use crate::{limits::Turn, reading::PositionsFile};

/// A longer file is read twice, to check it and then to send it, and never held.
const HELD_BYTES: usize = 4 << 20;

pub async fn positions(caller: Caller, mut params: Params) -> Result<Response, Problem> {
    let world = params.take("world")?;
    params.finish()?;
    let (instance, surface) = caller.in_path.place();

    // The deadline comes before a segment that was merged in the meantime leaves the store.
    let deadline = Instant::now() + LONGEST;
    let question = |turn| async {
        let file = PositionsFile::find(&caller.reader, &instance, &surface, world.clone()).await?;
        respond(file, &instance, &surface, world.as_ref(), turn, deadline).await
    };
    caller.service.budget.budgeted_to(LONGEST / 3, question).await
}

async fn respond(
    file: PositionsFile,
    instance: &InstanceId,
    surface: &Surface,
    world: Option<&WorldId>,
    mut turn: Turn<'_>,
    deadline: Instant,
) -> Result<Response, Problem> {
    let held_bytes = Some(file.likely_bytes()).filter(|bytes| *bytes <= HELD_BYTES);
    let reservation = turn.reserve_download(file.working_bytes() + held_bytes.unwrap_or(0)).await;
    let held = if held_bytes.is_some() { file.up_to(HELD_BYTES).await? } else { None };
    let (length, memory_bytes, body) = match held {
        Some(bytes) => (bytes.len() as u64, bytes.len(), Body::from(bytes)),
        None => {
            let in_time = move |chunk: Result<_, Problem>| match chunk {
                Ok(_) if Instant::now() > deadline => Err("the download took too long".to_owned()),
                chunk => chunk.map_err(|problem| problem.to_string()),
            };
            (file.measure().await?, file.working_bytes(), Body::from_stream(file.chunks().map(in_time)))
        }
    };
    if length == 0 && !file.partial {
        let when = world.map(|world| format!(" in world {world}")).unwrap_or_default();
        let detail =
            format_args!("no player has been on surface {surface} of instance {instance}{when}: see /v1/instances");
        return Err(Problem::new(StatusCode::NOT_FOUND, detail));
    }
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, length.to_string()),
        (header::CONTENT_DISPOSITION, attachment(&format!("{instance}_{surface}.positions"))),
    ];
    let response = (headers, file.partial.then_some([(PARTIAL_HEADER, "true")]), body).into_response();
    Ok(delivery::holding(response, reservation, memory_bytes))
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
