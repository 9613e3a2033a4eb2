//! A reader of Clusterio's `.positions` format, written from its description.

use std::collections::BTreeMap;

/// What a file says about one player.
#[derive(Debug, Default, PartialEq)]
pub struct Player {
    /// The id that all of the player's records carry.
    pub id: u16,
    /// Each session's start, in Unix milliseconds modulo 2³².
    pub starts: Vec<u32>,
    /// Each session's end, likewise.
    pub ends: Vec<u32>,
    /// `[t_sec, sec, x, y]` of each position.
    pub positions: Vec<[i64; 4]>,
}

/// The players of a file, by name. Panics unless the file is whole and keeps one id for each name.
pub fn read(mut file: &[u8]) -> BTreeMap<String, Player> {
    let mut players = BTreeMap::<String, Player>::new();
    let mut names = BTreeMap::<u16, String>::new();
    while !file.is_empty() {
        match number(&mut file, 1) {
            0 => {
                let [t_sec, sec, x, y, id] = [4, 4, 3, 3, 2].map(|width| number(&mut file, width));
                let signed = |value: u32| i64::from((value << 8) as i32 >> 8);
                let player = players.get_mut(&names[&(id as u16)]).expect("a start before a position");
                player.positions.push([t_sec.into(), sec.into(), signed(x), signed(y)]);
            }
            1 => {
                let [t_ms, id, length] = [4, 2, 1].map(|width| number(&mut file, width));
                let name = String::from_utf8(take(&mut file, length as usize).to_vec()).expect("a name in UTF-8");
                let id = id as u16;
                assert_ne!(id, 0, "ids start at 1");
                assert_eq!(names.entry(id).or_insert_with(|| name.clone()), &name, "two names share id {id}");
                let player = players.entry(name).or_insert(Player { id, ..Player::default() });
                assert_eq!(player.id, id, "one name has two ids");
                player.starts.push(t_ms);
            }
            2 => {
                let [t_ms, id] = [4, 2].map(|width| number(&mut file, width));
                players.get_mut(&names[&(id as u16)]).expect("a start before an end").ends.push(t_ms);
            }
            other => panic!("record type {other} does not exist"),
        }
    }
    players
}

fn take<'a>(file: &mut &'a [u8], count: usize) -> &'a [u8] {
    file.split_off(..count).expect("a whole record")
}

fn number(file: &mut &[u8], width: usize) -> u32 {
    take(file, width).iter().fold(0, |value, &byte| value << 8 | u32::from(byte))
}
