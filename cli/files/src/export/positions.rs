//! A folder in Clusterio's layout. No file takes its name until all of them are complete.

use std::{collections::HashMap, fs, io::Write, path::Path};

use anyhow::{Context, Result};
use spoor_api::history::SessionPath;
use spoor_client::{history::History, output, selection::Selection};
use spoor_model::{InstanceId, Surface, Window};
use spoor_paths::positions::{Record, TooManyNames, encode};

use super::{draft::Draft, points::points};
use crate::layout::{self, FileNames};

/// Returns the number of files.
pub async fn export(history: &History, selection: &Selection, folder: &Path) -> Result<u64> {
    let instances = history.instances(selection).await?;
    fs::create_dir_all(folder).with_context(|| format!("cannot create the folder {}", folder.display()))?;
    let (mut names, mut files) = (FileNames::default(), Vec::new());
    // Backwards, so that of `Nauvis` and `nauvis` the usual spelling keeps the plain name.
    for instance in instances.iter().rev() {
        for span in instance.surfaces.iter().rev() {
            let (instance, surface) = (&instance.instance_id, &span.surface);
            let name = names.claim(instance, surface);
            let mut draft = Draft::replacing(&folder.join(&name))?;
            let written = write(history, selection, instance, surface, &mut draft.out).await;
            if written.with_context(|| format!("cannot export {name}"))? {
                files.push(draft.close()?);
                if !layout::place(&name).is_ok_and(|(_, named)| named == *surface) {
                    output::note(format_args!("The name of surface {surface} is too long for a file: it is in {name}"));
                }
            }
        }
    }
    let count = files.len() as u64;
    files.into_iter().try_for_each(|file| file.publish().map(drop))?;
    Ok(count)
}

/// Returns whether there was anything to write.
async fn write(
    history: &History,
    selection: &Selection,
    instance: &InstanceId,
    surface: &Surface,
    out: &mut dyn Write,
) -> Result<bool> {
    let is_whole = selection.player.is_none() && selection.period.is_all_time();
    // A URL's path cannot have these as segments, however they are escaped.
    let has_url = [instance.as_str(), surface.as_str()].iter().all(|name| !matches!(*name, "." | ".."));
    if !(is_whole && has_url) {
        let place = Selection { instance: Some(instance.clone()), surface: Some(surface.clone()), ..selection.clone() };
        return write_from_paths(history, &place, out).await;
    }
    let Some(mut download) = history.positions(instance, surface).await? else { return Ok(false) };
    while let Some(chunk) = download.chunk().await.context("the download broke off")? {
        out.write_all(&chunk)?;
    }
    Ok(true)
}

/// The download has no filters, so a part of a file is made here.
async fn write_from_paths(history: &History, place: &Selection, out: &mut dyn Write) -> Result<bool> {
    let (mut ids, window) = (HashMap::new(), place.period.checked_window()?);
    let write = |session: SessionPath| {
        let points = session.legs.iter().flat_map(|leg| points(leg));
        let points: Vec<_> = points.filter(|point| window.overlaps(Window::at(point.time_ms))).collect();
        let Some((first, last)) = points.first().zip(points.last()) else { return Ok(()) };
        let next_id = ids.len() + 1;
        let id = *ids.entry(session.player_id.clone()).or_insert(next_id);
        let player_id = u16::try_from(id).map_err(|_| TooManyNames)?;
        let start = Record::SessionStart { t_ms: first.time_ms as u32, player_id, name: session.player_id.as_str() };
        let positions = points.iter().map(|point| Record::position(point, player_id));
        let end = session.end_ms.map(|_| Record::SessionEnd { t_ms: last.time_ms as u32, player_id });
        Ok(out.write_all(&encode([start].into_iter().chain(positions).chain(end)))?)
    };
    history.for_each_session(place, "player", write).await?;
    Ok(!ids.is_empty())
}
