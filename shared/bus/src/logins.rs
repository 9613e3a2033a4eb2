//! The list of the tokens that people got by logging in, in a fixed number of pages of the key-value bucket.
//!
//! A token counts, and can be revoked, whether it is listed or not. So unlike the directives, this list may forget. What
//! NATS has lost of it is listed again at its next use.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use spoor_model::stable_hash;
use spoor_privacy::{NameHash, TokenRecord};

use crate::{Bus, BusError, Key};

const PAGES: u64 = 32;
/// As many as in a page of directives, so they fit a message.
const PAGE_RECORDS: usize = 256;
/// So that someone who was here lately can still be found by name.
const EXPIRED_KEPT_MS: i64 = 30 * 86_400_000;
const ATTEMPTS: usize = 8;

impl Bus {
    pub async fn logins(&self) -> Result<Vec<TokenRecord>, BusError> {
        Ok(try_join_all((0..PAGES).map(|page| self.login_page(Key::Logins(page)))).await?.concat())
    }

    /// The page that has all the logins of a record's holder.
    pub async fn logins_beside(&self, record: &TokenRecord) -> Result<Vec<TokenRecord>, BusError> {
        self.login_page(key_of(record)).await
    }

    pub async fn list_login(&self, record: &TokenRecord, now_ms: i64) -> Result<(), BusError> {
        let (board, key, mut attempts) = (self.board(), key_of(record), 1);
        loop {
            let read = board.read::<Vec<TokenRecord>>(key).await?;
            let mut page = read.value.unwrap_or_default();
            if page.iter().any(|listed| listed.id == record.id) {
                return Ok(());
            }
            add(&mut page, record.clone(), now_ms);
            match board.write(key, read.revision, &page).await {
                Err(_) if attempts < ATTEMPTS => attempts += 1,
                written => return written,
            }
        }
    }

    async fn login_page(&self, key: Key) -> Result<Vec<TokenRecord>, BusError> {
        Ok(self.board().read(key).await?.value.unwrap_or_default())
    }
}

fn key_of(record: &TokenRecord) -> Key {
    Key::Logins(stable_hash(&[record.holder().map(String::from).unwrap_or_default().as_bytes()]) % PAGES)
}

/// A full page forgets one that has expired, or else the oldest of whoever has most. So nobody can push others out.
fn add(page: &mut Vec<TokenRecord>, record: TokenRecord, now_ms: i64) {
    page.retain(|listed| !listed.has_expired(now_ms - EXPIRED_KEPT_MS));
    page.push(record);
    if page.len() > PAGE_RECORDS {
        let holders = Vec::from_iter(page.iter().map(TokenRecord::holder));
        let mut counts = BTreeMap::<Option<NameHash>, usize>::new();
        holders.iter().for_each(|holder| *counts.entry(*holder).or_default() += 1);
        // Of equals, the last in this order is the oldest.
        let goes = (0..page.len()).rev().max_by_key(|at| (page[*at].has_expired(now_ms), counts[&holders[*at]]));
        page.remove(goes.unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn login(account: &str, number: usize, expires_ms: i64) -> TokenRecord {
        TokenRecord {
            id: format!("{account}{number}"),
            name: Some(format!("x#oidc:{account}")),
            scopes: Vec::new(),
            instances: Vec::new(),
            more_instances: 0,
            issued_ms: None,
            expires_ms: Some(expires_ms),
            listed_ms: 0,
            maker: None,
            share: None,
        }
    }

    #[test]
    fn a_page_forgets_the_expired_and_then_the_oldest_of_whoever_has_most() {
        let mut page = vec![login("ada", 0, 100), login("bo", 0, 5)];
        (0..300).for_each(|number| add(&mut page, login("eve", number, 100), 10));
        assert_eq!((page.len(), page[0].id.as_str(), page[1].id.as_str()), (PAGE_RECORDS, "ada0", "eve45"));

        add(&mut page, login("cy", 0, i64::MAX), 100 + EXPIRED_KEPT_MS);
        assert_eq!(page.len(), 1);
    }
}
