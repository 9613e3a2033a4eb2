//! Frames of several parts, in every form, while the world changes between the parts.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use spoor_api::live::compact::{flags, record};
use spoor_model::wire;

use super::*;
use crate::frame::Form;

/// An instance, a surface and a player.
type Key = [String; 3];

/// What a viewer knows: each one's x, or 0 in a roster.
struct Client {
    subscription: Subscription,
    /// The parts of the frame under way.
    parts: Vec<Part>,
    known: BTreeMap<Key, f64>,
    numbered: BTreeMap<u64, Key>,
}

impl Client {
    fn join(scene: &mut Scene, form: Form) -> Self {
        let instance = (form == Form::Positions).then(|| "7".parse().unwrap());
        let interest = Interest { filter: Filter { instance, ..Filter::default() }, form, ..Interest::default() };
        let (parts, known, numbered) = Default::default();
        Self { subscription: scene.hub.join(interest), parts, known, numbered }
    }

    /// Takes one part, if there is any.
    fn read(&mut self, scene: &mut Scene) -> Option<Part> {
        let (part, form) = (scene.pull(&mut self.subscription)?, self.subscription.interest.form);
        assert!(part.bytes.len() < form.part_bytes() + 1024);
        self.parts.push(part.clone());
        if part.next.is_none() {
            let parts = std::mem::take(&mut self.parts);
            if form == Form::Json { self.apply_json(&parts) } else { self.apply_compact(&parts) }
        }
        Some(part)
    }

    fn read_all(&mut self, scene: &mut Scene) -> Vec<Part> {
        std::iter::from_fn(|| self.read(scene)).collect()
    }

    fn apply_json(&mut self, parts: &[Part]) {
        let bytes = Vec::from_iter(parts.iter().flat_map(|part| part.bytes.to_vec())).into();
        let (is_snapshot, changes) = decode(&Part { bytes, positions: 0, next: None });
        self.known.retain(|_, _| !is_snapshot);
        for it in changes.left {
            self.known.remove(&[it.instance_id.to_string(), it.surface.to_string(), it.player_id.to_string()]);
        }
        for it in changes.positions {
            self.known.insert([it.instance_id.to_string(), it.surface.to_string(), it.player_id.to_string()], it.x);
        }
    }

    fn apply_compact(&mut self, parts: &[Part]) {
        if parts[0].bytes[0] & flags::SNAPSHOT != 0 {
            (self.known, self.numbered) = Default::default();
        }
        // Departures count first.
        for takes_departures in [true, false] {
            for part in parts {
                let (mut input, mut place) = (wire::Cursor::new(&part.bytes), [""; 2]);
                assert_eq!(input.byte().unwrap() & flags::MORE != 0, part.next.is_some());
                input.int().unwrap();
                while let Ok(head) = input.uint() {
                    let number = [record::NAMED, record::GONE].contains(&head).then(|| input.uint().unwrap());
                    let key = [record::JOINED, record::LEFT, record::NAMED]
                        .contains(&head)
                        .then(|| [place[0], place[1], input.str().unwrap()].map(String::from));
                    let steps = (head >= record::FIRST_POSITION).then(|| [(); 4].map(|()| input.int().unwrap()));
                    match head {
                        record::PLACE => place = [(); 2].map(|()| input.str().unwrap()),
                        _ if takes_departures != [record::LEFT, record::GONE].contains(&head) => {}
                        record::LEFT => _ = self.known.remove(&key.unwrap()),
                        record::JOINED => _ = self.known.insert(key.unwrap(), 0.0),
                        record::NAMED | record::GONE => {
                            self.numbered.remove(&number.unwrap()).map(|old| self.known.remove(&old));
                            self.numbered.extend(number.zip(key));
                        }
                        _ => {
                            let key = self.numbered[&(head - record::FIRST_POSITION)].clone();
                            self.known.insert(key, steps.unwrap()[0] as f64 / 256.0);
                        }
                    }
                }
            }
        }
    }
}

/// Long names make many parts out of few players.
fn crowd(count: usize) -> Vec<Who> {
    (0..count).map(|n| (["7", "8"][n % 2], &*format!("{n:-<250}").leak(), Kind::Player)).collect()
}

#[test]
fn a_viewer_ends_with_the_true_state_whatever_happens_between_the_parts() {
    let crowd = crowd(100);
    for seed in 0..4 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut scene = Scene::with(Config { max_departures: [20, 1000][seed as usize % 2], ..Config::default() });
        let forms = [Form::Json, Form::Positions, Form::Roster];
        let mut clients = Vec::from_iter(forms.repeat(4).into_iter().map(|form| Client::join(&mut scene, form)));
        let (mut truth, mut hidden) = (BTreeMap::new(), "nobody");
        for _ in 0..250 {
            let (step, first) = (random.random_range(0..30), random.random_range(0..crowd.len()));
            let some = &crowd[first..(first + random.random_range(1..80)).min(crowd.len())];
            match step {
                0..5 => {
                    let (surface, x) = (["nauvis", "gleba"][step / 4], f64::from(random.random_range(0..9)));
                    for who in some {
                        scene.walk(*who, surface, &[x]);
                        truth.insert(*who, (surface, x));
                    }
                }
                5 | 6 => some.iter().filter(|who| truth.remove(*who).is_some()).for_each(|who| scene.end(*who)),
                7 => {
                    hidden = crowd[first].1;
                    scene.hide(&[hidden]);
                }
                8..11 => scene.wait(30),
                _ => {
                    for client in clients.iter_mut().filter(|_| random.random_bool(0.6)) {
                        client.read(&mut scene);
                    }
                }
            }
        }
        scene.wait(250);
        for client in &mut clients {
            client.read_all(&mut scene);
            let form = client.subscription.interest.form;
            let shown = truth.iter().filter(|(who, _)| who.1 != hidden && (form != Form::Positions || who.0 == "7"));
            let expected = shown.map(|(who, (surface, x))| {
                ([who.0, surface, who.1].map(String::from), if form == Form::Roster { 0.0 } else { *x })
            });
            assert!(client.known == expected.collect(), "{form:?} with seed {seed}");
        }
    }
}

