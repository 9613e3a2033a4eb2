//! Imports the plugin's tiles and tags, an instance at a time.
//!
//! Their records have only game time. [`database`] finds the instance's positions, from which [`clock`] learns wall
//! time, and [`dater`] gives that to a file's records. [`tiles`] and [`tags`] read those, [`canvas`] turns the tiles'
//! changes into whole chunks, and [`upload`] sends them.

mod canvas;
mod clock;
mod database;
mod dater;
mod names;
mod scanner;
mod tags;
mod tiles;
mod upload;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Context, Result};
use clock::Clock;
use database::{Database, home_of};
pub use database::{FOLDERS, MapFile};
use names::USUAL_FORCE;
pub use names::{Name, TAGS_END, TILES_END};
use spoor_api::time::spell;
use spoor_client::{
    history::History,
    output::{count, safe},
    selection::Selection,
    server::Server,
};
use spoor_model::{InstanceId, Surface, WorldId};

use super::{Args, account::Account, search::Found, upload::Uploader};
use crate::layout;

/// A file with its surface and its force.
type Placed<'a> = (&'a MapFile, (Surface, String));

/// What was found of one copy of the plugin's folders. Another copy may be of another map, with the same game seconds.
#[derive(Default)]
struct Home<'a> {
    paths: Vec<&'a Path>,
    instances: BTreeMap<InstanceId, Vec<&'a MapFile>>,
}

/// It fails only if the server does, and tells the account all else.
pub async fn import(args: &Args, found: &Found, uploader: &mut Uploader<'_>, account: &mut Account<'_>) -> Result<()> {
    let (mut homes, mut loose) = (BTreeMap::<_, Home<'_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for file in &found.map_files {
        let home = homes.entry(home_of(&file.path)).or_default();
        home.paths.push(&file.path);
        home.instances.entry(file.name.instance.clone()).or_default().push(file);
    }
    for (path, length) in &found.positions {
        let Ok((instance, surface)) = layout::place(&path.file_name().unwrap_or_default().to_string_lossy()) else {
            continue;
        };
        let home = homes.entry(home_of(path)).or_default();
        home.paths.push(path);
        if home.instances.entry(instance.clone()).or_default().is_empty() {
            loose.entry(instance).or_default().push((surface, path.clone(), *length));
        }
    }
    homes.retain(|_, home| args.world.is_some() || home.instances.values().any(|files| !files.is_empty()));

    let mut has_force = false;
    for Home { paths, instances } in homes.into_values() {
        let mut databases = Database::around(paths.into_iter());
        for (instance, files) in instances {
            let mut database = databases.remove(&instance).unwrap_or_default();
            database.fall_back_on(loose.get(&instance).map_or(&[][..], Vec::as_slice));
            database.known.forces.extend(args.force.clone());
            let files = of_one_force(&instance, files, &database, args, account);
            has_force |= !files.is_empty();
            if files.is_empty() && args.world.is_none() {
                continue;
            }
            match clock(&instance, &database, args, account) {
                Ok(clock) => send(&instance, &files, &clock, args, uploader, account).await?,
                Err(_) if files.is_empty() => {}
                Err(error) => {
                    files.iter().for_each(|(file, _)| account.fail(&file.path, "its wall time is not known"));
                    account.note(format_args!("Cannot date the tiles and tags of instance {instance}: {error:#}."));
                }
            }
        }
    }
    if let Some(force) = args.force.as_ref().filter(|_| !has_force && !found.map_files.is_empty()) {
        account.note(format_args!("No file is of the force \"{}\", so no tile or tag was imported.", safe(force)));
        account.is_lacking = true;
    }
    Ok(())
}

/// Each force charts a map of its own, and Spoor keeps one.
fn of_one_force<'a>(
    instance: &InstanceId,
    mut files: Vec<&'a MapFile>,
    database: &Database,
    args: &Args,
    account: &mut Account<'_>,
) -> Vec<Placed<'a>> {
    files.sort_by_cached_key(|file| file.name.rank());
    let place = |file: &'a MapFile| {
        let place = database.known.split(&file.name);
        Some((file, place.map_err(|error| account.fail(&file.path, error)).ok()?))
    };
    let mut placed = Vec::from_iter(files.into_iter().filter_map(place));
    let forces = BTreeSet::from_iter(placed.iter().map(|(_, (_, force))| force.clone()));
    let usual = if forces.len() == 1 { forces.first() } else { forces.get(USUAL_FORCE) };
    let chosen = args.force.as_ref().or(usual);

    for (file, (_, force)) in placed.extract_if(.., |(_, (_, force))| Some(&*force) != chosen) {
        let why = format!("it is of the force \"{}\"", safe(&force));
        if chosen.is_some() { account.pass_over(&file.path, why) } else { account.fail(&file.path, why) }
    }
    if forces.len() > 1 {
        let choice = match chosen {
            Some(force) => format!("Taking \"{}\"; --force chooses another", safe(force)),
            None => "Choose one with --force".into(),
        };
        let forces = safe(&Vec::from_iter(forces.iter().map(String::as_str)).join(", "));
        account.note(format_args!("Instance {instance} has the maps of several forces: {forces}. {choice}."));
    }
    placed
}

fn clock(instance: &InstanceId, database: &Database, args: &Args, account: &Account<'_>) -> Result<Clock> {
    if let Some(clock) = database.clock()? {
        if args.start.is_some() {
            account.note(format_args!("Instance {instance} is dated by its positions, and not by --start."));
        }
        return Ok(clock);
    }
    let clock = database.clock_from(args.start)?;
    account.note(format_args!(
        "Instance {instance} has no positions, so it is dated as if it had never paused. To import it again, give \
         --start {}",
        spell(clock.start_ms())
    ));
    Ok(clock)
}

/// What an earlier import has called the world that begins at a time, if that differs and the token may know.
async fn other_name(server: &Server, instance: &InstanceId, world: &WorldId, start_ms: i64) -> Option<WorldId> {
    let selection = Selection { instance: Some(instance.clone()), ..Selection::default() };
    let instances = History::new(server).ok()?.instances(&selection).await.ok()?;
    let mut worlds = instances.into_iter().filter(|it| it.instance_id == *instance).flat_map(|it| it.worlds);
    worlds.find(|it| it.from_ms == start_ms && it.world_id != *world).map(|it| it.world_id)
}

async fn send(
    instance: &InstanceId,
    files: &[Placed<'_>],
    clock: &Clock,
    args: &Args,
    uploader: &mut Uploader<'_>,
    account: &mut Account<'_>,
) -> Result<()> {
    if let Some(world) = &args.world {
        if let Some(other) = other_name(&args.server, instance, world, clock.start_ms()).await {
            let other = safe(other.as_str());
            account
                .note(format_args!("That world of instance {instance} is already called \"{other}\", and stays so."));
            account.is_lacking = true;
        } else {
            let naming = uploader.name_world(instance, world, clock.start_ms()).await;
            naming.with_context(|| format!("cannot name the world of instance {instance}"))?;
        }
    }
    let mut guesses = 0;
    for (file, place) in files {
        if file.length == 0 && file.path.is_file() {
            account.pass_over(&file.path, "it is empty");
            continue;
        }
        let outcome = uploader.upload_map(file, place, clock).await;
        guesses += outcome.as_ref().map_or(0, |report| report.guesses);
        account.add(&file.path, outcome)?;
        uploader.bar.inc(file.length);
    }
    if guesses > 0 {
        account.note(format_args!(
            "Instance {instance}: the time of {} is an estimate, since nobody was on then, or a save was reloaded.",
            count(guesses, "record")
        ));
    }
    Ok(())
}
