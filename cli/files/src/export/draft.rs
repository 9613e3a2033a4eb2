//! Output that takes its name only once it is complete.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

/// Dropping it leaves no trace.
pub struct Draft {
    pub out: BufWriter<Box<dyn Write>>,
    /// `None` for a pipe or a device, which is written to directly.
    staged: Option<(File, TempPath, PathBuf)>,
}

/// A draft that is safely on disk, and holds no file open.
pub struct Complete(Option<(TempPath, PathBuf)>);

impl Draft {
    pub fn stdout() -> Self {
        Self::new(io::stdout(), None)
    }

    /// Output to a path that the user chose, which may be a link or a device.
    pub fn of(path: &Path) -> Result<Self> {
        let Ok(existing) = path.metadata() else { return Self::replacing(path) };
        ensure!(!existing.is_dir(), "{} is a folder, and this format is written to a file", path.display());
        if existing.is_file() {
            return Self::replacing(&path.canonicalize()?);
        }
        let device = File::options().write(true).open(path).with_context(|| cannot_write(path))?;
        Ok(Self::new(device, None))
    }

    /// A file that will replace whatever has this name, and keep its permissions. It follows no link.
    pub fn replacing(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "{}: there is no folder {}", cannot_write(path), folder.display());
        let existing = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file);
        let permissions = existing.map_or(Permissions::from_mode(0o666), |file| file.permissions());
        let draft = tempfile::Builder::new().prefix(".spoor-").permissions(permissions).tempfile_in(folder);
        // The error names the draft, which would only confuse.
        let draft = draft.map_err(|error| io::Error::from(error.kind())).with_context(|| cannot_write(path))?;
        let (file, draft_path) = draft.into_parts();
        Ok(Self::new(file.try_clone()?, Some((file, draft_path, path.to_owned()))))
    }

    fn new(out: impl Write + 'static, staged: Option<(File, TempPath, PathBuf)>) -> Self {
        Self { out: BufWriter::with_capacity(1 << 16, Box::new(out)), staged }
    }

    pub fn close(mut self) -> Result<Complete> {
        let flushed = self.out.flush();
        let Some((file, draft, path)) = self.staged else { return Ok(flushed.map(|()| Complete(None))?) };
        flushed.and_then(|()| file.sync_data()).with_context(|| cannot_write(&path))?;
        Ok(Complete(Some((draft, path))))
    }
}

impl Complete {
    /// Gives it its name, and tells whether it is a file at all.
    pub fn publish(self) -> Result<bool> {
        let Some((draft, path)) = self.0 else { return Ok(false) };
        draft.persist(&path).map_err(|failure| failure.error).with_context(|| cannot_write(&path))?;
        Ok(true)
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
