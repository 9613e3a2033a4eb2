//! Finds the files to import, and names those that it leaves.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use super::{
    account::Account,
    map::{FOLDERS, MapFile, Name, TAGS_END, TILES_END},
};
use crate::layout;

/// Each file once, with its size.
#[derive(Debug, Default)]
pub struct Found {
    pub positions: Vec<(PathBuf, u64)>,
    pub map_files: Vec<MapFile>,
}

impl Found {
    pub fn bytes(&self) -> u64 {
        self.positions.iter().map(|(_, length)| *length).chain(self.map_files.iter().map(|file| file.length)).sum()
    }

    /// Takes a file, or says why it is passed over. One that `is_named` by the user is meant to be imported.
    fn add(&mut self, path: &Path, length: u64, is_named: bool) -> Result<Option<&'static str>> {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        // Other programs have `.bin` files too.
        let may_be_tiles = || is_named || path.parent().is_some_and(|folder| folder.ends_with("minimap_tiles"));
        let name = Name::of(&file_name);
        if layout::stem(&file_name).is_some() {
            self.positions.push((path.into(), length));
        } else if name.is_ok() || file_name.ends_with(TAGS_END) || file_name.ends_with(TILES_END) && may_be_tiles() {
            self.map_files.push(MapFile { path: path.into(), length, name: name? });
        } else {
            let why = match file_name.ends_with(".recipes") {
                true => "Spoor keeps no recipes",
                false => {
                    "its name is not <instance>_<surface>.positions, <instance>_<surface>_<force>_<x>_<y>.bin or \
                     <instance>_<surface>_<force>_chart_tags.json"
                }
            };
            ensure!(!is_named, why);
            return Ok(Some(why));
        }
        Ok(None)
    }
}

/// The files that are named, and the plugin's files in and below the folders that are.
pub fn search(paths: &[PathBuf], account: &mut Account<'_>) -> Found {
    let (mut found, mut seen) = (Found::default(), HashSet::new());
    let mut ahead: Vec<_> = paths.iter().rev().map(|path| (path.clone(), true)).collect();
    while let Some((path, is_named)) = ahead.pop() {
        let mut visit = || -> Result<Option<&'static str>> {
            // Such as the `._` twins that macOS puts in archives.
            if !is_named && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
                return Ok(Some("it is hidden"));
            }
            let metadata = match path.metadata() {
                Err(_) if !is_named && path.is_symlink() => return found.add(&path, 0, false),
                metadata => metadata?,
            };
            // This also ends a loop of links.
            if !seen.insert(path.canonicalize()?) {
                return Ok(None);
            }
            if !metadata.is_dir() {
                return found.add(&path, metadata.len(), is_named);
            }
            let mut paths = fs::read_dir(&path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
            paths.sort();
            ahead.extend(paths.into_iter().rev().map(|path| (path, false)));
            Ok(None)
        };
        match visit() {
            Ok(None) => {}
            Ok(Some(why)) => account.pass_over(&path, why),
            Err(error) => account.fail(&path, error),
        }
    }
    for folder in paths.iter().filter(|path| FOLDERS.iter().any(|name| path.ends_with(name))) {
        for beside in FOLDERS.map(|name| folder.with_file_name(name)) {
            if beside.is_dir() && beside.canonicalize().is_ok_and(|it| seen.insert(it)) {
                let why = "it was not named. Give the folder above it to import all";
                account.note(format_args!("{}: passed over: {why}", beside.display()));
            }
        }
    }
    found
}
