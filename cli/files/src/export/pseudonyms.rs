//! Stand-ins for players' names. They are keyed by a secret, since a plain hash gives way to a list of guesses.

use std::{fs, io, path::Path};

use anyhow::{Context, Result};
use ring::hmac;
use spoor_client::disk;
use spoor_model::PlayerId;

pub struct Pseudonyms(hmac::Key);

impl Pseudonyms {
    /// With the key in `file`, which is made if it is missing. Without a file, nobody ever learns the key.
    pub fn new(file: Option<&Path>) -> Result<Self> {
        let fresh = hex(&rand::random::<[u8; 32]>());
        let key = match file.map(|file| (file, fs::read_to_string(file))) {
            None => fresh,
            Some((file, Err(error))) if error.kind() == io::ErrorKind::NotFound => {
                disk::write_secret(file, &fresh).with_context(|| format!("cannot write {}", file.display()))?;
                fresh
            }
            Some((file, text)) => {
                let text = text.with_context(|| format!("cannot read {}", file.display()))?;
                let is_key = |key: &&str| key.len() == fresh.len() && key.bytes().all(|byte| byte.is_ascii_hexdigit());
                let advice = || format!("{} holds no key; name a file that does not exist yet", file.display());
                Some(text.trim()).filter(is_key).with_context(advice)?.to_owned()
            }
        };
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes())))
    }

    pub fn of(&self, player: &PlayerId) -> Result<PlayerId> {
        let tag = hmac::sign(&self.0, player.folded().as_bytes());
        Ok(PlayerId::new(&format!("player-{}", hex(&tag.as_ref()[..8])))?)
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pseudonym_is_the_same_only_under_the_same_key() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("key");
        let of = |file, name: &str| Pseudonyms::new(file).unwrap().of(&name.parse().unwrap()).unwrap();
        assert_eq!(of(Some(&file), "ada"), of(Some(&file), "Ada"));
        assert_ne!(of(Some(&file), "ada"), of(Some(&file), "bo"));
        assert_ne!(of(None, "ada"), of(None, "ada"));
        fs::write(&file, "secret").unwrap();
        assert!(Pseudonyms::new(Some(&file)).is_err(), "a word can be guessed");
    }
}
