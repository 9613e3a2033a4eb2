//! Where each object lies. Stored data depends on these names, so they never change.

use std::fmt::Write;

use object_store::path::Path;
use spoor_model::{InstanceId, Partition, Surface};

use crate::LogId;

/// The most bytes that one escaped name adds to a folder's name. Two of them fit any file system's 255.
const MAX_ESCAPED: usize = 100;

pub const SEGMENTS: &str = "minimap_player_positions";
pub const TERRAIN: &str = "terrain";

/// The extensions of a catalog's pages, and of the runs of its index.
pub const PAGE: &str = "page";
pub const RUN: &str = "players";

pub fn manifest() -> Path {
    "spoor.json".into()
}

pub fn backup_label() -> Path {
    "backup.json".into()
}

pub fn waiting_beats() -> Path {
    "waiting.beats".into()
}

pub fn logs() -> Path {
    "partitions".into()
}

pub fn segments() -> Path {
    SEGMENTS.into()
}

/// The folders that hold all history, directives and zones.
pub fn contents() -> [Path; 5] {
    [logs(), directives(), segments(), TERRAIN.into(), log(LogId::Zones)]
}

/// The partition that a commit, a snapshot or an object of terrain belongs to.
pub fn partition_of(path: &Path) -> Option<u16> {
    path.parts().nth(1)?.as_ref().parse().ok()
}

/// The folder that holds all of a log's entries and snapshots.
pub fn log(log: LogId) -> Path {
    match log {
        LogId::Commits(partition) => format!("partitions/{partition}").into(),
        LogId::Atlases(partition) => terrain_of(partition).join("atlases"),
        LogId::Directives => directives().join("log"),
        LogId::Zones => "zones".into(),
    }
}

pub fn entry(id: LogId, number: u64) -> Path {
    log(id).join("commits").join(numbered(id, number))
}

/// Version 1 of terrain had only whole atlases, which therefore lie where its snapshots do.
pub fn snapshots(id: LogId) -> Path {
    if let LogId::Atlases(_) = id { log(id) } else { log(id).join("snapshots") }
}

pub fn snapshot(id: LogId, number: u64) -> Path {
    snapshots(id).join(numbered(id, number))
}

fn numbered(id: LogId, number: u64) -> String {
    let extension = match id {
        LogId::Commits(_) => "commit",
        LogId::Atlases(_) => "atlas",
        LogId::Directives => "order",
        LogId::Zones => "zones",
    };
    format!("{number:012}.{extension}")
}

pub fn directives() -> Path {
    "orders".into()
}

/// Exists once a directive has been given, so that the loss of their whole folder does not pass for there being none.
pub fn has_directives() -> Path {
    "has-orders".into()
}

/// Where an order of version 1 lies.
pub fn plain_directive(number: u64) -> Path {
    directives().join(format!("{number:012}.json"))
}

/// The request of another deployment to take the store over, the answer that settles it, or the holder's sign of rest.
pub fn handover(turn: u64, step: &str) -> Path {
    format!("handover/{turn:014x}.{step}").into()
}

pub fn probe(nonce: u64) -> Path {
    format!("handover/{nonce:014x}.probe").into()
}

pub fn is_commit(path: &Path) -> bool {
    path.parts().nth(2).is_some_and(|folder| folder.as_ref() == "commits")
}

pub fn number(path: &Path) -> Option<u64> {
    path.filename()?.split_once('.')?.0.parse().ok()
}

/// Holds the partition and the intended commit, so that an orphan can be told from a segment on its way.
pub fn segment(partition: Partition, commit: u64, writer: u64, place: usize) -> String {
    format!("p{partition}-c{commit:012}-{writer:014x}-{place}")
}

pub fn page(partition: Partition, commit: u64, writer: u64, place: usize) -> String {
    segment(partition, commit, writer, place) + "-page"
}

pub fn run(partition: Partition, commit: u64, writer: u64, place: usize) -> String {
    segment(partition, commit, writer, place) + "-run"
}