#[test]
fn a_player_who_is_hidden_while_a_snapshot_is_under_way_is_not_in_its_rest() {
    let crowd = crowd(200);
    let last = crowd.iter().filter(|who| who.0 == "7").map(|who| who.1).max().unwrap();
    for form in [Form::Json, Form::Positions, Form::Roster] {
        let mut scene = Scene::new();
        crowd.iter().for_each(|who| scene.at(*who, 0.0));
        let mut client = Client::join(&mut scene, form);
        let first = client.read(&mut scene).unwrap();
        assert!(first.next.is_some());
        scene.hide(&[last]);
        let mut parts = client.read_all(&mut scene).into_iter().chain([first]);
        assert!(parts.all(|part| !String::from_utf8_lossy(&part.bytes).contains(last)), "{form:?}");
        assert_eq!(client.known.len(), if form == Form::Positions { 99 } else { 199 });
    }
}

#[test]
fn a_player_who_is_hidden_or_revealed_while_an_update_is_under_way_is_left_out_of_its_rest_or_named() {
    let crowd = crowd(200);
    let (early, late) = (("7", "zy", Kind::Player), ("7", "zz", Kind::Player));
    for form in [Form::Json, Form::Positions, Form::Roster] {
        let mut scene = Scene::new();
        scene.hide(&["zy"]);
        scene.at(early, 0.0);
        let mut client = Client::join(&mut scene, form);
        client.read_all(&mut scene);
        crowd.iter().chain([&late, &early]).for_each(|who| scene.at(*who, 5.0));
        assert!(client.read(&mut scene).unwrap().next.is_some());
        scene.hide(&["zz"]);
        let parts = client.read_all(&mut scene);
        assert!(parts.iter().all(|part| !String::from_utf8_lossy(&part.bytes).contains("zz")), "{form:?}");
        assert!(client.known.contains_key(&["7", "nauvis", "zy"].map(String::from)), "{form:?}");
    }
}

#[test]
fn a_move_is_a_few_bytes_to_those_who_watch_it_and_nothing_to_the_roster() {
    let mut scene = Scene::new();
    scene.at(ADA, 0.0);
    let mut clients = [Form::Positions, Form::Roster].map(|form| Client::join(&mut scene, form));
    let snapshots = clients.each_mut().map(|client| client.read(&mut scene).unwrap().bytes);
    assert_eq!(snapshots[0], b"\x02\0\0\x017\x06nauvis\x03\0\x03ada\x08\0\xff\x0c\0\x9e\xaf\x1a"[..]);
    assert_eq!(snapshots[1], b"\x03\0\0\x017\x06nauvis\x01\x03ada"[..]);
    scene.at(ADA, 2.0);
    assert_eq!(clients[0].read(&mut scene).unwrap().bytes, b"\0\0\x08\x80\x08\xff\x0c\0\x9e\xaf\x1a"[..]);
    assert!(clients[1].read(&mut scene).is_none());
}

#[test]
fn the_numbers_of_players_tell_nothing_of_those_whom_a_viewer_is_not_shown() {
    let [alone, beside_others] = [&[][..], &[BO, ADAS_CAMERA, CY]].map(|others| {
        let mut scene = Scene::new();
        scene.hide(&["bo"]);
        others.iter().chain([&ADA]).for_each(|who| scene.at(*who, 0.0));
        Client::join(&mut scene, Form::Positions).read(&mut scene).unwrap().bytes
    });
    assert_eq!(alone, beside_others);
}

#[test]
fn a_group_keeps_no_more_of_a_large_update_than_its_viewers_have_room_for() {
    let (mut scene, crowd) = (Scene::new(), crowd(200));
    let mut clients = [(); 4].map(|()| Client::join(&mut scene, Form::Roster));
    clients.iter_mut().for_each(|client| _ = client.read_all(&mut scene));
    crowd.iter().for_each(|who| scene.at(*who, 0.0));
    let [first, second, ..] = clients.each_mut().map(|client| client.read_all(&mut scene));
    let shared = first.iter().zip(&second).filter(|(a, b)| a.bytes.as_ptr() == b.bytes.as_ptr()).count();
    assert!(first.len() > 10 && shared == 2, "{shared} of {}", first.len());
}
