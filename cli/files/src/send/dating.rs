//! Checks a file's dates against what the server has, since the server tells repeated play by wall time alone.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use anyhow::{Result, bail};
use spoor_api::{history::Paths, time};
use spoor_client::{
    history::History,
    selection::{Period, Selection},
    server::Server,
};
use spoor_model::{InstanceId, PlayerId, Window};

use super::{
    shift::{MAX_SKEW_MS, Shift},
    trail::{Pin, SLACK_MS, Trail},
};

/// So many of an instance's players are looked for: those who move the most.
const PLAYERS_ASKED: usize = 4;
/// How far before its guessed date a log is looked for, in steps.
const REACHES_MS: [i64; 4] = [MAX_SKEW_MS, 2 * DAY_MS, 30 * DAY_MS, 36_500 * DAY_MS];
const DAY_MS: i64 = 86_400_000;
/// How long the search of one instance may take.
const PATIENCE: Duration = Duration::from_secs(20);

type Players = BTreeMap<PlayerId, Trail>;

/// The shift of each instance that needs one. It fails if a guess would put the file over other play. A server that
/// gives no history, as to a token that may only ingest, changes nothing.
pub async fn shifts(
    server: &Server,
    trails: &BTreeMap<InstanceId, Players>,
    is_guess: bool,
) -> Result<BTreeMap<InstanceId, Shift>> {
    let (history, mut shifts) = (History::new(server)?, BTreeMap::new());
    for (instance, players) in trails {
        let mut matches = Vec::new();
        let search = tokio::time::timeout(PATIENCE, search(&history, instance, players, is_guess, &mut matches)).await;
        let is_answered = matches!(search, Ok(Ok(())));
        let shift = if is_guess { Shift::of_guess(matches) } else { Shift::of_clock(&matches) };
        if is_guess
            && let Ok(Ok(Some((player, time_ms)))) =
                tokio::time::timeout(PATIENCE, clash(&history, instance, players, &shift)).await
        {
            bail!(
                "it has no wall times, and its date would put it over other play of {} on instance {} at {}. \
                 Give the time of its first row, as in --start '2026-01-31 18:00'. Nothing was sent",
                player.as_str().escape_debug(),
                instance.as_str().escape_debug(),
                time::spell(time_ms)
            );
        }
        shifts.extend(shift.most_ms().map(|_| (instance.clone(), shift)));
        if !is_answered {
            break;
        }
    }
    Ok(shifts)
}

/// Looks for the file's play, further and further back until some is found.
async fn search(
    history: &History,
    instance: &InstanceId,
    players: &Players,
    is_guess: bool,
    matches: &mut Vec<[Pin; 2]>,
) -> Result<()> {
    let mut asked = Vec::from_iter(players.iter().filter(|(_, trail)| trail.moves > 0));
    asked.sort_by_key(|(_, trail)| Reverse(trail.moves));
    for reach_ms in &REACHES_MS[..if is_guess { REACHES_MS.len() } else { 1 }] {
        let had_any = !matches.is_empty();
        for (player, trail) in asked.iter().take(PLAYERS_ASKED) {
            let own = trail.window();
            let window = Window { from_ms: own.from_ms - reach_ms, to_ms: own.to_ms + MAX_SKEW_MS };
            let page = page(history, instance, Some(player), window, None).await?;
            matches.extend(page.sessions.iter().flat_map(|session| trail.matches(session)));
        }
        // One more step finds the rest of a log whose game was paused for long.
        if had_any {
            break;
        }
    }
    Ok(())
}

/// A player who has other play where the file would be, and when.
async fn clash(
    history: &History,
    instance: &InstanceId,
    players: &Players,
    shift: &Shift,
) -> Result<Option<(PlayerId, i64)>> {
    let own = players.values().map(Trail::window).fold(Window::NEVER, Window::union);
    // With these margins, an earlier copy is seen whole.
    let length_ms = own.to_ms - own.from_ms;
    let window = Window { from_ms: shift.moved(own.from_ms) - length_ms, to_ms: shift.moved(own.to_ms) + length_ms };
    let trails = BTreeMap::from_iter(players.iter().map(|(player, trail)| (player.as_str().to_lowercase(), trail)));
    let mut cursor = None;
    loop {
        let page = page(history, instance, None, window, cursor).await?;
        for session in page.sessions {
            let Some(trail) = trails.get(&session.player_id.as_str().to_lowercase()) else { continue };
            let is_in_step = |pin: &Pin| (shift.moved(pin.time_ms) - pin.time_ms - pin.lag_ms).abs() <= SLACK_MS;
            if !trail.matches(&session).iter().flatten().any(is_in_step)
                && let Some(time_ms) = trail.clash_ms(&session, |time_ms| shift.moved(time_ms))
            {
                return Ok(Some((session.player_id, time_ms)));
            }
        }
        cursor = page.next;
        if cursor.is_none() {
            return Ok(None);
        }
    }
}

async fn page(
    history: &History,
    instance: &InstanceId,
    player: Option<&PlayerId>,
    window: Window,
    cursor: Option<String>,
) -> Result<Paths> {
    let period = Period { from: Some(window.from_ms.max(0)), to: Some(window.to_ms), world: None };
    let selection = Selection { instance: Some(instance.clone()), player: player.cloned(), period, surface: None };
    let mut query = selection.query(&[("limit", &10_000)]);
    query.extend(cursor.map(|cursor| ("cursor", cursor)));
    history.page("/v1/paths", &query).await
}
