//! A page of paths, visits, actions or suspects as CSV. What JSON has beside the rows goes into headers.

use std::{io, iter};

use axum::{
    body::Body,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use spoor_api::{
    actions::{Actions, Incident},
    coverage::Coverage,
    csv,
    history::{NEXT_HEADER, PARTIAL_HEADER, Paths},
    questions::Near,
};
use spoor_model::{InstanceId, Surface};
use spoor_runtime::Problem;

use crate::questions::cursor::Cursor;

/// The rows are written while the client reads them, so the body holds the points and not their text.
/// `earlier_legs` of its first session ended on earlier pages.
pub fn paths(Paths { sessions, coverage, next }: Paths, first: Cursor, earlier_legs: u32) -> Result<Response, Problem> {
    let rows = sessions.iter().flat_map(|session| &session.legs).map(Vec::len).sum();
    let chunks =
        iter::once(Ok(heading(csv::PATHS_COLUMNS, first == Cursor::FIRST))).chain(csv::paths(sessions, earlier_legs));
    respond(Body::from_stream(stream::iter(chunks)), rows, &coverage, next)
}

pub fn visits(near: Near, (instance, surface): &(InstanceId, Surface), first: Cursor) -> Result<Response, Problem> {
    let body = whole(csv::VISITS_COLUMNS, first == Cursor::FIRST, csv::visits(instance, surface, &near.visits))?;
    respond(body, near.visits.len(), &near.coverage, near.next)
}

pub fn actions(Actions { actions, coverage, next, .. }: Actions, is_first: bool) -> Result<Response, Problem> {
    respond(whole(csv::ACTIONS_COLUMNS, is_first, csv::actions(&actions))?, actions.len(), &coverage, next)
}

pub fn suspects(Incident { players, coverage, next, .. }: Incident, is_first: bool) -> Result<Response, Problem> {
    respond(whole(csv::SUSPECTS_COLUMNS, is_first, csv::suspects(&players))?, players.len(), &coverage, next)
}

fn whole(columns: &str, is_first: bool, rows: io::Result<Vec<u8>>) -> Result<Body, Problem> {
    let rows = rows.map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok([heading(columns, is_first), rows].concat().into())
}

/// Only the first page names the columns, so that a client can join the pages into one file.
fn heading(columns: &str, is_first: bool) -> Vec<u8> {
    if is_first { columns.into() } else { Vec::new() }
}

fn respond(body: Body, rows: usize, coverage: &Coverage, next: Option<String>) -> Result<Response, Problem> {
    // A saved file cannot say that it lacks a part, and unlike recent data, this part will not turn up by itself.
    if coverage.unreadable().next().is_some() {
        let detail = "some stored history cannot be read, and a file would lack it: an admin has to run spoor repair";
        return Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, detail));
    }
    let always = [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::VARY, "accept")];
    let (partial, next) = (coverage.partial.then_some([(PARTIAL_HEADER, "true")]), next.map(|it| [(NEXT_HEADER, it)]));
    Ok((always, [(csv::ROWS_HEADER, rows)], partial, next, body).into_response())
}
