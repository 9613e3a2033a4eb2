//! Sends a simulated cluster's terrain: all that is charted, and then what is built while it plays.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use spoor_api::events::{Chunk, Posted};
use spoor_client::{batch::Batch, producer::Producer, server::Server};
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use super::{
    cluster::{Cluster, Instance},
    factory::PLANETS,
    play::ensure_accepted,
    terrain::{ChunkPlace, Terrain},
};

/// Few enough that neither positions nor a stop wait long behind them.
const CHUNKS_PER_REQUEST: usize = 128;
const BUILDING_TIME: Duration = Duration::from_secs(10);

/// One planet of one instance.
struct Surface {
    instance_id: String,
    world_id: String,
    name: &'static str,
    terrain: Terrain,
}

impl Surface {
    fn new(instance: &Instance, planet: usize) -> Self {
        Self {
            instance_id: instance.id.clone(),
            world_id: instance.world_id.clone(),
            name: PLANETS[planet],
            terrain: Terrain::new(planet, &instance.factories[planet]),
        }
    }

    /// A chunk once the factory has grown by so many `additions`.
    fn event(&self, place @ [x, y]: ChunkPlace, additions: usize) -> Chunk {
        let picture = self.terrain.paint(place, additions);
        Chunk {
            instance_id: Some(self.instance_id.clone()),
            // The first heartbeat may still be on its way.
            world_id: Some(self.world_id.clone()),
            surface: self.name.to_owned(),
            x,
            y,
            colors: spoor_terrain::encode_colors(&picture.colors.map(spoor_terrain::rgb565)),
            blocked: Some(spoor_terrain::encode_blocked(&picture.blocked)),
            time_ms: None,
        }
    }
}

/// Sends the whole terrain, and its changes until `duration` is over, unless `stop` is cancelled first. Returns the
/// number of chunks sent.
pub async fn play_terrain(
    server: &Server,
    cluster: Cluster,
    duration: Option<Duration>,
    stop: &CancellationToken,
) -> Result<u64> {
    let mut producer = Producer::new(server, Producer::fresh_id("simulate-terrain"))?;
    stop.run_until_cancelled(send_all(&mut producer, cluster, duration)).await.transpose()?;
    Ok(producer.sequence())
}

async fn send_all(producer: &mut Producer, cluster: Cluster, duration: Option<Duration>) -> Result<()> {
    let began = Instant::now();
    let mut growing = Vec::new();
    // Most players are on a home planet, so all of those come first.
    for planet in 0..PLANETS.len() {
        for instance in cluster.instances() {
            let surface = Arc::new(Surface::new(&instance, planet));
            let surveyed = surface.clone();
            for places in spawn_blocking(move || surveyed.terrain.charted()).await?.chunks(CHUNKS_PER_REQUEST) {
                send(producer, surface.clone(), places.to_vec(), 0).await?;
            }
            growing.extend((surface.terrain.additions() > 0).then_some(surface));
        }
    }
    let mut additions = 0;
    while !growing.is_empty() && duration.is_none_or(|duration| began.elapsed() + BUILDING_TIME < duration) {
        sleep(BUILDING_TIME).await;
        additions += 1;
        for surface in &growing {
            send(producer, surface.clone(), surface.terrain.changed_by(additions), additions).await?;
        }
        growing.retain(|surface| surface.terrain.additions() > additions);
    }
    Ok(())
}

async fn send(producer: &mut Producer, surface: Arc<Surface>, places: Vec<ChunkPlace>, additions: usize) -> Result<()> {
    // Live play shares this task, and must not wait for the painting.
    let painting = spawn_blocking(move || {
        let mut batch = Batch::default();
        for place in places {
            batch.push(&Posted::Chunk(surface.event(place, additions)));
        }
        batch
    });
    ensure_accepted(&producer.deliver(&painting.await?).await?)
}

#[cfg(test)]
mod tests {
    use std::{
        collections::{HashMap, HashSet},
        io::Read,
    };

    use base64::{Engine, engine::general_purpose::STANDARD};
    use serde_json::Value;

    use super::*;
    use crate::{
        route::{Spot, distance, towards},
        terrain::PALETTES,
        world::{STEP_MS, World},
    };

    fn inflate(text: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        flate2::read::ZlibDecoder::new(&STANDARD.decode(text).unwrap()[..]).read_to_end(&mut bytes).unwrap();
        bytes
    }

    /// Each tile's colour, and whether it is blocked.
    fn tiles(chunk: &Chunk) -> Vec<(u16, bool)> {
        let blocked = inflate(chunk.blocked.as_ref().unwrap());
        let tile =
            |(index, color): (usize, &[u8; 2])| (u16::from_le_bytes(*color), blocked[index / 8] << (index % 8) >= 128);
        inflate(&chunk.colors).as_chunks().0.iter().enumerate().map(tile).collect()
    }

