//! What a store is given of the directives that NATS has from another store.

use spoor_model::{InstanceId, Partition};
use spoor_privacy::{Directive, Directives, Erasure, Mode};
use spoor_store::{Log, Store, StoreError, unless_damaged};

/// The directives to add to `own`, so that all whom `theirs` conceal stay so, and all that they erase, undo or revoke.
pub fn carried_over(own: &Directives, theirs: &Directives) -> Vec<Directive> {
    let stricter =
        theirs.modes.iter().filter(|(player, mode)| ![**mode, Mode::Untracked].contains(&own.mode(**player)));
    let mut directives: Vec<_> = stricter.map(|(&player, &mode)| Directive::Privacy { player, mode }).collect();
    let undone =
        theirs.undone.values().filter(|it| own.undone.get(&it.backfill).is_none_or(|own| own.sent_ms < it.sent_ms));
    directives.extend(undone.cloned().map(Directive::Undo));
    directives.extend(own.tokens.lacking(&theirs.tokens).into_iter().map(Directive::Token));
    // The streams may still hold their erasures under their numbers, which no later directive may take.
    let used = theirs.erasures.last().map_or(0, |erasure| erasure.number).saturating_sub(own.count);
    directives.resize(directives.len().max(used as usize), Directive::nothing());
    for erasure in lacking(own, theirs) {
        let number = own.count + directives.len() as u64 + 1;
        directives.push(Directive::Erase(Erasure { number, ..erasure.clone() }));
    }
    directives
}

/// An instance of which the store would lose history or terrain by that. A player's name means the same person
/// everywhere, but another cluster may give an instance's id to another server.
pub async fn instance_at_risk(
    store: &Store,
    partitions: u16,
    own: &Directives,
    theirs: &Directives,
) -> Result<Option<InstanceId>, StoreError> {
    for erasure in lacking(own, theirs).filter(|erasure| erasure.player.is_none()) {
        let Some(instance) = &erasure.instance else { continue };
        let partition = Partition::of(instance.as_str(), partitions);
        let has_history = unless_damaged(Log::new(store.clone(), partition).load().await)?.is_none_or(|catalog| {
            let mut segments = catalog.places().flatten().chain(catalog.pages().map(|page| &page.outline));
            segments.any(|it| erasure.has_place(&it.instance, &it.surface) && erasure.window.overlaps(it.reach()))
        });
        let has_terrain = unless_damaged(Log::atlases(store.clone(), partition).load().await)?.is_none_or(|atlas| {
            atlas.sheets.iter().any(|sheet| erasure.has_place(&sheet.place.instance, &sheet.place.surface))
        });
        if has_history || has_terrain {
            return Ok(Some(instance.clone()));
        }
    }
    Ok(None)
}

/// Their erasures that `own` has under no number.
fn lacking<'a>(own: &'a Directives, theirs: &'a Directives) -> impl Iterator<Item = &'a Erasure> {
    theirs.erasures.iter().filter(|erasure| {
        let mut then = own.erasures.iter().filter(|known| known.ordered_ms == erasure.ordered_ms);
        !then.any(|known| Erasure { number: erasure.number, ..known.clone() } == **erasure)
    })
}

/// The directives that follow `own`, if `sum` is what they add up to, as NATS has it from version 0.1. A sum does not
/// say which change of a mode had which number, and nothing depends on that. Empty if the two do not fit.
pub fn rest_of(own: &Directives, sum: &Directives) -> Vec<Directive> {
    let gone = own.modes.keys().filter(|player| !sum.modes.contains_key(player));
    let mut changes = (sum.modes.keys().filter(|player| own.mode(**player) != sum.mode(**player)).chain(gone))
        .map(|&player| Directive::Privacy { player, mode: sum.mode(player) });
    let rest = (own.count + 1..=sum.count).map(|number| match sum.erasures.iter().find(|it| it.number == number) {
        Some(erasure) => Directive::Erase(erasure.clone()),
        None => changes.next().unwrap_or_else(Directive::nothing),
    });
    let rest = rest.collect();
    if changes.next().is_none() && sum.erasures.starts_with(&own.erasures) { rest } else { Vec::new() }
}
