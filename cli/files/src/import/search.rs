//! Finds the files to import.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use spoor_client::output;

use crate::layout;

/// The files that are named, and the `.positions` files in and below the folders that are, each once and with its
/// size. It also reports the paths that cannot be read, and returns their number.
pub fn search(paths: &[PathBuf]) -> (Vec<(PathBuf, u64)>, u64) {
    let (mut files, mut unreadable, mut seen) = (Vec::new(), 0, HashSet::new());
    let mut ahead: Vec<_> = paths.iter().rev().cloned().collect();
    while let Some(path) = ahead.pop() {
        let mut visit = || -> io::Result<()> {
            // This also ends a loop of links.
            if !seen.insert(path.canonicalize()?) {
                return Ok(());
            }
            let metadata = path.metadata()?;
            if metadata.is_dir() {
                ahead.extend(contents(&path)?.into_iter().rev());
            } else {
                files.push((path.clone(), metadata.len()));
            }
            Ok(())
        };
        if let Err(error) = visit() {
            output::note(format_args!("{}: {error}", path.display()));
            unreadable += 1;
        }
    }
    (files, unreadable)
}

/// Hidden entries are left out, such as the `._` twins that macOS puts in archives.
fn contents(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !name.starts_with('.') && (layout::stem(&name).is_some() || path.is_dir()) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}
