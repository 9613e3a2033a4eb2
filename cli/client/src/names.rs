//! Finds the instance, surface or player that someone means, and suggests names where there is none.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use spoor_api::{
    actions::{self, Actions},
    history::{Instance, Instances},
    questions::Players,
};
use spoor_model::{InstanceId, PlayerId, Surface, spelling};

use crate::{
    history::{History, why_partial},
    output::{self, safe},
    selection::Selection,
};

/// Before an id, it says that no display name is meant.
const ID: &str = "id:";
const SUGGESTIONS: usize = 5;
/// The Jaro-Winkler similarity from which a name passes for a slip of the hand.
const ALIKE: f64 = 0.8;

/// Fails, with suggestions, if a selection names what is not on record. It leaves the instance's id there.
pub async fn resolve(history: &History, selection: &mut Selection) -> Result<()> {
    if selection.instance.is_some() || selection.surface.is_some() {
        let mut known = instances(history).await?;
        if let Some(wanted) = &mut selection.instance {
            known = vec![instance(&known, wanted.as_str(), Spelling::AnyCase)?.clone()];
            *wanted = known[0].instance_id.clone();
        }
        selection.surface.iter().try_for_each(|surface| check_surface(&known, surface))?;
    }
    if let Some(wanted) = &selection.player {
        player(history, wanted).await??;
    }
    Ok(())
}

/// The same for a question about actions.
pub async fn resolve_for_actions(history: &History, selection: &mut Selection) -> Result<()> {
    let player = selection.player.take();
    resolve(history, selection).await?;
    if let Some(wanted) = &player {
        check_name(history, wanted).await??;
    }
    selection.player = player;
    Ok(())
}

/// Like [`player`], but any name in an action or a tag counts too. Those open no session, so it may be on no list.
pub async fn check_name(history: &History, wanted: &PlayerId) -> Result<Result<()>> {
    let Err(unknown) = player(history, wanted).await? else { return Ok(Ok(())) };
    for role in ["player", "owner"] {
        let page: Actions = history.page(actions::PATH, &[(role, wanted.to_string()), ("limit", "1".into())]).await?;
        if !page.actions.is_empty() {
            return Ok(Ok(()));
        }
    }
    let query = [("player", wanted.to_string()), ("limit", "1".into())];
    let page: serde_json::Value = history.page(spoor_api::tags::HISTORY_PATH, &query).await?;
    Ok(if page["records"][0].is_object() { Ok(()) } else { Err(unknown) })
}

/// How closely a name must be spelt.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// To the byte, for what cannot be undone.
    Exact,
    /// In any case, if that leaves no doubt.
    AnyCase,
}

/// Every instance. Names help even while some recent data cannot be reached.
pub async fn instances(history: &History) -> Result<Vec<Instance>> {
    let in_pages = [("limit", spoor_api::history::MAX_PAGE_INSTANCES.to_string())];
    let Instances { instances, coverage, .. } = history.whole("/v1/instances", &in_pages).await?;
    if coverage.unreadable().next().is_some() {
        output::note(format_args!("warning: the list of instances is partial: {}", why_partial(&coverage)));
    }
    Ok(instances)
}

/// Every instance that a text may mean, whatever spaces are around it. Play that was sent under a display name before
/// any server had reported it has that name for an id, so neither wins over the other.
pub fn candidates<'a>(instances: &'a [Instance], wanted: &str) -> Vec<&'a Instance> {
    let text = wanted.trim();
    let is_named = |it: &Instance| it.name.as_ref().is_some_and(|name| spelling::same(name.as_str().trim(), text));
    let is_id = |it: &Instance| it.instance_id.as_str().trim() == text || is_marked_id(it, wanted);
    let in_any_case = instances.iter().any(is_named) || !instances.iter().any(is_id);
    let is_like_id = |it: &Instance| in_any_case && spelling::same(it.instance_id.as_str().trim(), text);
    instances.iter().filter(|it| is_id(it) || is_named(it) || is_like_id(it)).collect()
}

fn is_marked_id(instance: &Instance, wanted: &str) -> bool {
    wanted.strip_prefix(ID) == Some(instance.instance_id.as_str())
}

/// The candidates, of which there is at least one, for a question that can search them all.
pub fn searched<'a>(instances: &'a [Instance], wanted: &str) -> Result<Vec<&'a Instance>> {
    let all = candidates(instances, wanted);
    if all.is_empty() { Ok(vec![instance(instances, wanted, Spelling::AnyCase)?]) } else { Ok(all) }
}

