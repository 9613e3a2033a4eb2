//! A row of totals for each session, with the names that only the list of instances has.

use spoor_api::{csv::SessionRow, history::Instance, questions::SessionTotals};

pub fn row(totals: SessionTotals, instance: Option<&Instance>) -> SessionRow {
    let SessionTotals { player_id, session, first_seen_ms, last_seen_ms, played_ms } = totals;
    // The first world covers all that came before it.
    let worlds = instance.map_or(&[][..], |instance| &instance.worlds);
    let world = worlds.iter().rfind(|world| world.from_ms <= first_seen_ms).or(worlds.first());
    SessionRow {
        player_id,
        instance_id: session.instance_id,
        instance_name: instance.and_then(|instance| instance.name.clone()),
        // A file gets passed on, so it never holds a map's seed.
        world_id: world.map(|world| world.public_id.as_ref().unwrap_or(&world.world_id).clone()),
        surface: session.surface,
        kind: session.kind,
        session_id: session.session_id,
        start_ms: first_seen_ms,
        end_ms: last_seen_ms,
        played_ms,
        distance: session.distance,
        end_reason: session.end_reason,
        cut: session.start_ms < first_seen_ms || session.end_ms.is_some_and(|end_ms| last_seen_ms < end_ms),
    }
}
