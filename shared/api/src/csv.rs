//! Every CSV (RFC 4180) that Spoor writes: the map's downloads, which query serves, and `spoor export`'s.
//!
//! Names are other people's text, and a spreadsheet runs a cell that starts like a formula. An apostrophe in front
//! makes it text.

use std::io;

use csv::{QuoteStyle, Terminator, Writer, WriterBuilder};
use jiff::Timestamp;
use serde::Serialize;
use spoor_model::{InstanceId, InstanceName, Kind, PlayerId, Surface, WorldId};
use spoor_paths::{EndReason, SessionId};

use crate::{
    actions::{Action, Scene, Suspect, TargetCount},
    history::SessionPath,
    questions::Visit,
};

/// What `Accept` names to get a page as CSV.
pub const MEDIA_TYPE: &str = "text/csv";

/// The response header that counts a page's rows, without the line of column names.
pub const ROWS_HEADER: &str = "spoor-rows";

/// The line before the rows of [`paths`]. Without the byte order mark, Excel misreads names that are not ASCII.
pub const PATHS_COLUMNS: &str = "\u{feff}playerId,instanceId,surface,time,timeMs,tick,x,y,kind,sessionId,leg\r\n";

/// The line before the rows of [`visits`].
pub const VISITS_COLUMNS: &str = "\u{feff}playerId,kind,instanceId,surface,enter,exit,closest,distance,worldId\r\n";

/// The line before the rows of [`export`].
pub const EXPORT_COLUMNS: &str = "playerId,instanceId,surface,kind,sessionId,leg,utc,timeMs,tick,x,y\r\n";

/// The line before the rows of [`session`].
pub const SESSIONS_COLUMNS: &str = "playerId,instanceId,instanceName,worldId,surface,kind,sessionId,\
    startUtc,endUtc,startMs,endMs,playedMs,distance,endReason,cut\r\n";

/// The line before the rows of [`actions`].
pub const ACTIONS_COLUMNS: &str = "\u{feff}playerId,instanceId,surface,action,target,owner,\
    count,x,y,left,top,right,bottom,remote,utc,timeMs,tick\r\n";

/// The line before the rows of [`exported_actions`]: the same without the byte order mark.
pub const EXPORTED_ACTIONS_COLUMNS: &str = ACTIONS_COLUMNS.split_at('\u{feff}'.len_utf8()).1;

/// The line before the rows of [`suspects`].
pub const SUSPECTS_COLUMNS: &str = "\u{feff}playerId,removed,removedOfOthers,remote,built,visits,\
    first,last,firstRemoval,lastRemoval,firstSeen,targets,instanceId,surface,worlds,x,y,moment\r\n";

/// A session's totals, as far as it lies in the window.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "`docs/import-export.md` describes the columns")]
pub struct SessionRow {
    pub player_id: PlayerId,
    pub instance_id: InstanceId,
    pub instance_name: Option<InstanceName>,
    pub world_id: Option<WorldId>,
    pub surface: Surface,
    pub kind: Kind,
    pub session_id: SessionId,
    pub start_ms: i64,
    pub end_ms: i64,
    pub played_ms: i64,
    pub distance: f64,
    pub end_reason: Option<EndReason>,
    pub cut: bool,
}

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const ROWS_PER_CHUNK: usize = 256;

/// A row for each point. Each row repeats the names, so a page can be far larger than its points, and comes in chunks.
/// The first session's legs are numbered on from `earlier_legs`.
pub fn paths(sessions: Vec<SessionPath>, mut earlier_legs: u32) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    sessions.into_iter().flat_map(move |session| {
        let names = names_of(&session).map(guarded);
        let (kind, id) = (word(session.kind), session.session_id.to_string());
        let legs = (u64::from(std::mem::take(&mut earlier_legs)) + 1..).zip(session.legs);
        let points: Vec<_> = legs.flat_map(|(leg, points)| points.into_iter().map(move |it| (leg, it))).collect();
        (0..points.len()).step_by(ROWS_PER_CHUNK).map(move |first| {
            let mut rows = writer(&names);
            for &(leg, (time_ms, tick, x, y)) in points[first..].iter().take(ROWS_PER_CHUNK) {
                let point = [utc(time_ms)?, time_ms.to_string(), tick.to_string(), x.to_string(), y.to_string()];
                rows.write_record(names.iter().chain(&point).map(String::as_str).chain([kind, &id, &leg.to_string()]))?;
            }
            finish(rows)
        })
    })
}

/// A row for each visit to a spot of one surface.
pub fn visits(instance: &InstanceId, surface: &Surface, visits: &[Visit]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for Visit { player_id, kind, world_id, enter_ms, exit_ms, closest_ms, distance, .. } in visits {
        let world = world_id.as_ref().map_or("", WorldId::as_str);
        let names = [player_id.as_str(), word(*kind), instance.as_str(), surface.as_str(), world].map(guarded);
        let passage = [utc(*enter_ms)?, utc(*exit_ms)?, utc(*closest_ms)?, distance.to_string()];
        let mut row = writer(&names);
        row.write_record(names[..4].iter().chain(&passage).chain(&names[4..]))?;
        text.extend(finish(row)?);
    }
    Ok(text)
}

