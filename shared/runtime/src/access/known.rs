//! What one process knows of tokens: which are revoked, and which it has met that are not listed yet.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use spoor_privacy::{TokenRecord, Tokens};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

use super::claims::Claims;

/// How long a request waits for a service that has only just started.
const START_WAIT: Duration = Duration::from_secs(5);
/// Any beyond these are met again at their next use.
const MAX_UNLISTED: usize = 256;
/// A token that is this close to its end is not worth a directive. Commands sign such tokens for themselves.
const FLEETING_MS: i64 = 10 * 60_000;
/// The directives do not tell whether a login is listed, so each that is in use is reported this often.
const LOGIN_PERIOD_MS: i64 = 10 * 60_000;
/// Any beyond these are not reported in that period.
const MAX_LOGINS: usize = 8192;

/// Clones share it.
#[derive(Debug, Clone, Default)]
pub struct KnownTokens(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    /// `None` until a copy of the directives has been read.
    tokens: watch::Sender<Option<Tokens>>,
    unlisted: Mutex<BTreeMap<String, TokenRecord>>,
    /// The number of a period, and the logins that have been met in it.
    logins: Mutex<(i64, BTreeSet<String>)>,
    met: Notify,
}

impl KnownTokens {
    /// Adds what one copy of the directives says. Nothing is ever forgotten, so an older copy takes back no revocation.
    pub fn learn(&self, tokens: &Tokens) {
        self.0.tokens.send_if_modified(|known| {
            let is_first = known.is_none();
            let known = known.get_or_insert_default();
            let lacking = known.lacking(tokens);
            let is_news = is_first || !lacking.is_empty();
            lacking.into_iter().for_each(|directive| known.apply(directive));
            is_news
        });
    }

    /// Whether it can tell yet which tokens are revoked.
    pub fn is_ready(&self) -> bool {
        self.0.tokens.borrow().is_some()
    }

    /// Waits for tokens that have been used and are not listed, and takes them.
    pub async fn take_unlisted(&self) -> Vec<TokenRecord> {
        self.0.met.notified().await;
        std::mem::take(&mut *self.0.unlisted.lock()).into_values().collect()
    }

    /// `None` if that cannot be told.
    pub(super) async fn is_revoked(&self, claims: &Claims) -> Option<bool> {
        if !self.is_ready() {
            let _ = timeout(START_WAIT, self.0.tokens.subscribe().wait_for(Option::is_some)).await;
        }
        self.0.tokens.borrow().as_ref().map(|tokens| revokes(tokens, claims))
    }

    pub(super) async fn until_revoked(&self, claims: &Claims) {
        let is_revoked = |known: &Option<Tokens>| known.as_ref().is_some_and(|tokens| revokes(tokens, claims));
        // It fails only without a sender, and `self` has that.
        let _ = self.0.tokens.subscribe().wait_for(is_revoked).await;
    }

    /// Notes the use of a token, which may have been made with no server running.
    pub(super) fn meet(&self, claims: &Claims, now_ms: i64) {
        let is_listed = self.0.tokens.borrow().as_ref().is_some_and(|tokens| tokens.record(&claims.id).is_some());
        if is_listed || claims.expires_ms().is_some_and(|expires_ms| expires_ms - now_ms < FLEETING_MS) {
            return;
        }
        let mut unlisted = self.0.unlisted.lock();
        if unlisted.len() < MAX_UNLISTED
            && let Entry::Vacant(entry) = unlisted.entry(claims.id.clone())
            && let Some(record) = claims.record(now_ms)
            && (!record.is_login() || self.is_due(&record.id, now_ms))
        {
            entry.insert(record);
            self.0.met.notify_one();
        }
    }

    fn is_due(&self, login: &str, now_ms: i64) -> bool {
        let (period, met) = &mut *self.0.logins.lock();
        if std::mem::replace(period, now_ms / LOGIN_PERIOD_MS) != *period {
            met.clear();
        }
        met.len() < MAX_LOGINS && met.insert(login.into())
    }
}

pub(super) fn revokes(tokens: &Tokens, claims: &Claims) -> bool {
    tokens.revoked_ms(&claims.id, claims.name.as_deref(), claims.issued_ms).is_some()
        || claims.maker.as_ref().is_some_and(|maker| tokens.maker_revoked_ms(maker).is_some())
}
