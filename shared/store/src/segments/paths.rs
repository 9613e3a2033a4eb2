//! Segments of paths: a `.track` object, and a `.positions` object with the same points for Clusterio's tools.
//! A rewrite copies or drops points, and never simplifies them again.

use std::{io, sync::Arc};

use spoor_model::{InstanceId, Surface, wire::DecodeError};
use spoor_paths::{
    Piece, positions,
    track::{self, Entry, Index},
};
use spoor_privacy::Erasure;

use super::{
    format::{Cut, Encoded, Kept, RewriteError, SegmentFormat, Source, Span},
    segment::Segment,
};

pub struct PathsFormat;

impl SegmentFormat for PathsFormat {
    fn describe(&self, name: &str, head: &[u8]) -> Result<Segment, DecodeError> {
        // The checksum of its `.positions` is only in its commit. One that matches nothing has that object made anew.
        Ok(Segment { positions_checksum: 1, ..Segment::describing(name.into(), &Index::decode(head)?) })
    }

    fn spans(&self, segment: &Arc<Segment>, head: &[u8]) -> Result<Vec<Span>, DecodeError> {
        Ok(Index::decode(head)?.entries().map(|entry| span(entry, segment)).collect())
    }

    fn is_touched(&self, head: &[u8], erasure: &Erasure) -> Result<bool, DecodeError> {
        Ok(Index::decode(head)?.entries().any(|entry| entry.session.is_touched_by(erasure, entry.window.to_ms)))
    }

    fn check(&self, segment: &Segment, nth: usize, object: &[u8]) -> Result<(), DecodeError> {
        if nth > 0 {
            check_positions(segment, object)?;
            return positions::decode(object).find_map(Result::err).map(DecodeError::damaged).map_or(Ok(()), Err);
        }
        let (index, _) = track::decode(object)?;
        segment.check_head(index.checksum)?;
        let described = Segment {
            positions_bytes: segment.positions_bytes,
            positions_checksum: segment.positions_checksum,
            first_commit: segment.first_commit,
            ..Segment::describing(segment.name.clone(), &index)
        };
        let differs = || DecodeError::damaged("its names, times or sizes are not those in the catalog");
        if described == *segment { Ok(()) } else { Err(differs()) }
    }

    fn rewrite(&self, sources: &[Source], cut: &Cut<'_>) -> Result<Option<Encoded>, RewriteError> {
        let (mut pieces, mut stored_positions) = (Vec::new(), Vec::new());
        for Source { segment, objects } in sources {
            let damaged = |cause| RewriteError::unreadable(segment, 0, cause);
            let (index, decoded) = track::decode(&objects[0]).map_err(damaged)?;
            segment.check_head(index.checksum).map_err(damaged)?;
            let keep_from_ms = i64::from(cut.keep_from_s) * 1000;
            let mut left: Vec<_> = decoded.into_iter().filter_map(|piece| piece.since(keep_from_ms)).collect();
            for erasure in cut.erasures {
                left = left.into_iter().flat_map(|piece| piece.without(erasure)).collect();
            }
            pieces.extend(left.into_iter().flat_map(|piece| kept(piece, segment, cut)));
            if let Some(object) = objects.get(1) {
                check_positions(segment, object).map_err(|cause| RewriteError::unreadable(segment, 1, cause))?;
                stored_positions.push(&object[..]);
            }
        }
        let Some(Source { segment: first, .. }) = sources.first().filter(|_| !pieces.is_empty()) else {
            return Ok(None);
        };
        let positions = merge_positions(stored_positions, cut, &pieces)
            .map_err(|cause| RewriteError::unreadable(first, 1, DecodeError::damaged(cause)))?;
        let encoded = with_positions(&first.instance, &first.surface, &pieces, positions);
        encoded.map(Some).map_err(|cause| RewriteError::unreadable(first, 0, DecodeError::damaged(cause)))
    }
}

fn kept(piece: Piece, segment: &Arc<Segment>, cut: &Cut<'_>) -> Vec<Piece> {
    let Kept::Apart(stretches) = (cut.keeps)(&span(&Entry::of(&piece), segment)) else { return vec![piece] };
    stretches.into_iter().filter_map(|stretch| piece.apart(stretch)).flat_map(|part| kept(part, segment, cut)).collect()
}

pub fn encode(instance: &InstanceId, surface: &Surface, pieces: &[Piece]) -> io::Result<Encoded> {
    with_positions(instance, surface, pieces, positions::encode_pieces(pieces).map_err(io::Error::other)?)
}

fn with_positions(
    instance: &InstanceId,
    surface: &Surface,
    pieces: &[Piece],
    positions: Vec<u8>,
) -> io::Result<Encoded> {
    let track = track::encode(instance, surface, pieces)?;
    let segment = Segment {
        positions_bytes: positions.len() as u64,
        positions_checksum: crc32fast::hash(&positions),
        ..Segment::describing(String::new(), &track.index)
    };
    Ok((segment, vec![track.bytes.into(), positions.into()]))
}

/// Stored records are copied, so that an imported file comes out again as it went in. But `.positions` is too coarse
/// to cut at an erasure's edges, so the records of those whom one concerns are made anew.
fn merge_positions(stored: Vec<&[u8]>, cut: &Cut<'_>, pieces: &[Piece]) -> Result<Vec<u8>, positions::MergeError> {
    if stored.is_empty() {
        return Ok(positions::encode_pieces(pieces)?);
    }
    let is_concerned = |name: &str| cut.erasures.iter().any(|erasure| erasure.has_player(name));
    let others = positions::merge(stored, cut.keep_from_s, |name| !is_concerned(name))?;
    if cut.erasures.is_empty() {
        return Ok(others);
    }
    let concerned: Vec<_> =
        pieces.iter().filter(|piece| is_concerned(piece.session.player.as_str())).cloned().collect();
    positions::merge([&others[..], &positions::encode_pieces(&concerned)?], 0, |_| true)
}

pub fn check_positions(segment: &Segment, object: &[u8]) -> Result<(), DecodeError> {
    let matches =
        (object.len() as u64, crc32fast::hash(object)) == (segment.positions_bytes, segment.positions_checksum);
    if matches { Ok(()) } else { Err(DecodeError::damaged("its checksum does not match")) }
}

fn span(entry: &Entry, segment: &Arc<Segment>) -> Span {
    Span {
        session: entry.session.id,
        first: entry.offset,
        last: entry.offset.saturating_add(entry.points.saturating_sub(1) as u64),
        ends: entry.end.is_some(),
        window: entry.window,
        player: Some(entry.session.player.clone()),
        kind: entry.session.kind,
        segment: segment.clone(),
    }
}
