//! Chunks as a game sends them, and tiles as a browser sees them.

use std::io::{Cursor, Write};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{Answer, Api, eventually};

/// RGB565.
pub const RED: u16 = 0xf800;
/// RGB565.
pub const GREEN: u16 = 0x07e0;
/// RGB565.
pub const BLUE: u16 = 0x001f;

/// A field of a chunk: zlib in base64.
pub fn deflated(bytes: &[u8]) -> String {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    STANDARD.encode(encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("room in a vector"))
}

/// A chunk of nauvis in which `color` gives each tile's, by its column and row within the chunk.
pub fn painted(instance: &str, x: i32, y: i32, mut color: impl FnMut(i32, i32) -> u16) -> Value {
    let colors: Vec<_> = (0..1024).flat_map(|tile| color(tile % 32, tile / 32).to_le_bytes()).collect();
    json!({"type": "chunk", "instanceId": instance, "surface": "nauvis", "x": x, "y": y, "colors": deflated(&colors)})
}

/// A chunk of nauvis in one colour.
pub fn chunk(instance: &str, x: i32, y: i32, color: u16) -> Value {
    painted(instance, x, y, |_, _| color)
}

/// An event with this wall time.
pub fn dated(mut event: Value, time_ms: i64) -> Value {
    event["timeMs"] = time_ms.into();
    event
}

/// The path of a surface's routes.
pub fn surface(instance: &str, surface: &str) -> String {
    format!("/v1/instances/{instance}/surfaces/{surface}")
}

/// A decoded tile.
pub struct Picture(Vec<u8>);

impl Picture {
    /// Decodes an answer that must be a PNG of 256 pixels a side.
    pub fn of(answer: &Answer) -> Self {
        assert_eq!((answer.status, answer.header("content-type")), (200, Some("image/png")), "{answer:?}");
        let mut reader = png::Decoder::new(Cursor::new(&answer.body)).read_info().expect("a PNG");
        let mut pixels = vec![0; 256 * 256 * 4];
        let frame = reader.next_frame(&mut pixels).expect("a whole PNG");
        assert_eq!((frame.width, frame.height, frame.color_type), (256, 256, png::ColorType::Rgba));
        Self(pixels)
    }

    /// A pixel in RGB565, or `None` if it is transparent.
    pub fn at(&self, x: usize, y: usize) -> Option<u16> {
        let [red, green, blue, alpha] = self.0.as_chunks().0[y * 256 + x].map(u16::from);
        assert!(alpha == 0 || alpha == 255);
        (alpha > 0).then_some(red >> 3 << 11 | green >> 2 << 5 | blue >> 3)
    }

    /// How many pixels are not transparent.
    pub fn charted(&self) -> usize {
        self.0.as_chunks::<4>().0.iter().filter(|pixel| pixel[3] > 0).count()
    }
}

impl Api {
    /// The colour that level `z` shows for one of the game's tiles. `surface` is a [`surface`], perhaps with parameters.
    pub async fn color_at(&self, surface: &str, z: u32, x: i32, y: i32) -> Result<Option<u16>, String> {
        let (surface, parameters) = surface.split_once('?').unwrap_or((surface, ""));
        let (x, y) = (x >> z, y >> z);
        let answer = self.get(&format!("{surface}/tiles/{z}/{}/{}.png?{parameters}", x >> 8, y >> 8)).await;
        if answer.status != 200 {
            return Err(format!("{answer:?}"));
        }
        Ok(Picture::of(&answer).at((x & 255) as usize, (y & 255) as usize))
    }

    /// Waits until level 0 shows this colour, or nothing, for one of the game's tiles.
    pub async fn until_color(&self, surface: &str, x: i32, y: i32, color: Option<u16>) {
        eventually(&format!("{color:04x?} at {x}, {y} of {surface}"), async || {
            let shown = self.color_at(surface, 0, x, y).await?;
            if shown == color { Ok(()) } else { Err(format!("it shows {shown:04x?}")) }
        })
        .await;
    }

    /// Waits until a [`surface`] has this many chunks, and returns what is said of it then.
    pub async fn until_charted(&self, surface: &str, chunks: u64) -> Value {
        eventually(&format!("{chunks} chunks on {surface}"), async || {
            let answer = self.get(&format!("{surface}/terrain")).await;
            let terrain = serde_json::from_slice::<Value>(&answer.body).unwrap_or_default();
            if terrain["chunks"] == chunks { Ok(terrain) } else { Err(format!("{answer:?}")) }
        })
        .await
    }
}