/// A row for each of a session's points, and how many those are.
pub fn export(session: &SessionPath) -> io::Result<(Vec<u8>, u64)> {
    let names = names_of(session).map(guarded_reversibly);
    let (mut rows, mut count) = (writer(&names), 0);
    for (leg, points) in (1_u64..).zip(&session.legs) {
        let leg = [word(session.kind).to_owned(), session.session_id.to_string(), leg.to_string()];
        for &(time_ms, tick, x, y) in points {
            let point = [utc(time_ms)?, time_ms.to_string(), tick.to_string(), x.to_string(), y.to_string()];
            rows.write_record(names.iter().chain(&leg).chain(&point))?;
            count += 1;
        }
    }
    Ok((finish(rows)?, count))
}

/// One row of totals.
pub fn session(row: &SessionRow) -> io::Result<Vec<u8>> {
    let instance_name = row.instance_name.as_ref().map_or("", InstanceName::as_str);
    let world = row.world_id.as_ref().map_or("", WorldId::as_str);
    let names = [row.player_id.as_str(), row.instance_id.as_str(), instance_name, world, row.surface.as_str()];
    let names = names.map(|name| if is_negative_integer(name) { name.to_owned() } else { guarded(name) });
    let session = [word(row.kind).to_owned(), row.session_id.to_string(), utc(row.start_ms)?, utc(row.end_ms)?];
    let times = [row.start_ms, row.end_ms, row.played_ms].map(|ms| ms.to_string());
    let rest = [row.distance.to_string(), row.end_reason.map_or("", EndReason::as_str).to_owned(), row.cut.to_string()];
    let mut text = writer(&names);
    text.write_record(names.iter().chain(&session).chain(&times).chain(&rest))?;
    finish(text)
}

/// A row for each action, for a spreadsheet.
pub fn actions(actions: &[Action]) -> io::Result<Vec<u8>> {
    action_rows(actions, guarded)
}

/// The same for an export, whose names can be read back.
pub fn exported_actions(actions: &[Action]) -> io::Result<Vec<u8>> {
    action_rows(actions, guarded_reversibly)
}

fn action_rows(actions: &[Action], guard: fn(&str) -> String) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for Action { player_id, instance_id, surface, action, target, owner, count, x, y, area, remote, tick, time_ms } in
        actions
    {
        let (target, owner) = (target.as_deref().unwrap_or_default(), owner.as_ref().map_or("", PlayerId::as_str));
        let names = [player_id.as_str(), instance_id.as_str(), surface.as_str(), action, target, owner].map(guard);
        let place = [count.to_string(), x.to_string(), y.to_string()];
        let area = area.map(|edges| edges.map(|edge| edge.to_string())).unwrap_or_default();
        let tick = tick.map(|tick| tick.to_string()).unwrap_or_default();
        let rest = [remote.to_string(), utc(*time_ms)?, time_ms.to_string(), tick];
        let mut row = writer(&names);
        row.write_record(names.iter().chain(&place).chain(&area).chain(&rest))?;
        text.extend(finish(row)?);
    }
    Ok(text)
}

/// A row for each player of an incident. Their targets share a cell, as in `mined 14 pipe of bo, built 2 wall`.
pub fn suspects(suspects: &[Suspect]) -> io::Result<Vec<u8>> {
    let in_words = |TargetCount { action, target, owner, count }: &TargetCount| {
        let target = target.as_ref().map(|target| format!(" {target}")).unwrap_or_default();
        let owner = owner.as_ref().map(|owner| format!(" of {owner}")).unwrap_or_default();
        format!("{action} {count}{target}{owner}")
    };
    let mut text = Vec::new();
    for it in suspects {
        let Scene { instance_id, surface, x, y, time_ms, .. } = &it.moment;
        let targets = Vec::from_iter(it.targets.iter().map(in_words)).join(", ");
        let worlds = Vec::from_iter(it.worlds.iter().map(WorldId::as_str)).join(", ");
        let names = [it.player_id.as_str(), &targets, instance_id.as_str(), surface.as_str(), &worlds].map(guarded);
        let counts = [it.removed, it.removed_of_others, it.remote, it.built, it.visits].map(|count| count.to_string());
        let times =
            [Some(it.first_ms), Some(it.last_ms), it.first_removal_ms, it.last_removal_ms, Some(it.first_seen_ms)];
        let times: Vec<_> = times.into_iter().map(|ms| ms.map_or(Ok(String::new()), utc)).collect::<Result<_, _>>()?;
        let moment = [x.to_string(), y.to_string(), utc(*time_ms)?];
        let mut row = writer(&names);
        row.write_record(names[..1].iter().chain(&counts).chain(&times).chain(&names[1..]).chain(&moment))?;
        text.extend(finish(row)?);
    }
    Ok(text)
}

