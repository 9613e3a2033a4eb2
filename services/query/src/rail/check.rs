//! Tests a line that exists already against the terrain as it is now.

use spoor_api::rail::Check;
use spoor_rail::{Ground, Line};
use spoor_runtime::Problem;

use super::ground::GroundReader;
use crate::reading::{Reader, WantedTerrain};

pub async fn check(line: &Line, reader: Reader, wanted: WantedTerrain) -> Result<Check, Problem> {
    let terrain = GroundReader::new(reader, wanted);
    let mut uncharted = blocked_pieces(line, terrain.afresh(false)).await?;
    if uncharted.is_empty() {
        return Ok(Check::default());
    }
    let blocked = blocked_pieces(line, terrain.afresh(true)).await?;
    uncharted.retain(|index| blocked.binary_search(index).is_err());
    Ok(Check { blocked, uncharted })
}

async fn blocked_pieces(line: &Line, mut terrain: GroundReader) -> Result<Vec<usize>, Problem> {
    let (mut ground, mut blocked) = (Ground::unknown(), Vec::new());
    for (index, (from, piece)) in line.pieces().enumerate() {
        let is_blocked = loop {
            match ground.blocks(piece, from) {
                Ok(is_blocked) => break is_blocked,
                Err(id) => terrain.patches_around(id).await?.iter().for_each(|(id, patch)| ground.learn(*id, patch)),
            }
        };
        blocked.extend(is_blocked.then_some(index));
    }
    Ok(blocked)
}
