//! What each route takes and answers, beyond what all routes share.

use serde_json::{Value, json};

use super::operation::{
    Operation,
    Parameter::{self, Header, InPath, Optional, Required},
    reference, schema,
};
use crate::{access, actions, backfills, csv, events, history, live, packed_paths, privacy, questions, rail, terrain};

const OF_PLAYER: Parameter = InPath("player", "In any case. For `.` or `..`, put `-` here and add `?player=..`.");
const OF_SURFACE: [Parameter; 2] = [InPath("instance", ""), InPath("surface", "")];

const INSTANCE: Parameter = Optional("instance", "Only the game server with this id or display name.");
const SURFACE: Parameter = Optional("surface", "Only surfaces of this name, in any case.");
const PLAYER: Parameter = Optional("player", "Only this player, in any case.");
const KIND: Parameter = Optional("kind", "`player` (the default), `camera` or `all`.");
const FROM: Parameter = Optional(
    "from",
    "The window's start: Unix milliseconds, RFC 3339, or relative, such as `-15m`. 0 is the beginning.",
);
const TO: Parameter = Optional("to", "The window's end, which is part of it, and is not before `from`.");
const WORLD: Parameter = Optional("world", "Only the time of this world: its id, or `latest`. It needs `instance`.");
const TERRAIN_WORLD: Parameter = Optional("world", "A world's id. The default is `latest`.");
const HIDDEN: Parameter =
    Optional("hidden", "`false` leaves hidden players out even for `moderate`, and `true` is refused below it.");
const LIMIT: Parameter = Optional("limit", "The most items in a page: 1 to 10,000, and 1,000 by default.");
const CURSOR: Parameter = Optional("cursor", "The previous page's `next`.");

const TOO_LARGE: &str = "The question is too large. The detail says how to narrow it.";

