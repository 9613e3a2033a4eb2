//! The live socket's compact format, read as `docs/formats.md` describes it, and a viewer that keeps what the map would.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{Message, client::IntoClientRequest},
};

use crate::PATIENCE;

/// An instance, a surface and a player.
pub type Who<T> = [T; 3];

/// One record of a binary message.
pub enum Record<'a> {
    Joined(Who<&'a str>),
    Left(Who<&'a str>),
    Named(u64, Who<&'a str>),
    Gone(u64),
    Position(u64, Spot),
}

/// Where a player is, and when.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Spot {
    pub x: f64,
    pub y: f64,
    pub time_ms: i64,
    pub tick: i64,
}

/// A binary message. It gives its records as an iterator.
pub struct Records<'a> {
    pub is_roster: bool,
    pub is_snapshot: bool,
    /// It ends its frame.
    pub is_last: bool,
    pub now_ms: i64,
    rest: &'a [u8],
    place: [&'a str; 2],
    last: Spot,
}

impl<'a> Records<'a> {
    /// Reads the head.
    pub fn of(message: &'a [u8]) -> Self {
        let [is_roster, is_snapshot, has_more, is_stale] = [1, 2, 4, 8].map(|flag| message[0] & flag != 0);
        let (rest, place, last) = (&message[1..], [""; 2], Spot::default());
        let mut records = Self { is_roster, is_snapshot, is_last: !has_more, now_ms: 0, rest, place, last };
        records.now_ms = records.int();
        records.last.time_ms = records.now_ms;
        if is_stale {
            records.int();
        }
        records
    }

    fn uint(&mut self) -> u64 {
        let length = 1 + self.rest.iter().position(|byte| *byte < 0x80).expect("the end of a number");
        let bytes = self.rest.split_off(..length).expect("it has just been seen");
        bytes.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
    }

    fn int(&mut self) -> i64 {
        let value = self.uint();
        (value >> 1) as i64 ^ -((value & 1) as i64)
    }

    fn text(&mut self) -> &'a str {
        let length = self.uint() as usize;
        str::from_utf8(self.rest.split_off(..length).expect("a whole name")).expect("UTF-8")
    }

    fn who(&mut self) -> Who<&'a str> {
        [self.place[0], self.place[1], self.text()]
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        self.rest.first()?;
        Some(match self.uint() {
            0 => {
                self.place = [self.text(), self.text()];
                return self.next();
            }
            1 => Record::Joined(self.who()),
            2 => Record::Left(self.who()),
            3 => Record::Named(self.uint(), self.who()),
            4 => Record::Gone(self.uint()),
            head => {
                let [x, y, ms, ticks] = [(); 4].map(|()| self.int());
                let (time_ms, tick) = (self.last.time_ms + ms, self.last.tick + ticks);
                self.last = Spot { x: x as f64 / 256.0, y: y as f64 / 256.0, time_ms, tick };
                Record::Position(head.checked_sub(8).expect("a known record"), self.last)
            }
        })
    }
}

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// An open compact socket. It reads only when asked.
pub struct MapViewer {
    socket: Socket,
    /// The messages of the frame under way.
    parts: Vec<Vec<u8>>,
    roster: BTreeSet<Who<String>>,
    /// By number.
    pub positions: BTreeMap<u64, (Who<String>, Spot)>,
    /// Every name of any kind that has been in any record.
    pub told: BTreeSet<String>,
    /// The time of the last binary message.
    pub now_ms: i64,
    /// How many snapshots have come, of positions and of the roster.
    pub snapshots: [usize; 2],
    /// The last `watch`.
    watching: Value,
}

impl MapViewer {
    /// Connects, and watches nothing yet.
    pub async fn connect(request: impl IntoClientRequest + Unpin) -> Self {
        Self::on(connect_async(request).await.expect("a live socket").0)
    }

    /// The same, on a socket that is open.
    pub fn on(socket: Socket) -> Self {
        let (parts, roster, positions, told, now_ms, snapshots, watching) = Default::default();
        Self { socket, parts, roster, positions, told, now_ms, snapshots, watching }
    }

