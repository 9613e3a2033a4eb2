//! Sends a simulated cluster's terrain: all that is charted with its past, and then what is built while it plays.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Result;
use spoor_api::events::{Action, Chunk, Posted};
use spoor_client::{batch::Batch, producer::Producer, server::Server};
use spoor_model::Window;
use spoor_runtime::now_ms;
use tokio::{task::spawn_blocking, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    cluster::{Cluster, Instance},
    factory::PLANETS,
    play::ensure_accepted,
    terrain::{ChunkPlace, Terrain},
};

/// Few enough that neither positions nor a stop wait long behind them.
const CHUNKS_PER_REQUEST: usize = 128;
/// The map shows a deed this long after it.
const CHARTING_MS: i64 = 2000;

/// What happens to the terrain. The same story gives the same events, so sending it again adds nothing.
#[derive(Clone, Copy)]
pub struct Story<'a> {
    /// When the home planets' factories are built. Their solar fields grow on after it.
    pub past: Window,
    /// The actions among these build or remove all that lies in their areas.
    pub deeds: &'a [Posted],
}

/// One planet of one instance.
struct Surface {
    instance_id: String,
    world_id: String,
    name: &'static str,
    terrain: Terrain,
    /// The wall time of the terrain's time 0.
    origin_ms: i64,
}

impl Surface {
    fn new(instance: &Instance, planet: usize, Story { past, deeds }: Story<'_>) -> Self {
        let (mut terrain, name) = (Terrain::new(planet, &instance.factories[planet]), PLANETS[planet]);
        // The other planets stay as they are, which keeps the start quick.
        let origin_ms = if planet == 0 { past.to_ms } else { past.from_ms };
        terrain.give_past(origin_ms - past.from_ms);
        for deed in deeds {
            if let Posted::Action(deed @ Action { area: Some([left, top, right, bottom]), time_ms: Some(ms), .. }) =
                deed
                && (deed.instance_id.as_ref(), deed.surface.as_str()) == (Some(&instance.id), name)
            {
                terrain.rework(
                    [[*left, *top], [*right, *bottom]],
                    ms + CHARTING_MS - origin_ms,
                    deed.action == "built",
                );
            }
        }
        Self { instance_id: instance.id.clone(), world_id: instance.world_id.clone(), name, terrain, origin_ms }
    }

    /// Each chunk with each wall time at which it is sent, from the base outwards.
    fn chart(&self) -> Vec<(ChunkPlace, i64)> {
        let times = |place| self.terrain.moments(place).into_iter().map(move |ms| (place, self.origin_ms + ms));
        self.terrain.charted().into_iter().flat_map(times).collect()
    }

    fn event(&self, place @ [x, y]: ChunkPlace, time_ms: i64) -> Chunk {
        let picture = self.terrain.paint(place, time_ms - self.origin_ms);
        Chunk {
            instance_id: Some(self.instance_id.clone()),
            // The first heartbeat may still be on its way.
            world_id: Some(self.world_id.clone()),
            surface: self.name.to_owned(),
            x,
            y,
            colors: spoor_terrain::encode_colors(&picture.colors.map(spoor_terrain::rgb565)),
            blocked: Some(spoor_terrain::encode_blocked(&picture.blocked)),
            time_ms: Some(time_ms),
        }
    }
}

/// Sends the whole terrain, and its changes until `duration` is over, unless `stop` is cancelled first. Returns the
/// number of chunks sent.
pub async fn play_terrain(
    server: &Server,
    cluster: Cluster,
    story: Story<'_>,
    duration: Option<Duration>,
    stop: &CancellationToken,
) -> Result<u64> {
    let mut producer = Producer::new(server, Producer::fresh_id("simulate-terrain"))?;
    stop.run_until_cancelled(send_all(&mut producer, cluster, story, duration)).await.transpose()?;
    Ok(producer.sequence())
}