/// A writer of rows with these names. RFC 4180 needs no quotes for a semicolon, spaces at the ends or the start of a
/// comment, but some readers would split, trim or skip such a name. So its rows have all their text in quotes.
fn writer(names: &[String]) -> Writer<Vec<u8>> {
    let is_fragile = |name: &String| {
        name.contains(';') || name.trim() != name || ["#", "//", "```"].iter().any(|start| name.starts_with(start))
    };
    let style = if names.iter().any(is_fragile) { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary };
    WriterBuilder::new().terminator(Terminator::CRLF).quote_style(style).from_writer(Vec::new())
}

fn finish(writer: Writer<Vec<u8>>) -> io::Result<Vec<u8>> {
    writer.into_inner().map_err(|error| error.into_error())
}

/// For a download. In many locales a spreadsheet splits rows at semicolons, so a formula can also start after one.
fn guarded(name: &str) -> String {
    let guard = |part: &str| {
        let is_formula = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_STARTS);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    name.split(';').map(guard).collect::<Vec<_>>().join(";")
}

/// For an export, which `spoor send` can read back. That takes one leading apostrophe off again, so a name that only
/// looks guarded gets one too.
fn guarded_reversibly(name: &str) -> String {
    let is_formula = name.trim_start_matches('\'').trim_start().starts_with(FORMULA_STARTS);
    if is_formula && !is_negative_integer(name) { format!("'{name}") } else { name.to_owned() }
}

/// Such as an instance's id. It is no formula.
fn is_negative_integer(name: &str) -> bool {
    name.strip_prefix('-').is_some_and(|rest| rest.parse::<u64>().is_ok() && !rest.starts_with('+'))
}

fn names_of(session: &SessionPath) -> [&str; 3] {
    [session.player_id.as_str(), session.instance_id.as_str(), session.surface.as_str()]
}

fn word(kind: Kind) -> &'static str {
    if kind == Kind::Camera { "camera" } else { "player" }
}

fn utc(time_ms: i64) -> io::Result<String> {
    Ok(format!("{:.3}", Timestamp::from_millisecond(time_ms).map_err(io::Error::other)?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn session(player: &str, points: usize) -> SessionPath {
        let session = json!({
            "sessionId": "00000000000000ab", "playerId": player, "instanceId": "1", "surface": "nauvis",
            "kind": "player", "startMs": 0, "endMs": null, "endReason": null, "legs": [vec![(0, 60, -1.5, 2.0); points]],
        });
        serde_json::from_value(session).unwrap()
    }

    fn download(session: SessionPath) -> String {
        String::from_utf8(paths(vec![session], 0).flat_map(Result::unwrap).collect()).unwrap()
    }

    #[test]
    fn in_a_download_no_name_starts_a_formula_and_a_negative_number_stays_a_number() {
        let plain = "nauvis,1970-01-01T00:00:00.000Z,0,60,-1.5,2,player,00000000000000ab";
        let quoted = r#""nauvis","1970-01-01T00:00:00.000Z",0,60,-1.5,2,"player","00000000000000ab""#;
        for (name, cell, rest) in [
            ("=1+1", "'=1+1", plain),
            ("@a", "'@a", plain),
            (" -2", "' -2", plain),
            (r#"a,"b""#, r#""a,""b""""#, plain),
            ("a;+1", r#""a;'+1""#, quoted),
            (r#"a; "=1"#, r#""a;' ""=1""#, quoted),
        ] {
            assert_eq!(download(session(name, 1)), format!("{cell},1,{rest},1\r\n"));
        }
    }

    #[test]
    fn a_download_has_each_point_once_across_its_chunks() {
        for points in [0, ROWS_PER_CHUNK, 2 * ROWS_PER_CHUNK + 1] {
            assert_eq!(download(session("ada", points)).lines().count(), points);
        }
    }

    #[test]
    fn in_an_export_names_stay_text_and_negative_numbers_stay_numbers() {
        for (name, written) in [
            ("ada", "ada"),
            ("-5", "-5"),
            ("-5+1", "'-5+1"),
            ("@bo", "'@bo"),
            (" =1", "' =1"),
            ("=A1&\"x\"", "\"'=A1&\"\"x\"\"\""),
            ("'=a", "''=a"),
            ("'a", "'a"),
            ("# a", "\"# a\""),
            ("// a", "\"// a\""),
            ("a,b", "\"a,b\""),
        ] {
            let row = String::from_utf8(export(&session(name, 1)).unwrap().0).unwrap();
            assert!(row.starts_with(&format!("{written},1,")) && row.ends_with(",0,60,-1.5,2\r\n"), "{row}");
        }
    }
}
