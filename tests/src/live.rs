//! A viewer of the live socket, which keeps the picture that a map would show.

use std::collections::BTreeMap;

use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::{Message, client::IntoClientRequest};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use crate::PATIENCE;

/// A message from the live socket.
#[derive(Debug, Clone, Deserialize)]
pub struct Frame {
    /// `snapshot` or `update`.
    pub r#type: String,
    /// Those who are somewhere new.
    #[serde(default)]
    pub positions: Vec<LivePosition>,
    /// Those who are gone.
    #[serde(default)]
    pub left: Vec<Value>,
}

/// A player in a frame.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LivePosition {
    pub player_id: String,
    pub instance_id: String,
    pub surface: String,
    pub kind: Option<String>,
    pub x: f64,
    pub y: f64,
    pub sec: f64,
    pub time_ms: i64,
}

/// An open live socket. It reads only when asked, so leaving it alone makes it a slow client.
pub struct Viewer {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// By player, instance, surface and kind.
    picture: BTreeMap<[String; 4], LivePosition>,
    /// Every frame that has been read.
    pub frames: Vec<Frame>,
}

impl Viewer {
    /// Connects, and reads the snapshot that must come first.
    pub async fn connect(request: impl IntoClientRequest + Unpin) -> Self {
        let (socket, _) = connect_async(request).await.expect("a live socket");
        let mut viewer = Self { socket, picture: BTreeMap::new(), frames: Vec::new() };
        timeout(PATIENCE, viewer.read()).await.expect("a first frame").expect("a socket that stays open");
        assert_eq!(viewer.frames[0].r#type, "snapshot");
        viewer
    }

    /// Sends a message.
    pub async fn send(&mut self, message: Value) {
        self.socket.send(Message::text(message.to_string())).await.expect("a socket that stays open");
    }

    /// The names in the picture, sorted.
    pub fn players(&self) -> Vec<&str> {
        self.positions().map(|position| position.player_id.as_str()).collect()
    }

    /// Everyone in the picture, sorted by name.
    pub fn positions(&self) -> impl Iterator<Item = &LivePosition> {
        self.picture.values()
    }

    /// Where the picture has this player.
    pub fn position(&self, player: &str) -> Option<&LivePosition> {
        self.positions().find(|position| position.player_id == player)
    }

    /// Whether any frame has had a position of this player.
    pub fn ever_saw(&self, player: &str) -> bool {
        self.frames.iter().flat_map(|frame| &frame.positions).any(|position| position.player_id == player)
    }

    /// Reads frames until `condition` holds.
    pub async fn until(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let reading = async {
            while !condition(self) {
                self.read().await.unwrap_or_else(|| panic!("the socket closed before {what}"));
            }
        };
        let outcome = timeout(PATIENCE, reading).await;
        assert!(outcome.is_ok(), "gave up waiting for {what}; the picture is {:.2000}", format!("{:?}", self.picture));
    }

    /// Reads frames until the server closes the socket.
    pub async fn until_closed(&mut self) {
        timeout(PATIENCE, async { while self.read().await.is_some() {} }).await.expect("the socket to close");
    }

    async fn read(&mut self) -> Option<()> {
        loop {
            if let Message::Text(text) = self.socket.next().await?.ok()? {
                self.apply(serde_json::from_str(&text).expect("a frame in the contract's shape"));
                return Some(());
            }
        }
    }

    fn apply(&mut self, frame: Frame) {
        if frame.r#type == "snapshot" {
            self.picture.clear();
        }
        for left in &frame.left {
            let fields = ["playerId", "instanceId", "surface", "kind"];
            self.picture.remove(&fields.map(|field| left[field].as_str().unwrap_or("player").to_owned()));
        }
        for position in &frame.positions {
            let kind = position.kind.as_deref().unwrap_or("player");
            let key = [&position.player_id, &position.instance_id, &position.surface, kind].map(str::to_owned);
            self.picture.insert(key, position.clone());
        }
        self.frames.push(frame);
    }
}