async fn send_all(
    producer: &mut Producer,
    cluster: Cluster,
    story: Story<'_>,
    duration: Option<Duration>,
) -> Result<()> {
    let began_ms = now_ms();
    let mut coming = BTreeMap::<i64, Vec<_>>::new();
    // Most players are on a home planet, so all of those come first.
    for planet in 0..PLANETS.len() {
        for instance in cluster.instances() {
            let surface = Arc::new(Surface::new(&instance, planet, story));
            let surveyed = surface.clone();
            let mut due = Vec::new();
            for (place, time_ms) in spawn_blocking(move || surveyed.chart()).await? {
                let list = if time_ms <= began_ms { &mut due } else { coming.entry(time_ms).or_default() };
                list.push((surface.clone(), place, time_ms));
            }
            send(producer, &due).await?;
        }
    }
    for (time_ms, chunks) in coming {
        if duration.is_some_and(|duration| (time_ms - began_ms) as u128 >= duration.as_millis()) {
            break;
        }
        sleep(Duration::from_millis((time_ms - now_ms()).max(0) as u64)).await;
        send(producer, &chunks).await?;
    }
    Ok(())
}

async fn send(producer: &mut Producer, chunks: &[(Arc<Surface>, ChunkPlace, i64)]) -> Result<()> {
    for some in chunks.chunks(CHUNKS_PER_REQUEST).map(<[_]>::to_vec) {
        // Live play shares this task, and must not wait for the painting.
        let painting = spawn_blocking(move || {
            let mut batch = Batch::default();
            for (surface, place, time_ms) in some {
                batch.push(&Posted::Chunk(surface.event(place, time_ms)));
            }
            batch
        });
        ensure_accepted(&producer.deliver(&painting.await?).await?)?;
    }
    Ok(())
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
        demo, incident,
        route::{Spot, distance, towards},
        terrain::PALETTES,
        world::{STEP_MS, World},
    };

    const NO_PAST: Story<'static> = Story { past: Window { from_ms: 0, to_ms: 0 }, deeds: &[] };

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
            let surface = Surface::new(instance, planet, NO_PAST);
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
        Surface::new(&Cluster { players: 1, instances: 1, seed }.instances().next().unwrap(), 0, NO_PAST)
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

    fn blocked(surface: &Surface, chunks: &[ChunkPlace], time_ms: i64) -> usize {
        let tiles = chunks.iter().flat_map(|chunk| tiles(&surface.event(*chunk, time_ms)));
        tiles.filter(|(_, is_blocked)| *is_blocked).count()
    }

    #[test]
    fn every_addition_blocks_more_of_the_charted_land() {
        let (surface, mut additions) = (home(1), BTreeMap::<_, Vec<_>>::new());
        surface.chart().into_iter().for_each(|(place, time_ms)| additions.entry(time_ms).or_default().push(place));
        assert_eq!(additions.remove(&0), Some(surface.terrain.charted()));
        assert!(additions.len() > 10);
        for (time_ms, changed) in additions {
            assert!(blocked(&surface, &changed, time_ms) > blocked(&surface, &changed, time_ms - 1), "at {time_ms}");
        }
    }

    #[test]
    fn the_demos_factory_grows_through_its_past_and_the_incident_wrecks_it() {
        let (home, incident_ms) = (demo::CLUSTER.instances().next().unwrap(), 1_790_000_100_000);
        let (past, deeds) = (demo::building_time(incident_ms), &incident::events(&home, incident_ms));
        let surface = Surface::new(&home, 0, Story { past, deeds });
        let chart = surface.chart();
        assert!(chart.iter().all(|(_, time_ms)| *time_ms >= past.from_ms));
        assert!(chart.len() < 2 * surface.terrain.charted().len(), "{} chunks slow the start", chart.len());

        let base = Vec::from_iter((0..8).flat_map(|x| [[x, 1], [x, -3]]));
        let built = [0, 1, 2].map(|hours| blocked(&surface, &base, past.from_ms + hours * 3_600_000));
        assert!(built[0] > 0 && built.is_sorted_by(|a, b| a < b), "{built:?}");

        // The two blocks that are wrecked, and the decoy's two.
        let scene = [[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1], [0, 2], [1, 2], [2, 2]];
        let [before, after] = [0, 10].map(|minutes| blocked(&surface, &scene, incident_ms + minutes * 60_000));
        assert!(before > after + 4 * 150, "{before} tiles have become {after}");
        let wrecks = chart.iter().filter(|(place, ms)| *place == [1, 1] && (0..90_000).contains(&(ms - incident_ms)));
        assert!(wrecks.count() >= 2);
    }
}
