//! What the directives say of access tokens: which are known, and which are revoked. No token itself is kept.
//!
//! Each of these directives only adds a fact, so they add up to the same in any order, and two sums can be joined.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Surface, spelling, stable_hash};

use crate::NameHash;

/// A login's name ends in its account, after one of these. People can change the part before it.
const ACCOUNTS: [&str; 2] = ["#discord:", "#oidc:"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum TokenDirective {
    List(Box<TokenRecord>),
    RevokeId {
        id: String,
        revoked_ms: i64,
    },
    /// Ends the tokens of that name that were issued until then, and keeps the name from logging in.
    RevokeName {
        name: NameHash,
        revoked_ms: i64,
    },
    /// Lets a name log in again after the revocation of that time. Its tokens stay revoked.
    Readmit {
        name: NameHash,
        revoked_ms: i64,
    },
}

/// What is listed of a token.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenRecord {
    pub id: String,
    pub name: Option<String>,
    pub scopes: Vec<String>,
    /// The first of the instances that it is limited to. A directive has to stay small.
    pub instances: Vec<InstanceId>,
    pub more_instances: u64,
    pub issued_ms: Option<i64>,
    pub expires_ms: Option<i64>,
    pub listed_ms: i64,
    pub maker: Option<Maker>,
    pub share: Option<ShareRecord>,
}

/// The token with which another was made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Maker {
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issued_ms: Option<i64>,
}

/// A share's circle, in whole tiles so that every copy of it is exactly equal, and its window.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShareRecord {
    pub instance: InstanceId,
    pub surface: Surface,
    pub x: i64,
    pub y: i64,
    pub radius: i64,
    pub from_ms: i64,
    pub to_ms: i64,
}

/// The sum of the directives on tokens.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tokens {
    /// How many there have been.
    pub count: u64,
    listed: BTreeMap<String, Box<TokenRecord>>,
    revoked_ids: BTreeMap<String, i64>,
    revoked_names: BTreeMap<NameHash, i64>,
    readmitted: BTreeMap<NameHash, i64>,
}

impl TokenDirective {
    pub(crate) fn digest(&self, before: &[u8]) -> u64 {
        let (kind, subject, time_ms) = match self {
            Self::List(record) => (0, record.id.clone().into_bytes(), record.listed_ms),
            Self::RevokeId { id, revoked_ms } => (1, id.clone().into_bytes(), *revoked_ms),
            Self::RevokeName { name, revoked_ms } => (2, name.to_bytes(), *revoked_ms),
            Self::Readmit { name, revoked_ms } => (3, name.to_bytes(), *revoked_ms),
        };
        stable_hash(&[before, b"token", &[kind], &subject, &time_ms.to_le_bytes()])
    }
}

impl TokenRecord {
    pub fn has_expired(&self, now_ms: i64) -> bool {
        self.expires_ms.is_some_and(|expires_ms| expires_ms <= now_ms)
    }

    /// Whether a person got it by logging in. There is no end to those, so they are listed apart from the directives.
    pub fn is_login(&self) -> bool {
        self.maker.is_none() && self.expires_ms.is_some() && self.name.as_deref().is_some_and(Tokens::is_account)
    }

    /// Only a share is revoked with its maker. The game servers' tokens must outlast the admin who made them.
    pub fn ends_with(&self) -> Option<&Maker> {
        self.maker.as_ref().filter(|_| self.share.is_some())
    }

    /// The key of its name, or of its maker's.
    pub fn holder(&self) -> Option<NameHash> {
        self.name.as_deref().or(self.maker.as_ref().and_then(|maker| maker.name.as_deref())).map(Tokens::key)
    }
}

impl Tokens {
    /// Whether a name has the form of a login's.
    pub fn is_account(name: &str) -> bool {
        ACCOUNTS.iter().any(|mark| name.contains(mark))
    }

    /// What all the names of one person share.
    pub fn key(name: &str) -> NameHash {
        let name = spelling::folded(name.trim());
        NameHash::of(&name[ACCOUNTS.iter().filter_map(|mark| name.rfind(mark)).max().unwrap_or(0)..])
    }

    pub fn apply(&mut self, directive: TokenDirective) {
        self.count += 1;
        let raise = |times: &mut BTreeMap<NameHash, i64>, name, time_ms: i64| {
            times.entry(name).and_modify(|known| *known = time_ms.max(*known)).or_insert(time_ms);
        };
        match directive {
            TokenDirective::List(record) => _ = self.listed.entry(record.id.clone()).or_insert(record),
            TokenDirective::RevokeId { id, revoked_ms } => _ = self.revoked_ids.entry(id).or_insert(revoked_ms),
            TokenDirective::RevokeName { name, revoked_ms } => raise(&mut self.revoked_names, name, revoked_ms),
            TokenDirective::Readmit { name, revoked_ms } => raise(&mut self.readmitted, name, revoked_ms),
        }
    }