/// The one instance with this id or display name.
pub fn instance<'a>(instances: &'a [Instance], wanted: &str, spelling: Spelling) -> Result<&'a Instance> {
    match candidates(instances, wanted)[..] {
        [only] if is_marked_id(only, wanted) => Ok(only),
        ref several @ [_, _, ..] => bail!(
            "more than one instance is called \"{}\". Choose from {}, with {}",
            safe(wanted),
            several.iter().map(|it| label(it)).join(", "),
            several.iter().map(|it| format!("--instance '{ID}{}'", safe(it.instance_id.as_str()))).join(" or "),
        ),
        _ => {
            let known = instances
                .iter()
                .flat_map(|it| [it.instance_id.as_str(), display_name(it)].map(|name| (name.trim(), it)));
            find("instance", wanted.trim(), &known.collect_vec(), spelling, label)
        }
    }
}

/// The surface of this name on which anyone has been.
pub fn surface<'a>(instance: &'a Instance, wanted: &str, spelling: Spelling) -> Result<&'a Surface> {
    let known: Vec<_> = instance.surfaces.iter().map(|span| (span.surface.as_str(), &span.surface)).collect();
    find(&format!("surface of {}", label(instance)), wanted, &known, spelling, |name| safe(name.as_str()))
}

/// The surfaces that a tag means, of which there is at least one: a platform has one for each name that it has had.
/// The one last visited comes first.
pub fn tagged_surfaces<'a>(instance: &'a Instance, wanted: &str) -> Result<Vec<&'a Surface>> {
    let mut spans: Vec<_> =
        instance.surfaces.iter().filter(|span| spelling::same(span.surface.game_name(), wanted)).collect();
    if spans.is_empty() {
        return Ok(vec![surface(instance, wanted, Spelling::AnyCase)?]);
    }
    spans.sort_by_key(|span| std::cmp::Reverse(span.to_ms));
    // A question about one of them covers its other spellings.
    Ok(spans.into_iter().map(|span| &span.surface).unique_by(|it| spelling::folded(it.as_str())).collect())
}

/// The surfaces that a tag means on the instances that `wanted` may mean, or else on any.
pub fn titled(instances: &[Instance], wanted: Option<&InstanceId>, tagged: &Surface) -> Vec<Surface> {
    let searched = wanted.map_or_else(|| instances.iter().collect(), |it| candidates(instances, it.as_str()));
    let surfaces = searched.into_iter().flat_map(|it| tagged_surfaces(it, tagged.as_str()).unwrap_or_default());
    surfaces.unique_by(|it| spelling::folded(it.as_str())).cloned().collect()
}

/// Fails unless one of these instances has a surface that a filter with this name matches.
pub fn check_surface(instances: &[Instance], wanted: &Surface) -> Result<()> {
    let surfaces = instances.iter().flat_map(|instance| &instance.surfaces).map(|span| &span.surface);
    let known = surfaces.unique_by(|it| spelling::folded(it.as_str())).map(|it| (it.as_str(), it)).collect_vec();
    let what = if let [only] = instances { format!("surface of {}", label(only)) } else { "surface".to_owned() };
    find(&what, wanted.as_str(), &known, Spelling::AnyCase, |name| safe(name.as_str())).map(drop)
}

/// A player's name as it is spelled on record. The inner error says that there is none, and suggests others.
pub async fn player(history: &History, wanted: &PlayerId) -> Result<Result<PlayerId>> {
    let exact: Players = history.whole("/v1/players", &[("player", wanted.to_string())]).await?;
    if let Some(found) = exact.players.first() {
        return Ok(Ok(found.player_id.clone()));
    }
    let unknown = || format!("no player is called \"{}\"", safe(wanted.as_str()));
    // The list of everyone may be more than the server will give.
    let found = history.whole::<Players>("/v1/players", &[]).await.with_context(unknown).and_then(|everyone| {
        let known = everyone.players.iter().map(|it| (it.player_id.as_str(), &it.player_id)).collect_vec();
        find("player", wanted.as_str(), &known, Spelling::AnyCase, |name| safe(name.as_str())).cloned()
    });
    Ok(if exact.coverage.partial {
        found.with_context(|| format!("{}. In the rest", why_partial(&exact.coverage)))
    } else {
        found
    })
}

