//! A folder in Clusterio's layout. No file takes its name until all of them are complete.

use std::{collections::HashMap, fs, io::Write, path::Path};

use anyhow::{Context, Result};
use spoor_api::history::SessionPath;
use spoor_client::{output, selection::Selection};
use spoor_paths::positions::{TooManyNames, encode};

use super::{draft::Draft, records, source::Source};
use crate::layout::{self, FileNames};

/// Returns the number of files.
pub async fn export(source: &Source<'_>, selection: &Selection, folder: &Path) -> Result<u64> {
    let instances = source.instances(selection).await?;
    fs::create_dir_all(folder).with_context(|| format!("cannot create the folder {}", folder.display()))?;
    let (mut names, mut files) = (FileNames::default(), Vec::new());
    // Backwards, so that of `Nauvis` and `nauvis` the usual spelling keeps the plain name.
    for instance in instances.iter().rev() {
        for span in instance.surfaces.iter().rev() {
            let (instance, surface) = (&instance.instance_id, &span.surface);
            let name = names.claim(instance, surface);
            let mut draft = Draft::replacing(&folder.join(&name))?;
            let place =
                Selection { instance: Some(instance.clone()), surface: Some(surface.clone()), ..selection.clone() };
            let written = write(source, &place, &mut draft.out).await;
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
async fn write(source: &Source<'_>, place: &Selection, out: &mut dyn Write) -> Result<bool> {
    let mut ids = HashMap::new();
    let write = |session: SessionPath| {
        // The filter also matches other spellings of the surface, which have files of their own.
        if session.legs.is_empty() || place.surface.as_ref() != Some(&session.surface) {
            return Ok(());
        }
        let next_id = ids.len() + 1;
        let id = u16::try_from(*ids.entry(session.player_id.apart()).or_insert(next_id)).map_err(|_| TooManyNames)?;
        Ok(out.write_all(&encode(records::of(&session, id)))?)
    };
    source.paths(place, write).await?;
    Ok(!ids.is_empty())
}
