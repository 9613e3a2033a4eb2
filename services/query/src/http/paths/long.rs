//! A session that is larger than a page, for a caller who takes sessions only whole. Its JSON is written a part at a
//! time while the client reads it, so its memory does not grow with its length.

use std::{io, iter, sync::Arc, vec};

use axum::{body::Body, http::StatusCode};
use futures_util::{StreamExt, stream};
use spoor_api::history::{Paths, SessionPath};
use spoor_runtime::Problem;

use super::{Row, Shape};
use crate::{
    limits::compute,
    questions::page::{Found, Page},
    reading::View,
};

/// The page whose only session has these parts. Any fault breaks the connection.
pub fn body(view: View, parts: Vec<Found>, shape: Shape, next: Option<String>) -> Result<Body, Problem> {
    let (view, heading) = (Arc::new(view), parts.first().map(|first| first.path(Vec::new())));
    let opening = opening(heading).map_err(fault)?;
    let rest = stream::try_unfold(Some((parts.into_iter(), Legs::default())), move |state| {
        step(view.clone(), shape, next.clone(), state)
    });
    let text = stream::iter(iter::once(Ok(opening))).chain(rest);
    Ok(Body::from_stream(text.map(|text| text.map_err(|problem: Problem| io::Error::other(problem.to_string())))))
}

/// What is left to write, until the page has been closed.
type State = Option<(vec::IntoIter<Found>, Legs)>;

async fn step(
    view: Arc<View>,
    shape: Shape,
    next: Option<String>,
    state: State,
) -> Result<Option<(Vec<u8>, State)>, Problem> {
    let Some((mut parts, mut legs)) = state else { return Ok(None) };
    let Some(part) = parts.next() else {
        // Only now is it known what the answer lacks.
        let rest = Paths { sessions: Vec::new(), coverage: view.coverage(), next };
        return Ok(Some((legs.close(&rest).map_err(fault)?, None)));
    };
    let mut page = Page::of(part);
    page.read_pieces(&view, usize::MAX).await?;
    compute(move || {
        let rows = page.sessions.into_values().flat_map(|found| shape.path(found).legs);
        Ok(Some((legs.write(rows).map_err(fault)?, Some((parts, legs)))))
    })
    .await?
}

fn fault(error: serde_json::Error) -> Problem {
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error)
}

const PAGE_OPENING: &str = r#"{"sessions":["#;
/// `legs` is a session's last field.
const SESSION_CLOSING: &str = "]}";

/// The page up to where its session's first leg begins.
fn opening(session: Option<SessionPath>) -> serde_json::Result<Vec<u8>> {
    let session = serde_json::to_string(&session)?;
    Ok([PAGE_OPENING, session.trim_end_matches(SESSION_CLOSING)].concat().into())
}

/// Writes legs, and leaves the last one open for the next part.
#[derive(Default)]
struct Legs {
    last: Option<Row>,
}

impl Legs {
    fn write(&mut self, legs: impl Iterator<Item = Vec<Row>>) -> serde_json::Result<Vec<u8>> {
        let mut text = Vec::new();
        for (number, leg) in legs.filter(|leg| !leg.is_empty()).enumerate() {
            if number > 0 || self.last.as_ref() != leg.first() {
                text.extend(if self.last.is_some() { "],[" } else { "[" }.bytes());
                serde_json::to_writer(&mut text, &leg[0])?;
            }
            for row in &leg[1..] {
                text.push(b',');
                serde_json::to_writer(&mut text, row)?;
            }
            self.last = leg.last().copied();
        }
        Ok(text)
    }

    /// `rest` is the page without its session.
    fn close(&self, rest: &Paths) -> serde_json::Result<Vec<u8>> {
        let (leg, rest) = (if self.last.is_some() { "]" } else { "" }, serde_json::to_string(rest)?);
        Ok([leg, SESSION_CLOSING, rest.trim_start_matches(PAGE_OPENING)].concat().into())
    }
}