    /// The directives that would add to these what only `other` has.
    pub fn lacking(&self, other: &Self) -> Vec<TokenDirective> {
        let later = |own: &BTreeMap<NameHash, i64>, theirs: &BTreeMap<NameHash, i64>| {
            Vec::from_iter(theirs.iter().filter(|(name, ms)| own.get(name) < Some(ms)).map(|(name, ms)| (*name, *ms)))
        };
        let records = other.listed().filter(|record| !self.listed.contains_key(&record.id));
        let mut lacking = Vec::from_iter(records.map(|record| TokenDirective::List(record.clone().into())));
        for (id, &revoked_ms) in other.revoked_ids.iter().filter(|(id, _)| !self.revoked_ids.contains_key(*id)) {
            lacking.push(TokenDirective::RevokeId { id: id.clone(), revoked_ms });
        }
        for (name, revoked_ms) in later(&self.revoked_names, &other.revoked_names) {
            lacking.push(TokenDirective::RevokeName { name, revoked_ms });
        }
        for (name, revoked_ms) in later(&self.readmitted, &other.readmitted) {
            lacking.push(TokenDirective::Readmit { name, revoked_ms });
        }
        lacking
    }

    pub fn listed(&self) -> impl Iterator<Item = &TokenRecord> {
        self.listed.values().map(Box::as_ref)
    }

    pub fn record(&self, id: &str) -> Option<&TokenRecord> {
        self.listed.get(id).map(Box::as_ref)
    }

    /// When a token was revoked by its id or its name. One that does not say when it was issued counts as old.
    pub fn revoked_ms(&self, id: &str, name: Option<&str>, issued_ms: Option<i64>) -> Option<i64> {
        let by_name = || self.name_revoked_ms(name?).filter(|revoked_ms| issued_ms <= Some(*revoked_ms));
        self.revoked_ids.get(id).copied().or_else(by_name)
    }

    pub fn maker_revoked_ms(&self, maker: &Maker) -> Option<i64> {
        self.revoked_ms(&maker.id, maker.name.as_deref(), maker.issued_ms)
    }

    /// When a listed token was revoked.
    pub fn record_revoked_ms(&self, record: &TokenRecord) -> Option<i64> {
        let own = self.revoked_ms(&record.id, record.name.as_deref(), record.issued_ms);
        own.or_else(|| self.maker_revoked_ms(record.ends_with()?))
    }

    /// The latest revocation of a name.
    pub fn name_revoked_ms(&self, name: &str) -> Option<i64> {
        if self.revoked_names.is_empty() { None } else { self.revoked_names.get(&Self::key(name)).copied() }
    }

    /// Whether a name has been revoked, and not readmitted since.
    pub fn is_barred(&self, name: &str) -> bool {
        self.name_revoked_ms(name) > self.readmitted.get(&Self::key(name)).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(directives: impl IntoIterator<Item = TokenDirective>) -> Tokens {
        let mut tokens = Tokens::default();
        directives.into_iter().for_each(|directive| tokens.apply(directive));
        tokens
    }

    fn revoke(name: &str, revoked_ms: i64) -> TokenDirective {
        TokenDirective::RevokeName { name: Tokens::key(name), revoked_ms }
    }

    #[test]
    fn a_name_is_revoked_in_any_case_and_under_any_username_for_what_was_issued_until_then() {
        let tokens = sum([revoke("Zoë", 10), revoke("ada#discord:1", 10)]);
        let is_revoked = |name, issued_ms| tokens.revoked_ms("t", Some(name), issued_ms).is_some();
        assert_eq!(
            [None, Some(10), Some(11)].map(|issued_ms| is_revoked("ZOE\u{308}", issued_ms)),
            [true, true, false]
        );
        let names = ["eve#discord:1", "ada#discord:12", "ada", "x#discord:1#oidc:2"];
        assert_eq!(names.map(|name| is_revoked(name, Some(0))), [true, false, false, false]);
    }

    #[test]
    fn readmitting_lifts_one_revocation_of_a_name_and_brings_back_no_token() {
        let mut tokens = sum([revoke("ada", 10), TokenDirective::Readmit { name: Tokens::key("ada"), revoked_ms: 10 }]);
        assert!(!tokens.is_barred("ada") && tokens.revoked_ms("t", Some("ada"), Some(9)).is_some());
        tokens.apply(revoke("ada", 20));
        assert!(tokens.is_barred("ada") && !tokens.is_barred("bo"));
    }

    #[test]
    fn joining_two_sums_keeps_the_revocations_of_both() {
        let mut own = sum([revoke("ada", 20), revoke("bo", 10)]);
        let other =
            sum([revoke("ada", 10), revoke("bo", 30), TokenDirective::RevokeId { id: "t".into(), revoked_ms: 5 }]);
        own.lacking(&other).into_iter().for_each(|directive| own.apply(directive));
        assert_eq!(own.lacking(&other), []);
        assert_eq!([own.name_revoked_ms("ada"), own.name_revoked_ms("bo")], [Some(20), Some(30)]);
        assert_eq!(own.revoked_ms("t", None, None), Some(5));
    }
}