    /// Sends a message, and reads up to its answer.
    pub async fn ask(&mut self, message: &Value) -> Value {
        self.socket.send(Message::text(message.to_string())).await.expect("a socket that stays open");
        loop {
            let message = timeout(PATIENCE, self.read()).await.expect("an answer").expect("a socket that stays open");
            if let Message::Text(text) = message {
                return serde_json::from_str(&text).expect("JSON");
            }
        }
    }

    /// Sends a `watch` with these fields, and reads the snapshots that it brings. Or else it gives the refusal.
    pub async fn watch(&mut self, mut fields: Value) -> Result<(), String> {
        fields["type"] = "watch".into();
        let answer = self.ask(&fields).await;
        if answer["type"] != "watching" {
            return Err(answer["message"].as_str().expect("a reason").to_owned());
        }
        let changes = |field: &str| fields[field] != self.watching[field];
        let begins = [
            fields["instance"].is_string() && (changes("instance") || changes("surface")),
            fields["roster"] == true && changes("roster"),
        ];
        let due = [0, 1].map(|kind| self.snapshots[kind] + usize::from(begins[kind]));
        self.watching = fields;
        self.until("the snapshots", |viewer| [0, 1].iter().all(|kind| viewer.snapshots[*kind] >= due[*kind])).await;
        Ok(())
    }

    /// Each as `instance/surface/player`, sorted.
    pub fn roster(&self) -> Vec<String> {
        self.roster.iter().map(|who| who.join("/")).collect()
    }

    /// The names of those in view, sorted.
    pub fn players(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.positions.values().map(|(who, _)| who[2].as_str()));
        names.sort();
        names
    }

    /// Where a player in view is.
    pub fn spot(&self, player: &str) -> Option<Spot> {
        self.positions.values().find(|(who, _)| who[2] == player).map(|(_, spot)| *spot)
    }

    /// Reads frames until `condition` holds.
    pub async fn until(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let reading = async {
            while !condition(self) {
                self.read().await.unwrap_or_else(|| panic!("the socket closed before {what}"));
            }
        };
        let outcome = timeout(PATIENCE, reading).await;
        assert!(
            outcome.is_ok(),
            "gave up waiting for {what}: {:.2000}",
            format!("{:?}", (&self.roster, &self.positions))
        );
    }

    /// Reads until the server closes the socket, and gives its reason.
    pub async fn until_closed(&mut self) -> String {
        loop {
            if let Message::Close(frame) = timeout(PATIENCE, self.read()).await.expect("an end").expect("a close frame")
            {
                return frame.expect("a reason").reason.to_string();
            }
        }
    }

    async fn read(&mut self) -> Option<Message> {
        let message = self.socket.next().await?.ok()?;
        if let Message::Binary(bytes) = &message {
            self.parts.push(bytes.to_vec());
            if Records::of(bytes).is_last {
                self.apply();
            }
        }
        Some(message)
    }

    fn apply(&mut self) {
        let parts = std::mem::take(&mut self.parts);
        let Records { is_roster, is_snapshot, now_ms, .. } = Records::of(&parts[0]);
        self.now_ms = now_ms;
        if is_snapshot {
            self.snapshots[usize::from(is_roster)] += 1;
            if is_roster { self.roster.clear() } else { self.positions.clear() }
        }
        let mut records = Vec::from_iter(parts.iter().flat_map(|part| Records::of(part)));
        records.sort_by_key(|record| !matches!(record, Record::Left(_) | Record::Gone(_)));
        for record in records {
            if let Record::Joined(who) | Record::Left(who) | Record::Named(_, who) = record {
                self.told.extend(who.map(String::from));
            }
            match record {
                Record::Joined(who) => _ = self.roster.insert(who.map(String::from)),
                Record::Left(who) => _ = self.roster.remove(&who.map(String::from)),
                Record::Named(number, who) => {
                    _ = self.positions.insert(number, (who.map(String::from), Spot::default()))
                }
                Record::Gone(number) => _ = self.positions.remove(&number),
                Record::Position(number, spot) => self.positions.get_mut(&number).expect("a named number").1 = spot,
            }
        }
    }
}
