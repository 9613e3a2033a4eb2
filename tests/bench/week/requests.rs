//! Writes the week as requests, and notes what the figures are compared with.

use std::{io::Write, mem::take, ops::Range};

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compress, Compression, FlushCompress, Status};
use tokio::sync::mpsc::Sender;

use super::{
    growth::{Growth, MINUTE_MS, Sent},
    minimap,
    plot::Plot,
};

pub const INSTANCE: &str = "week";
pub const WORLD: &str = "factory";

const REQUEST_BYTES: usize = 1 << 20;
const PROBES: i64 = 200;

#[derive(Default)]
pub struct Written {
    pub chunks: u64,
    /// The game's tiles that were changed.
    pub recolored: u64,
    pub minimap_bytes: u64,
    /// Where the chunks are.
    pub land: Vec<[i32; 2]>,
    /// From when all land is charted, to the end.
    pub changing: Range<i64>,
    /// Some of the changes: their place, their time and their colours.
    pub probes: Vec<([i32; 2], i64, [u16; 1024])>,
}

/// Blocks while `bodies` is full. It lowers its thread's priority, since a real game has a machine of its own.
pub fn write(mut growth: Growth, start_ms: i64, minutes: i64, bodies: &Sender<Vec<u8>>) -> Written {
    rustix::process::nice(10).expect("a lower priority");
    let (mut written, mut body) = (Written::default(), Vec::new());
    let mut zlib = Compress::new(Compression::fast(), true);
    let send = |body: &mut Vec<u8>| bodies.blocking_send(take(body)).expect("a poster");
    let (first_ms, mut probe_ms) = (start_ms + growth.time_ms(), 0);
    let mut note = |sent: Sent<'_>| {
        let (plot @ &Plot { x, y, .. }, time_ms) = (sent.plot, start_ms + sent.time_ms);
        written.chunks += 1;
        written.minimap_bytes += minimap::bytes(&sent) as u64;
        match sent.before {
            Some(before) => written.recolored += before.iter().zip(&plot.colors).filter(|(a, b)| a != b).count() as u64,
            None => written.land.push([x, y]),
        }
        if time_ms >= probe_ms.max(first_ms) {
            written.probes.push(([x, y], time_ms, plot.colors));
            probe_ms = time_ms + minutes * MINUTE_MS / PROBES.min(minutes);
        }

        let colors = deflated(&mut zlib, plot.colors.map(u16::to_le_bytes).as_flattened());
        let blocked = deflated(&mut zlib, &plot.blocked);
        let place = format_args!(r#""instanceId":"{INSTANCE}","surface":"nauvis","x":{x},"y":{y}"#);
        writeln!(body, r#"{{"type":"chunk",{place},"timeMs":{time_ms},"colors":"{colors}","blocked":"{blocked}"}}"#)
            .expect("room in memory");
        if body.len() >= REQUEST_BYTES {
            send(&mut body);
        }
    };
    growth.chart(&mut note);
    (0..minutes).for_each(|_| growth.play_minute(&mut note));
    if !body.is_empty() {
        send(&mut body);
    }
    Written { changing: first_ms..start_ms + growth.time_ms(), ..written }
}

/// A new compressor for each of four million layers would take most of the time.
fn deflated(zlib: &mut Compress, bytes: &[u8]) -> String {
    let mut deflated = Vec::with_capacity(4096);
    zlib.reset();
    assert!(matches!(zlib.compress_vec(bytes, &mut deflated, FlushCompress::Finish), Ok(Status::StreamEnd)));
    STANDARD.encode(deflated)
}
