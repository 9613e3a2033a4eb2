//! A folder in Clusterio's layout. No file takes its name until all of them are complete.

use std::{collections::BTreeSet, fs, io::Write, path::Path};

use anyhow::{Context, Result, bail};
use spoor_api::history::{Instance, SessionPath};
use spoor_client::{
    output::{self, count},
    selection::Selection,
};
use spoor_paths::{fill, positions::Exporter};

use super::{draft::Draft, source::Source};
use crate::layout::{self, FileNames};

/// Returns the number of files.
pub async fn export(source: &Source<'_>, selection: &Selection, folder: &Path) -> Result<u64> {
    let instances = source.instances(selection).await?;
    fs::create_dir_all(folder).with_context(|| format!("cannot create the folder {}", folder.display()))?;
    let mut stale = earlier_files(folder, selection, &instances)?;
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
                stale.remove(&name);
                if !layout::place(&name).is_ok_and(|(_, named)| named == *surface) {
                    output::note(format_args!("The name of surface {surface} is too long for a file: it is in {name}"));
                }
            }
        }
    }
    if let Some(first) = stale.first() {
        bail!(
            "{} holds {} that this export would not replace, such as {first:?}, so nothing was written. \
             Remove what is out of date, choose another folder, or keep to some files with --instance and --surface",
            folder.display(),
            count(stale.len() as u64, ".positions file")
        );
    }
    let count = files.len() as u64;
    files.into_iter().try_for_each(|file| file.publish().map(drop))?;
    Ok(count)
}

/// The files in the folder that would pass for a part of this export. Those of other instances or surfaces do not.
fn earlier_files(folder: &Path, selection: &Selection, instances: &[Instance]) -> Result<BTreeSet<String>> {
    let is_selected = |name: &str| {
        let (instance, surface) = layout::place(name).ok().unzip();
        let is_listed = instances.iter().any(|it| Some(&it.instance_id) == instance.as_ref());
        let [own, wanted] = [&surface, &selection.surface].map(|it| Some(it.as_ref()?.as_str().to_lowercase()));
        (selection.instance.is_none() || selection.instance == instance || is_listed)
            && (wanted.is_none() || wanted == own)
    };
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read the folder {}", folder.display()))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if layout::stem(&name).is_some() && is_selected(&name) {
            names.insert(name);
        }
    }
    Ok(names)
}

/// Returns whether there was anything to write.
async fn write(source: &Source<'_>, place: &Selection, out: &mut dyn Write) -> Result<bool> {
    let (mut exporter, mut is_written) = (Exporter::default(), false);
    let write = |session: SessionPath| {
        // The filter also matches other spellings of the surface, which have files of their own.
        if session.legs.is_empty() || place.surface.as_ref() != Some(&session.surface) {
            return Ok(());
        }
        let (legs, mut bytes) =
            (Vec::from_iter(session.legs.iter().map(|leg| fill::points(leg).collect())), Vec::new());
        exporter.session(&session.player_id, &legs, &mut bytes)?;
        is_written = true;
        Ok(out.write_all(&bytes)?)
    };
    source.paths(place, write).await?;
    Ok(is_written)
}