/// `Server 12 (id 7)`, or `instance 7` if it has no name. It is safe to print.
pub fn label(instance: &Instance) -> String {
    safe(&match &instance.name {
        Some(name) => format!("{name} (id {})", instance.instance_id),
        None => format!("instance {}", instance.instance_id),
    })
}

/// What a table calls the instance with this id.
pub fn short_label(instances: &[Instance], id: &InstanceId) -> String {
    instances.iter().find(|instance| instance.instance_id == *id).map_or(id.as_str(), display_name).to_owned()
}

/// Its name, or else its id.
pub fn display_name(instance: &Instance) -> &str {
    instance.name.as_ref().map_or(instance.instance_id.as_str(), |name| name.as_str())
}

fn find<'a, T>(
    what: &str,
    wanted: &str,
    known: &[(&str, &'a T)],
    spelling: Spelling,
    label: impl Fn(&T) -> String,
) -> Result<&'a T> {
    let lower = spelling::folded(wanted);
    let mut found: Vec<_> = known.iter().filter(|(name, _)| *name == wanted).collect();
    if found.is_empty() && spelling == Spelling::AnyCase {
        found = known.iter().filter(|(name, _)| spelling::folded(name) == lower).collect();
    }
    found.dedup_by(|a, b| std::ptr::eq(a.1, b.1));
    let wanted = safe(wanted);
    let list = |entries: &[&(&str, &T)]| {
        let mut labels = entries.iter().map(|(_, item)| label(item)).unique();
        let listed = labels.by_ref().take(SUGGESTIONS).join(", ");
        if labels.next().is_some() { listed + ", …" } else { listed }
    };
    match found[..] {
        [(_, item)] => return Ok(item),
        [_, _, ..] => bail!("more than one {what} is called \"{wanted}\". Choose from {}", list(&found)),
        [] if known.is_empty() => bail!("no {what} is called \"{wanted}\": none is on record"),
        [] => {}
    }

    let likeness = |name: &str| match spelling::folded(name) {
        name if name != lower && name.contains(&*lower) => ALIKE.max(strsim::jaro_winkler(&name, &lower)),
        name => strsim::jaro_winkler(&name, &lower),
    };
    let mut ranked: Vec<_> = known.iter().map(|entry| (likeness(entry.0), entry)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let alike = ranked.partition_point(|(likeness, _)| *likeness >= ALIKE);
    let ranked: Vec<_> = ranked.into_iter().map(|(_, entry)| entry).collect();
    if alike == 0 {
        bail!("no {what} is called \"{wanted}\". On record: {}", list(&ranked));
    }
    bail!("no {what} is called \"{wanted}\". Did you mean {}?", list(&ranked[..alike]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(wanted: &str, spelling: Spelling) -> String {
        let instances = [("7", "Server 12"), ("8", "7"), ("9", "Hub"), ("10", "Hub")].map(|(id, name)| Instance {
            clock_skew_ms: None,
            clock_corrected: None,
            instance_id: id.parse().unwrap(),
            name: name.parse().ok(),
            last_heard_ms: 0,
            worlds: Vec::new(),
            charted: Vec::new(),
            surfaces: Vec::new(),
        });
        instance(&instances, wanted, spelling).map_or_else(|error| error.to_string(), |it| it.instance_id.to_string())
    }

    #[test]
    fn a_text_that_is_an_id_and_a_display_name_is_refused_with_a_way_to_say_each() {
        assert!(found("7", Spelling::Exact).ends_with("with --instance 'id:7' or --instance 'id:8'"));
        for wanted in ["id:7", "Server 12", " Server 12 "] {
            assert_eq!(found(wanted, Spelling::Exact), "7");
        }
    }

    #[test]
    fn another_case_is_a_match_for_a_question_and_only_a_suggestion_otherwise() {
        assert_eq!(found("server 12", Spelling::AnyCase), "7");
        assert!(found("server 12", Spelling::Exact).ends_with("Did you mean Server 12 (id 7)?"));
    }

    #[test]
    fn a_slip_or_a_shared_name_is_never_a_match() {
        assert!(found("Sever 12", Spelling::AnyCase).ends_with("Did you mean Server 12 (id 7)?"));
        assert!(found("Hub", Spelling::AnyCase).contains("Choose from Hub (id 9), Hub (id 10)"));
        assert!(found("zzz", Spelling::AnyCase).contains("On record: Server 12 (id 7)"));
    }
}