/// The folder of a surface has an underscore, so it cannot be this one.
pub fn runs(partition: Partition) -> Path {
    format!("{SEGMENTS}/index-{partition}").into()
}

pub fn run_object(partition: Partition, run: &str) -> Path {
    runs(partition).join(format!("{run}.{RUN}"))
}

/// Whether it is the name of a page or a run, which have one object each.
pub fn is_part_name(name: &str) -> bool {
    name.ends_with("-page") || name.ends_with("-run")
}

/// Whether it is a page or a run.
pub fn is_part(path: &Path) -> bool {
    matches!(path.extension(), Some(PAGE | RUN))
}

/// What an erasure has left of an unlisted segment that may be the only copy. It is never swept.
pub fn set_aside(partition: Partition, commit: u64, writer: u64) -> String {
    format!("p{partition}-c{commit:012}-{writer:014x}-aside")
}

pub fn is_set_aside(path: &Path) -> bool {
    stem(path).ends_with("-aside")
}

/// The partition and the intended commit in a segment's name.
pub fn origin(segment: &str) -> Option<(usize, u64)> {
    let mut parts = segment.split('-');
    Some((parts.next()?.strip_prefix('p')?.parse().ok()?, parts.next()?.strip_prefix('c')?.parse().ok()?))
}

/// The commit that a segment, a page or a run was written for.
pub fn commit_of(name: &str) -> u64 {
    origin(name).map_or(0, |(_, commit)| commit)
}

/// The name of the segment, the page or the run that an object belongs to.
pub fn segment_of(path: &Path) -> Option<&str> {
    let (segment, extension) = path.filename()?.rsplit_once('.')?;
    matches!(extension, "track" | "positions" | "records" | PAGE | RUN).then_some(segment)
}

pub fn folder(instance: &InstanceId, surface: &Surface) -> Path {
    format!("{}/{}_{}", segments(), escape(instance.as_str()), escape(surface.as_str())).into()
}

pub fn segment_object(instance: &InstanceId, surface: &Surface, segment: &str, extension: &str) -> Path {
    folder(instance, surface).join(format!("{segment}.{extension}"))
}

pub fn terrain_of(partition: Partition) -> Path {
    format!("{TERRAIN}/{partition}").into()
}

/// Holds the intended atlas, for the same reason as a segment's name.
pub fn pack_name(atlas: u64, writer: u64, place: usize) -> String {
    format!("{atlas:012}-{writer:016x}-{place}")
}

pub fn packs(partition: Partition) -> Path {
    terrain_of(partition).join("packs")
}

pub fn pack(partition: Partition, name: &str) -> Path {
    packs(partition).join(format!("{name}.tiles"))
}

/// An object's name without its folder and extension.
pub fn stem(path: &Path) -> &str {
    path.filename().and_then(|name| name.rsplit_once('.')).map_or("", |(stem, _)| stem)
}

/// The number of the atlas that a pack was written for.
pub fn pack_number(path: &Path) -> Option<u64> {
    path.filename()?.strip_suffix(".tiles")?.split('-').next()?.parse().ok()
}

/// Two names may come out the same. That is harmless: segment names are unique, and the catalog has the true ones.
fn escape(name: &str) -> String {
    let mut escaped = String::new();
    for byte in name.bytes() {
        if escaped.len() + 3 > MAX_ESCAPED {
            break;
        } else if byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_') {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "={byte:02X}");
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(instance: &str, surface: &str) -> String {
        segment_object(&instance.parse().unwrap(), &surface.parse().unwrap(), "s", "track").to_string()
    }

    #[test]
    fn no_name_can_choose_a_path() {
        assert_eq!(object("-7", "nauvis"), "minimap_player_positions/-7_nauvis/s.track");
        assert_eq!(object("..", "/a\\é #"), "minimap_player_positions/=2E=2E_=2Fa=5C=C3=A9=20=23/s.track");
        assert!(object(&"/".repeat(64), &"/".repeat(255)).split('/').all(|part| part.len() <= 255));
    }
}
