//! What the plugin's folders hold about one instance, whichever of its files are being imported. So a file gets the
//! same surface and the same times by itself as with the whole database.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use anyhow::{Result, bail, ensure};
use spoor_api::{
    events::MAX_AHEAD_MS,
    time::{SENSIBLE_MS, spell},
};
use spoor_model::{InstanceId, Surface};
use spoor_paths::positions::Record;
use spoor_runtime::now_ms;

use super::{
    clock::{Clock, Moment, Stretches},
    dater::Ascents,
    names::{Known, Name},
    scanner::Scanner,
    tags::Tags,
    tiles::Tiles,
};
use crate::{import::ranges::Ranges, layout};

pub const FOLDERS: [&str; 3] = ["minimap_player_positions", "minimap_tiles", "minimap_chart_tags"];

/// The folder that a file is in, or the one above if that is one of the plugin's.
pub fn home_of(file: &Path) -> PathBuf {
    let mut home = std::path::absolute(file).unwrap_or_else(|_| file.into());
    home.pop();
    if FOLDERS.iter().any(|name| home.ends_with(name)) {
        home.pop();
    }
    home.canonicalize().unwrap_or(home)
}

/// A file of tiles or tags, as far as it had been written when it was found.
#[derive(Debug, Clone)]
pub struct MapFile {
    pub path: PathBuf,
    pub length: u64,
    pub name: Name,
}

impl MapFile {
    pub fn scanner(&self) -> Result<Scanner<File>> {
        Ok(Scanner::new(open(&self.path)?, self.length))
    }

    /// Reads it through.
    pub fn ascents(&self) -> Result<Ascents> {
        let mut ascents = Ascents::default();
        if self.name.tile.is_some() {
            let mut tiles = Tiles::new(self.scanner()?);
            while let Some(record) = tiles.next()? {
                ascents.add(record.tick);
            }
        } else {
            let mut tags = Tags::new(self.scanner()?);
            while let Some(change) = tags.next()? {
                ascents.add(change.tick);
            }
        }
        Ok(ascents)
    }

    /// The wall second by which it had been written, or 0.
    pub fn written(&self) -> i64 {
        let modified = self.path.metadata().and_then(|it| it.modified()).unwrap_or(UNIX_EPOCH);
        modified.duration_since(UNIX_EPOCH).map_or(0, |it| it.as_secs() as i64)
    }
}

/// Opening a pipe would wait for ever.
fn open(path: &Path) -> Result<File> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    Ok(File::open(path)?)
}

#[derive(Debug, Default)]
pub struct Database {
    positions: Vec<(PathBuf, u64)>,
    map_files: Vec<MapFile>,
    pub known: Known,
}

impl Database {
    /// That of each instance, from the folders that the files are in and the plugin's folders beside those.
    pub fn around<'a>(files: impl Iterator<Item = &'a Path>) -> BTreeMap<InstanceId, Self> {
        let own = BTreeSet::from_iter(files.filter_map(Path::parent));
        let own = own.into_iter().flat_map(|folder| Path::new(".").join(folder).canonicalize());
        let beside = |folder: PathBuf| FOLDERS.map(|it| folder.with_file_name(it)).into_iter().chain([folder]);
        let folders = BTreeSet::from_iter(own.flat_map(beside));
        let paths = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());

        let mut databases = BTreeMap::<_, Self>::new();
        for path in BTreeSet::from_iter(paths) {
            let (file_name, Ok(metadata)) = (path.file_name().unwrap_or_default().to_string_lossy(), path.metadata())
            else {
                continue;
            };
            if let Ok((instance, surface)) = layout::place(&file_name) {
                let database = databases.entry(instance).or_default();
                database.known.surfaces.insert(surface.to_string());
                database.positions.push((path, metadata.len()));
            } else if let Ok(name) = Name::of(&file_name) {
                databases.entry(name.instance.clone()).or_default().add(MapFile { path, length: metadata.len(), name });
            }
        }
        databases
    }

    /// Takes files of positions from elsewhere, unless it has its own.
    pub fn fall_back_on(&mut self, positions: &[(Surface, PathBuf, u64)]) {
        if self.positions.is_empty() {
            self.known.surfaces.extend(positions.iter().map(|(surface, ..)| surface.to_string()));
            self.positions.extend(positions.iter().map(|(_, path, length)| (path.clone(), *length)));
        }
    }

    fn add(&mut self, file: MapFile) {
        self.known.learn(&file.name);
        // A tag names its surface and its force.
        if file.name.tile.is_none()
            && let Ok(Some(first)) = file.scanner().and_then(|scanner| Tags::new(scanner).next())
        {
            self.known.surfaces.extend(first.line.surface);
            self.known.forces.extend(first.line.force);
        }
        self.map_files.push(file);
    }

    /// What its positions show, unless it has none. Without some of them, the times would be wrong for good.
    pub fn clock(&self) -> Result<Option<Clock>> {
        let (mut stretches, sensible_ms) = (Stretches::default(), SENSIBLE_MS.start..now_ms() + MAX_AHEAD_MS);
        let mut take = |record: Record<'_>| match record {
            Record::Position { t_sec, sec, .. } if sensible_ms.contains(&(i64::from(t_sec) * 1000)) => {
                stretches.add(Moment { wall: t_sec.into(), game: sec.into() });
            }
            _ => {}
        };
        for (path, length) in &self.positions {
            let mut read = || -> Result<()> {
                let mut ranges = Ranges::new(open(path)?, *length);
                while ranges.next(&mut take)? {}
                Ok(())
            };
            if let Err(error) = read() {
                bail!("{} tells their wall time, and cannot be read: {error}", path.display());
            }
        }
        Ok(stretches.finish())
    }

    /// For want of positions, a clock whose first record is at the time that the user gives.
    pub fn clock_from(&self, start_ms: Option<i64>) -> Result<Clock> {
        let spans = self.map_files.iter().filter_map(|file| file.ascents().ok()?.span());
        let (first, last) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let (length, now) = (last - first, now_ms() / 1000);
        let written = self.map_files.iter().map(MapFile::written).max().unwrap_or(now).min(now);
        let fitting_ms = Some((written - length) * 1000).filter(|it| SENSIBLE_MS.contains(it));
        let advice = fitting_ms.map(|it| format!(". With --start {}, they end when last written", spell(it)));
        let advice = advice.unwrap_or_default();
        let Some(start_ms) = start_ms else {
            bail!(
                "they have only game time, and no position of the instance pairs that with wall time. Put its \
                 .positions files in minimap_player_positions beside their folder, or give the wall time of their first \
                 record with --start{advice}"
            );
        };
        let start = start_ms.div_euclid(1000);
        ensure!(SENSIBLE_MS.contains(&start_ms), "--start must be in the year 2000 or later{advice}");
        ensure!(start + length <= now, "they cover {length} s, so from --start they would end in the future{advice}");
        Ok(Clock::steady(start, first, last))
    }
}