pub fn by_tag() -> [(&'static str, Vec<Operation>); 19] {
    let access = get(access::PATH, "access", "Find out what the caller may do")
        .gives::<access::Permissions>(200, "Its scopes.")
        .header("Cache-Control", "`no-store`.");
    [
        ("access", vec![access]),
        ("access", super::tokens::routes()),
        ("access", super::logins::routes()),
        ("events", vec![send_events()]),
        ("events", backfills()),
        ("live", vec![live()]),
        ("history", history()),
        ("history", questions()),
        ("history", actions()),
        ("history", vec![revisions()]),
        ("terrain", terrain()),
        ("tags", tags()),
        ("rail", rail()),
        ("zones", super::zones::routes()),
        ("privacy", privacy()),
        ("access", super::audit::operations()),
        ("access", super::shares::routes()),
        ("operations", super::status::operations()),
        ("operations", operations()),
    ]
}

fn get(route: &'static str, id: &str, summary: &str) -> Operation {
    Operation::new("get", route, id, summary)
}

fn text() -> Option<Value> {
    Some(json!({"type": "string"}))
}

/// The last answer is a page that can also be had as CSV.
fn or_csv(operation: Operation) -> Operation {
    operation
        .content(csv::MEDIA_TYPE, text())
        .header("Spoor-Rows", "In CSV, how many rows the page has.")
        .header("Spoor-Partial", "In CSV, present if some recent data could not be reached.")
        .header("Vary", "Includes `accept`.")
}

fn send_events() -> Operation {
    let verbatim = "With `backfill`: keeps every sample, clamps no clock, and allows the coordinate -8388608.";
    let producer = "Any id. With `Spoor-Sequence`, it makes retries safe. Keep one request in flight.";
    let sequence = "Rises with each new request. A retry repeats the number and the body.";
    Operation::new("post", events::PATH, "send_events", "Record events")
        .details(
            "The body is NDJSON, a JSON array or one object, of at most 8 MiB after decompression. One bad event \
             never harms another. A producer moves on only after 200 or 422, splits its batch on 413, and otherwise \
             tries again. With the query `joint=true` and no other, the body holds up to 256 posts in 1 MiB, each a \
             `PostHead` on a line and then its events, and the answer is a `JointAnswer`.",
        )
        .takes(&[
            Optional("instance", "The instance of events that name none: an id or a display name."),
            Optional("backfill", "Puts the events in this backfill's own lane."),
            Optional("verbatim", verbatim),
            Optional("estimated", "The events may be older than they are dated, so a player's erasure covers them."),
            Header("Content-Encoding", "`gzip` or `zstd`."),
            Header("Spoor-Producer", producer),
            Header("Spoor-Sequence", sequence),
            Header("Spoor-Clock", "The sender's time in Unix milliseconds, anew for each try, to correct its skew by."),
            Header("Spoor-Instance", "The sender's instance, so that the status can show a refusal."),
            Header("Spoor-Spool-Age", "For the status: the milliseconds that the oldest unsent event has waited."),
            Header("Spoor-Skipped", "For the status: the unreadable rows since the last request that was answered."),
            Header(
                "Spoor-Generations",
                "`true` asks for `generations`, which tell when to send terrain and tags again.",
            ),
        ])
        .body("application/x-ndjson", reference("AnyEvent"))
        .body("application/json", reference("Events"))
        .gives::<events::Answer>(200, "The accepted events are durable.")
        .gives::<events::Answer>(422, "There were events, and none was good.")
        .answers(400, "A header is wrong, or the body broke off.")
        .answers(403, "An event is for an instance that the token may not post for.")
        .answers(415, "The content encoding is not supported.")
        .answers(429, "Too much is in flight.")
        .answers(503, "NATS cannot be reached, or is full.")
}

fn backfills() -> Vec<Operation> {
    vec![
        get(backfills::PATH, "backfills", "List the files and other backfills that have been sent")
            .takes(&[INSTANCE, LIMIT, CURSOR])
            .gives::<backfills::Backfills>(200, "A page of them. An instance has up to 4,096.")
            .header("Cache-Control", "`no-store`."),
        Operation::new("delete", backfills::UNDO_ROUTE, "undoBackfill", "Undo a backfill")
            .details("Its paths leave every answer until it is sent again, and what it had replaced counts again.")
            .takes(&[InPath("key", "")])
            .gives::<backfills::Backfill>(200, "The directive is durable.")
            .answers(404, "There is no such backfill."),
    ]
}

fn live() -> Operation {
    get(live::PATH, "live", "Watch players move")
        .details(
            "A WebSocket. The server sends `LiveFrame`s, a snapshot first, and the viewer may send `LiveRequest`s. A \
             player who has moved a tile goes out in the next frame, and a smaller change after 250 ms. Frames are at \
             least 50 ms apart, and a slow viewer gets fewer, newer ones. Backfills, and events that arrive over 60 s \
             late, are not live.\n\nWith `format=compact` there is no filter, and nothing comes unasked. The viewer \
             sends `CompactLiveRequest`s, each of which gets a `CompactLiveAnswer`. Who is online where, and the \
             positions on one instance, then come as the binary frames that `docs/formats.md` describes.",
        )
        .takes(&[INSTANCE, SURFACE, PLAYER, Optional("kind", "Bodies (the default), cameras, or both.")])
        .takes(&[Optional("format", "`json` (the default), or `compact`, which the map uses.")])
        .gives::<live::Frame>(101, "The socket is open. In JSON, each text message is one frame.")
        .answers(503, "The server has its limit of viewers.")
}

fn history() -> Vec<Operation> {
    let instances = get("/v1/instances", "instances", "List instances, their worlds and their surfaces")
        .takes(&[INSTANCE, SURFACE, FROM, TO, WORLD])
        .takes(&[Optional("erased", "Adds the list `erased` to the first page.")])
        .takes(&[Optional("limit", "Asks for pages of up to this many instances: 1 to 10,000."), CURSOR])
        .takes(&[Header("If-None-Match", "An `ETag` from before. The answer may then be up to 2 s old.")])
        .gives::<history::Instances>(200, "Every instance that matches, or one page of them.")
        .header("ETag", "Changes with the answer.")
        .header("Cache-Control", "`no-store`.")
        .answers(304, "It is as it was.")
        .header("ETag", "As before.")
        .header("Cache-Control", "`no-store`.")
        .answers(422, TOO_LARGE);
    let paths = get("/v1/paths", "paths", "Get the simplified paths in a window")
        .details(
            "Open sessions are included. Legs reach to the first point on or beyond each edge of the window. \
             `Accept: application/vnd.spoor.paths` gets the same page in a compact binary form. \
             `Accept: text/csv` gets a row for each point, for a spreadsheet. Only the page without a `cursor` names \
             the columns, so the pages join into one file. A file cannot say what it lacks, so unreadable history is \
             a 500.",
        )
        .takes(&[INSTANCE, SURFACE, FROM, TO, WORLD, PLAYER, KIND, HIDDEN])
        .takes(&[Optional("cut", "Ends legs exactly at the window's edges. It is the default for CSV.")])
        .takes(&[Optional("tolerance", "Fewer points, with samples up to this many tiles from the path.")])
        .takes(&[Optional("limit", "The most sessions in a page: 1 to 10,000, and 1,000 by default."), CURSOR])
        .takes(&[Optional("points", "A page also ends at about this many points: 500,000 by default, and at most.")])
        .takes(&[Optional("split", "Lets a page end inside a session that is too large. It is the default for CSV.")])
        .answers(422, TOO_LARGE)
        .gives::<history::Paths>(200, "One page.")
        .content(packed_paths::MEDIA_TYPE, None)
        .header("Spoor-Next", "The page's `next`, if it has one.");
    let activity = get("/v1/activity", "activity", "Count the players online over time")
        .takes(&[INSTANCE, SURFACE, FROM, TO, WORLD, PLAYER])
        .takes(&[Optional("step", "Milliseconds in a bucket. There may be up to 5,000 buckets.")])
        .takes(&[Optional("of", "Adds `removed` to each bucket. It needs a token, as actions do.")])
        .gives::<history::Activity>(200, "The buckets.")
        .answers(422, TOO_LARGE);
    let file = "/v1/instances/{instance}/surfaces/{surface}/positions";
    let positions = get(file, "positions", "Download a surface's history in Clusterio's format")
        .takes(&OF_SURFACE)
        .takes(&[Optional("world", "Only the time of this world: its id, or `latest`.")])
        .answers(200, "The file `<instance>_<surface>.positions`.")
        .content("application/octet-stream", None)
        .header("Content-Disposition", "The file's name.")
        .header("Spoor-Partial", "Present if some recent data could not be reached.")
        .answers(404, "Nobody has been there.")
        .answers(422, "The format cannot hold that many names.")
        .answers(500, "Part of the file cannot be read.")
        .answers(503, "An erasure is being applied to the surface.");
    vec![instances, or_csv(paths), activity, positions]
}

fn questions() -> Vec<Operation> {
    let place = [Required("instance", "The game server."), Required("surface", "The planet or platform.")];
    let filters = [FROM, TO, Optional("world", "Only the time of this world: its id, or `latest`."), PLAYER];
    let near = get("/v1/near", "near", "Find who was near a place")
        .details(
            "A pass between two samples counts, and a jump over the place does not. A window that begins in the future \
             is refused.\n\n\
             `Accept: text/csv` gets a row for each visit, in pages like those of `/v1/paths`.",
        )
        .takes(&place)
        .takes(&filters)
        .takes(&[Required("x", "Tiles east."), Required("y", "Tiles south.")])
        .takes(&[Optional("radius", "In tiles, and 32 by default.")])
        .takes(&[Optional("kind", "`player`, `camera` or `all` (the default)."), LIMIT, CURSOR])
        .gives::<questions::Near>(200, "One page.")
        .header("Spoor-Next", "In CSV, the cursor of the next page, if there is one.");
    let at = get("/v1/at", "at", "Find where everyone was at a moment")
        .takes(&[Required("time", "Unix milliseconds, RFC 3339, `now`, or relative, such as `-15m`.")])
        .takes(&[INSTANCE, SURFACE, PLAYER, KIND])
        .gives::<questions::Moment>(200, "The positions.");
    let players = get("/v1/players", "players", "List players, where they were last seen, and how much they played")
        .takes(&[INSTANCE, SURFACE, FROM, TO, WORLD, PLAYER, LIMIT, CURSOR])
        .gives::<questions::Players>(200, "One page.");
    let journey = get("/v1/players/{player}/journey", "journey", "Follow a player across instances and surfaces")
        .takes(&[OF_PLAYER, INSTANCE, SURFACE, FROM, TO, WORLD, KIND, LIMIT, CURSOR])
        .gives::<questions::Journey>(200, "One page.");
    let sessions = get("/v1/sessions", "sessions", "List sessions, with their time and distance in a window")
        .takes(&[INSTANCE, SURFACE, FROM, TO, WORLD, PLAYER, KIND, HIDDEN, LIMIT, CURSOR])
        .gives::<questions::Sessions>(200, "One page.");
    let heatmap = get("/v1/heatmap", "heatmap", "Add up the time spent in each cell of a surface")
        .takes(&place)
        .takes(&filters)
        .takes(&[
            KIND,
            Optional("of", "Counts things in place of time, without `kind`. It needs a token, as actions do."),
            Optional("cell", "A cell's side: 1 to 65,536 tiles, and 8 by default."),
            Optional("minX", "Leaves out the cells wholly west of this."),
            Optional("minY", "Leaves out the cells wholly north of this."),
            Optional("maxX", "Leaves out the cells wholly east of this. It is not below `minX`."),
            Optional("maxY", "Leaves out the cells wholly south of this. It is not below `minY`."),
        ])
        .gives::<questions::Heatmap>(200, "The cells.");
    [or_csv(near), at, players, journey, sessions, heatmap].map(|question| question.answers(422, TOO_LARGE)).into()
}

fn actions() -> Vec<Operation> {
    let filtered = |operation: Operation| {
        operation
            .details(
                "It needs a token even if `--anonymous` names `history`. An action is in a circle or a box if its point \
                 or its area touches that. `gaps` tells when there may have been more.\n\n\
                 `Accept: text/csv` gets the rows, in pages like those of `/v1/paths`.",
            )
            .takes(&[INSTANCE, SURFACE, FROM, TO, WORLD, PLAYER, HIDDEN])
            .takes(&[
                Optional("action", "Only these, with commas between. `removals` is short for the three removals."),
                Optional("target", "Only actions on this, in any case."),
                Optional("owner", "Only actions on this player's things, in any case."),
                Optional("minCount", "Only actions with at least this `count`."),
                Optional("x", "A circle's centre, in tiles east. It needs `y`."),
                Optional("y", "A circle's centre, in tiles south. It needs `x`."),
                Optional("radius", "In tiles, and 32 by default. It needs `x` and `y`."),
                Optional("minX", "A box's west edge."),
                Optional("minY", "A box's north edge."),
                Optional("maxX", "A box's east edge. It is not below `minX`."),
                Optional("maxY", "A box's south edge. It is not below `minY`."),
            ])
            .takes(&[LIMIT, CURSOR])
    };
    let list = filtered(get(actions::PATH, "actions", "List what players did"));
    let incident = filtered(get(actions::INCIDENT_PATH, "incident", "Rank the players who removed things at a place"));
    let paged = |page| {
        or_csv(page)
            .header("Spoor-Next", "In CSV, the cursor of the next page, if there is one.")
            .answers(422, TOO_LARGE)
    };
    [list.gives::<actions::Actions>(200, "One page."), incident.gives::<actions::Incident>(200, "One page.")]
        .map(paged)
        .into()
}

fn revisions() -> Operation {
    get(crate::revisions::PATH, "revisions", "Find out whether earlier answers still hold")
        .details("Poll this, and ask a question again when a revision that it depends on changes. It reads no store.")
        .gives::<crate::revisions::Revisions>(200, "The revisions as they are now.")
        .header("Cache-Control", "`no-store`.")
}

fn terrain() -> Vec<Operation> {
    let when = [
        Optional("time", "As it was charted then. It needs the scope `history`."),
        Optional("world", "A world's id, or `latest`. The default is the one that ran at `time`."),
    ];
    let summary = get(terrain::PATH, "terrain", "Find out what is charted")
        .details("Poll this, and ask for tiles again only when `version` changes.")
        .takes(&OF_SURFACE)
        .takes(&when)
        .gives::<terrain::Terrain>(200, "It has no chunks if nothing is charted.")
        .header("Cache-Control", "`no-store`.");
    let cached = |tile: Operation| tile.header("ETag", "").header("Cache-Control", "`private, no-cache`.");
    let tile = get(
        "/v1/instances/{instance}/surfaces/{surface}/tiles/{z}/{x}/{y}.png",
        "tile",
        "Get a square of terrain",
    )
    .details("It is 256 pixels a side, and transparent where uncharted. Its top left corner is at (x, y) × 256 × 2^z.")
    .takes(&OF_SURFACE)
    .takes(&[InPath("z", "At 0 a pixel is one of the game's tiles. Each level doubles that.")])
    .takes(&[InPath("x", ""), InPath("y", ""), Header("If-None-Match", "An `ETag` from before.")])
    .takes(&when);
    let tile = cached(tile.answers(200, "The picture.").content("image/png", None));
    let list = get(terrain::TILES_PATH, "tiles", "Find out which picture each tile has")
        .details(
            "Download only the tiles whose `version` you lack. The range includes its edges, and has up to 256 tiles.",
        )
        .takes(&OF_SURFACE)
        .takes(&[
            Required("z", "The level."),
            Required("minX", "The first column."),
            Required("minY", "The first row."),
        ])
        .takes(&[Required("maxX", "The last column."), Required("maxY", "The last row.")])
        .takes(&when)
        .gives::<terrain::Tiles>(200, "A row for every tile in the range.")
        .header("Cache-Control", "`no-store`.");
    let changes = get(terrain::CHANGES_PATH, "changes", "Find when the terrain in a circle changed")
        .details("First charting is no change, and neither is a reset.")
        .takes(&OF_SURFACE)
        .takes(&[Required("x", "Tiles east."), Required("y", "Tiles south.")])
        .takes(&[Optional("radius", "In tiles, and 32 by default."), FROM, TO])
        .takes(&[Optional("world", "Only this world: its id, or `latest`.")])
        .takes(&[Optional("limit", "The most rows, and 1,000 by default. Near moments are joined to keep within it.")])
        .gives::<terrain::Changes>(200, "The changes.")
        .header("Cache-Control", "`no-store`.");
    vec![summary, cached(tile.answers(304, "It looks as it did.")), list, changes]
}

fn tags() -> Vec<Operation> {
    use crate::tags::{HISTORY_PATH, PATH, PLACES_PATH, Places, TagHistory, Tags};

    let time = Optional("time", "As they were then, in that time's world. It needs the scope `history`.");
    let world = Optional("world", "Those of this world, whichever ran at the time: its id, or `latest`.");
    let standing = get(PATH, "tags", "Get the tags on a surface's map")
        .takes(&OF_SURFACE)
        .takes(&[time, world, Header("If-None-Match", "An `ETag` from before.")])
        .gives::<Tags>(200, "It has no tags if the surface is not known.")
        .header("ETag", "Changes with the answer.")
        .header("Cache-Control", "`no-store`.")
        .answers(304, "It is as it was.")
        .header("ETag", "As before.")
        .header("Cache-Control", "`no-store`.");
    let places = get(PLACES_PATH, "places", "Find tags by how they read")
        .takes(&[Required("name", "What a label has in it, in any case. It may be rich text.")])
        .takes(&[Optional("sentence", "Finds the labels that are in `name` as whole words, the longest first.")])
        .takes(&[INSTANCE, SURFACE, time, world])
        .takes(&[Optional("from", "Also those that stood at any time from this to `time`. It needs `history`.")])
        .takes(&[Optional("limit", "The most places: 1 to 10,000, and 1,000 by default.")])
        .gives::<Places>(200, "The best matches.")
        .header("Cache-Control", "`no-store`.");
    let history = get(HISTORY_PATH, "tagHistory", "List how tags were added, changed and removed")
        .details("It names the authors, so it needs a token even if `--anonymous` names `history`.")
        .takes(&[INSTANCE, SURFACE, FROM, TO, WORLD, PLAYER, LIMIT, CURSOR])
        .gives::<TagHistory>(200, "One page.");
    [standing, places, history].map(|operation| operation.answers(422, TOO_LARGE)).into()
}

fn rail() -> Vec<Operation> {
    let plan = get(rail::SOCKET_ROUTE, "plan", "Plan railways over a surface")
        .details(
            "A WebSocket. Send a `RailRequest` as text whenever an end moves. The search is kept between requests.",
        )
        .takes(&OF_SURFACE)
        .takes(&[TERRAIN_WORLD])
        .gives::<rail::Answer>(101, "The socket is open. Each text message is one answer.");
    let geometries = get(rail::GEOMETRIES_PATH, "geometries", "List the pieces of each geometry")
        .gives::<rail::Geometries>(200, "They change only with the server's version.");
    let code = [
        Optional("geometry", "`2.0`, which is the default, or `legacy`."),
        Required("from", "The start, as `X,Y,DIR`."),
        Required("pieces", ""),
        Optional("bits", "The path code, which a line of no pieces does without."),
    ];
    let line = get(rail::LINE_PATH, "line", "Turn a path code into its moves and its blueprint")
        .takes(&code)
        .gives::<rail::Line>(200, "The line. It is not checked against any terrain.")
        .answers(400, "That is no line.");
    let check = get(rail::CHECK_ROUTE, "checkLine", "Check a path code against a surface's terrain")
        .takes(&OF_SURFACE)
        .takes(&[TERRAIN_WORLD])
        .takes(&code)
        .gives::<rail::Check>(200, "The pieces that cannot be built.")
        .header("Cache-Control", "`no-store`.")
        .answers(400, "That is no line.");
    vec![plan, geometries, line, check]
}

fn privacy() -> Vec<Operation> {
    let erase = |route, target: &[Parameter], id, summary| {
        Operation::new("delete", route, id, summary)
            .takes(target)
            .takes(&[
                Optional("from", "Erase only from this time on."),
                Optional("to", "Erase only up to this time, which is not before `from`."),
                Optional("dryRun", "Only count."),
            ])
            .gives::<privacy::DryRun>(200, "What a dry run would erase.")
            .gives::<privacy::ErasureStatus>(
                202,
                "The directive is durable. `Location` tells when the last byte is gone.",
            )
    };
    let world =
        "Erase only the time of this world of the instance: its id, or `latest`. The window must reach into it.";
    vec![
        erase("/v1/players/{player}", &[OF_PLAYER], "erasePlayer", "Erase a player's history")
            .takes(&[Optional("instance", "Erase only what they did on this game server."), Optional("world", world)]),
        erase("/v1/instances/{instance}", &[InPath("instance", "")], "eraseInstance", "Erase an instance's history")
            .takes(&[Optional("world", world)]),
        erase("/v1/instances/{instance}/surfaces/{surface}", &OF_SURFACE, "eraseSurface", "Erase a surface's history")
            .takes(&[Optional("allSpellings", "Also erase the spellings of its name that a filter matches.")])
            .takes(&[Optional("world", world)]),
        get(privacy::ERASURES_PATH, "erasures", "List the erasures, with the state of each")
            .takes(&[Optional("limit", "The most erasures in a page."), Optional("cursor", "The last page's `next`.")])
            .gives::<privacy::Erasures>(200, "A page of them."),
        get(privacy::LIST_PATH, "modes", "List who is hidden or untracked")
            .details("The names come from history. The filters keep those who played there and then.")
            .takes(&[INSTANCE, SURFACE, FROM, TO, WORLD])
            .gives::<privacy::PlayerModes>(200, "Those who are not visible.")
            .answers(422, "There is too much history to look through."),
        get("/v1/erasures/{id}", "status", "Find out whether an erasure has finished")
            .takes(&[InPath("id", "")])
            .gives::<privacy::ErasureStatus>(200, "How far it has got.")
            .answers(404, "There is no such erasure."),
        Operation::new("put", "/v1/players/{player}/privacy", "set_mode", "Set who may see a player")
            .details("A token that is limited to instances gets 403 unless the player has played on one of them.")
            .takes(&[OF_PLAYER])
            .body("application/json", schema::<privacy::Privacy>())
            .gives::<privacy::ModeSet>(200, "The directive is durable.")
            .answers(400, "The body is not a mode alone."),
        get("/v1/players/{player}/privacy", "mode", "Find out who may see a player")
            .takes(&[OF_PLAYER])
            .gives::<privacy::Privacy>(200, "Their mode."),
    ]
}

fn operations() -> Vec<Operation> {
    let plain =
        |route, id, summary, meaning| get(route, id, summary).answers(200, meaning).content("text/plain", text());
    vec![
        plain("/healthz", "liveness", "Whether the process runs", "It does."),
        plain("/readyz", "readiness", "Whether the service can do its work", "Every check passes.")
            .answers(503, "It is stopping, or the named checks fail."),
        plain("/metrics", "metrics", "Metrics for Prometheus", "The text exposition format."),
        get("/openapi.json", "openapi", "This description")
            .answers(200, "An OpenAPI 3.1 document.")
            .content("application/json", None),
    ]
}