    /// A surface as a server gets it. Only the chunks that are asked for are painted.
    struct Map {
        surface: Surface,
        water: [u16; 3],
        charted: HashSet<ChunkPlace>,
        chunks: HashMap<ChunkPlace, Vec<(u16, bool)>>,
    }

    impl Map {
        fn new(instance: &Instance, planet: usize) -> Self {
            let surface = Surface::new(instance, planet);
            let (water, charted) = (PALETTES[planet].water.map(spoor_terrain::rgb565), surface.terrain.charted());
            Self { surface, water, charted: HashSet::from_iter(charted), chunks: HashMap::new() }
        }

        /// `None` where nothing is charted.
        fn is_water(&mut self, place: Spot) -> Option<bool> {
            let [x, y] = place.map(|tiles| tiles.floor() as i32);
            let chunk = *self.charted.get(&[x >> 5, y >> 5])?;
            let tiles = self.chunks.entry(chunk).or_insert_with(|| tiles(&self.surface.event(chunk, 0)));
            let (color, is_blocked) = tiles[((y & 31) * 32 + (x & 31)) as usize];
            assert!(is_blocked || !self.water.contains(&color), "the water at {place:?} is not blocked");
            Some(self.water.contains(&color))
        }
    }

    fn home(seed: u64) -> Surface {
        Surface::new(&Cluster { players: 1, instances: 1, seed }.instances().next().unwrap(), 0)
    }

    #[test]
    fn players_stay_on_charted_land_also_between_their_samples() {
        for seed in 1..=3 {
            let cluster = Cluster { players: 16, instances: 1, seed };
            let instance = cluster.instances().next().unwrap();
            let mut maps =
                HashMap::<_, _>::from_iter((0..PLANETS.len()).map(|it| (PLANETS[it], Map::new(&instance, it))));
            let mut world = World::new(cluster, 0, 0);
            let (mut last, mut longest_stride) = (HashMap::new(), 0.0_f64);
            for time_ms in (0..15 * 60_000).step_by(STEP_MS as usize) {
                world.step(time_ms, |event| {
                    let event = serde_json::to_value(event).unwrap();
                    let track = (event["playerId"].clone(), event["kind"].clone());
                    let before: Option<(Value, Spot)> = last.remove(&track);
                    let Some(surface) = event["surface"].as_str() else { return };
                    let to = ["x", "y"].map(|axis| event[axis].as_f64().unwrap());
                    let from = before.filter(|(was_on, _)| was_on == surface).map_or(to, |(_, from)| from);
                    let map = maps.get_mut(surface).unwrap();
                    for step in 0..=(distance(from, to) * 2.0).ceil() as u32 {
                        let place = towards(from, to, f64::from(step) / 2.0);
                        assert_eq!(map.is_water(place), Some(false), "seed {seed}: {place:?} before {event}");
                    }
                    longest_stride = longest_stride.max(distance(from, to));
                    // An action is on land too, but no way leads from one to the next.
                    if event["type"] != "action" {
                        last.insert(track, (event["surface"].clone(), to));
                    }
                });
            }
            assert!(longest_stride > 17.9, "seed {seed}: nobody took a train");
            let lakes = &instance.factories[0].lakes;
            let home = maps.get_mut(PLANETS[0]).unwrap();
            let filled = lakes.iter().filter(|lake| home.is_water(lake.middle) == Some(true)).count();
            assert!(filled >= 2, "seed {seed}: the detours go around nothing");
        }
    }

    #[test]
    fn a_seed_decides_the_terrain() {
        let chunk = |seed| home(seed).event([12, -9], 0).colors;
        assert_eq!(chunk(1), chunk(1));
        assert_ne!(chunk(1), chunk(2));
    }

    #[test]
    fn every_addition_blocks_more_of_the_charted_land() {
        let surface = home(1);
        let charted = surface.terrain.charted();
        assert!(surface.terrain.additions() > 10);
        for addition in 1..=surface.terrain.additions() {
            let changed = surface.terrain.changed_by(addition);
            assert!(changed.iter().all(|chunk| charted.contains(chunk)));
            let blocked = |additions| {
                let tiles = changed.iter().flat_map(|chunk| tiles(&surface.event(*chunk, additions)));
                tiles.filter(|(_, is_blocked)| *is_blocked).count()
            };
            assert!(blocked(addition) > blocked(addition - 1), "addition {addition}");
        }
    }
}
