//! What a token says, and the forms of its id and its name.

use ring::rand::{SystemRandom, generate};
use serde::{Deserialize, Serialize};
use spoor_api::access::Scope;
use spoor_model::{InstanceId, Surface, stable_hash};
use spoor_privacy::{Maker, ShareRecord, TokenRecord};

use crate::now_ms;

const ID_PREFIX: &str = "tok_";
const MAX_NAME_BYTES: usize = 128;
/// NATS holds the directives in pages of 256, which must fit a message even if all of them list tokens.
const MAX_LISTED_INSTANCE_BYTES: usize = 800;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claims {
    /// Its id, by which it is revoked and named in logs.
    #[serde(rename = "jti")]
    pub id: String,
    pub scopes: Vec<Scope>,
    /// The instances that every scope but `admin` is limited to, or none for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instances: Vec<InstanceId>,
    /// The Unix second from which it is refused.
    #[serde(rename = "exp", default, skip_serializing_if = "Option::is_none")]
    pub expires_s: Option<i64>,
    /// Who holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Revoking its name at or after this time revokes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issued_ms: Option<i64>,
    /// All that it reads, if it is an evidence link's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<Share>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maker: Option<Maker>,
}

/// One circle in one window.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Share {
    pub instance: InstanceId,
    pub surface: Surface,
    pub x: f64,
    pub y: f64,
    pub radius: f64,
    pub from_ms: i64,
    pub to_ms: i64,
}

/// What a text that is meant to name tokens looks like.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handle {
    /// An id whose check characters are right.
    Id,
    /// An id whose check characters are wrong.
    MistypedId,
    /// An id as version 0.1 made them, with no check characters.
    UncheckedId,
    /// A whole token, which must not be stored or logged.
    Token,
    Name,
}

impl Handle {
    pub fn of(text: &str) -> Self {
        if text.contains("eyJ") && text.matches('.').count() >= 2 {
            Self::Token
        } else if let Some(digits) = text.strip_prefix(ID_PREFIX) {
            let number = digits.get(..16).and_then(|digits| u64::from_str_radix(digits, 16).ok());
            if number.is_some_and(|number| id(number) == text) { Self::Id } else { Self::MistypedId }
        } else if text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Self::UncheckedId
        } else {
            Self::Name
        }
    }

    /// Whether a text can be stored as an id or a name, and stand in a path.
    pub fn is_storable(text: &str) -> bool {
        (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.chars().any(char::is_control) && !matches!(text, "." | "..")
    }
}

fn id(number: u64) -> String {
    format!("{ID_PREFIX}{number:016x}{:06x}", stable_hash(&[&number.to_le_bytes()]) >> 40)
}

impl Claims {
    /// Those of a new token, with no limits but its scopes.
    pub fn new(scopes: Vec<Scope>) -> Self {
        let random = generate::<[u8; 8]>(&SystemRandom::new()).expect("the system has random numbers").expose();
        let (id, issued_ms) = (id(u64::from_le_bytes(random)), Some(now_ms()));
        Self { id, scopes, instances: Vec::new(), expires_s: None, name: None, issued_ms, share: None, maker: None }
    }

    /// Why no such token is made.
    pub fn check(&self) -> Result<(), String> {
        let name = self.name.as_deref();
        if name.is_some_and(|name| !Handle::is_storable(name) || name.trim() != name) {
            Err(format!("a name must be 1 to {MAX_NAME_BYTES} bytes of text, with no space at either end"))
        } else if name.is_some_and(|name| Handle::of(name) != Handle::Name) {
            Err("a name must not look like a token or its id, since either can be given to revoke it".into())
        } else if self.scopes.is_empty() && self.share.is_none() {
            Err("a token needs at least one scope".into())
        } else if self.scopes.contains(&Scope::Admin) && !self.instances.is_empty() {
            Err("`admin` covers every instance, and cannot be limited: give `moderate`, or make two tokens".into())
        } else {
            Ok(())
        }
    }

    pub fn as_maker(&self) -> Maker {
        Maker { id: self.id.clone(), name: self.name.clone(), issued_ms: self.issued_ms }
    }

    pub fn expires_ms(&self) -> Option<i64> {
        self.expires_s.map(|seconds| seconds.saturating_mul(1000))
    }

    /// What is listed of it, unless another program has given it an id or a name that cannot be stored.
    pub fn record(&self, listed_ms: i64) -> Option<TokenRecord> {
        let maker = self.maker.iter().flat_map(|maker| [&maker.id].into_iter().chain(&maker.name));
        if ![&self.id].into_iter().chain(&self.name).chain(maker).all(|text| Handle::is_storable(text)) {
            return None;
        }
        let mut bytes = 0;
        let instances = Vec::from_iter(self.instances.iter().cloned().take_while(|instance| {
            bytes += instance.as_str().len() + 3;
            bytes <= MAX_LISTED_INSTANCE_BYTES
        }));
        Some(TokenRecord {
            id: self.id.clone(),
            name: self.name.clone(),
            scopes: Scope::ALL.iter().filter(|scope| self.scopes.contains(scope)).map(Scope::to_string).collect(),
            more_instances: (self.instances.len() - instances.len()) as u64,
            instances,
            issued_ms: self.issued_ms,
            expires_ms: self.expires_ms(),
            listed_ms,
            maker: self.maker.clone(),
            share: self.share.clone().map(|Share { instance, surface, x, y, radius, from_ms, to_ms }| {
                let [x, y, radius] = [x, y, radius].map(|tiles| tiles.round() as i64);
                ShareRecord { instance, surface, x, y, radius, from_ms, to_ms }
            }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_slip_in_one_character_of_an_id_is_noticed() {
        let id = id(0x0123_4567_89ab_cdef);
        assert_eq!(Handle::of(&id), Handle::Id);
        for place in ID_PREFIX.len()..id.len() {
            for slip in "0123456789abcdefé".chars().map(String::from).chain([String::new()]) {
                let typed = format!("{}{slip}{}", &id[..place], &id[place + 1..]);
                assert!(typed == id || Handle::of(&typed) == Handle::MistypedId, "{typed}");
            }
        }
    }

    #[test]
    fn a_name_is_any_short_text_that_cannot_be_taken_for_an_id() {
        let check = |name: &str| Claims { name: Some(name.into()), ..Claims::new(vec![Scope::Live]) }.check().is_ok();
        assert!(["Zoë", "../<b>*.>", "ada.b#discord:80351110224678912"].into_iter().all(check));
        assert!(!["", " ada", "a\nb", "..", "tok_ada", "0123456789abcdef", &"a".repeat(129)].into_iter().any(check));
    }

    #[test]
    fn the_record_of_the_longest_claims_is_small_enough_for_a_page_of_directives() {
        let quotes = |count| "\"".repeat(count);
        let (instance, surface): (InstanceId, _) = (quotes(64).parse().unwrap(), quotes(255).parse().unwrap());
        let claims = Claims {
            id: quotes(128),
            name: Some(quotes(128)),
            instances: vec![instance.clone(); 1000],
            maker: Some(Maker { id: quotes(128), name: Some(quotes(128)), issued_ms: Some(i64::MIN) }),
            share: Some(Share { instance, surface, x: 1e9, y: 1e9, radius: 1e9, from_ms: i64::MIN, to_ms: i64::MAX }),
            ..Claims::new(Scope::ALL.into())
        };
        assert!(serde_json::to_vec(&claims.record(0).unwrap()).unwrap().len() * 256 < 1_000_000);
    }
}
