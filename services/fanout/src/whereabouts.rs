//! Which instance a player is on. One who moves on without a `sessionEnd` leaves a *ghost* behind, which is told from
//! the player by the positions' own times, since partitions are read in no common order.
//!
//! The newest position wins. But two servers may really report one name, and the player would then jump between them
//! with every report. So once each has spoken up again after the other, both are believed for as long as they go on.

use foldhash::HashMap;
use spoor_model::{InstanceId, Kind, PlayerId};

/// An instance reports a player who is there at least this often, even one who stands still.
pub const REPORT_GAP_MS: i64 = 15_000;

/// Every report compares a player's claims with each other. Past this many, a new one replaces the one heard least lately.
const MAX_CLAIMS: usize = 16;

/// An instance's word that a player's body or camera is on it.
#[derive(Debug)]
struct Claim {
    instance: InstanceId,
    kind: Kind,
    /// The time of the latest position.
    last_ms: i64,
    /// When it began, or last spoke up again after another instance.
    turn_ms: i64,
    /// It has spoken up again, without a silence long enough for the player to have been away.
    insists: bool,
    heard_ms: i64,
}

/// The recent claims on one player.
#[derive(Debug, Default)]
pub struct Claims(Vec<Claim>);

#[derive(Debug, Default)]
pub struct Whereabouts(HashMap<PlayerId, Claims>);

impl Whereabouts {
    /// How many players it knows. Those who have left count until they time out.
    pub fn players(&self) -> usize {
        self.0.len()
    }

    pub fn knows(&self, player: &PlayerId) -> bool {
        self.0.contains_key(player)
    }

    /// Takes a position, and gives all the claims on its player.
    pub fn claim(
        &mut self,
        player: &PlayerId,
        instance: &InstanceId,
        kind: Kind,
        time_ms: i64,
        heard_ms: i64,
    ) -> &Claims {
        let claims = self.0.entry(player.clone()).or_default();
        let rivals_turn_ms = claims.elsewhere(instance, kind).map(|rival| rival.turn_ms).max();
        match claims.0.iter_mut().find(|claim| claim.is(instance, kind)) {
            Some(claim) => {
                if time_ms - claim.last_ms > REPORT_GAP_MS {
                    (claim.turn_ms, claim.insists) = (time_ms, false);
                } else if rivals_turn_ms.is_some_and(|turn_ms| (claim.turn_ms..time_ms).contains(&turn_ms)) {
                    (claim.turn_ms, claim.insists) = (time_ms, true);
                }
                (claim.last_ms, claim.heard_ms) = (time_ms, heard_ms);
            }
            None => {
                if claims.0.len() == MAX_CLAIMS {
                    claims.0.sort_by_key(|claim| claim.heard_ms);
                    claims.0.remove(0);
                }
                let instance = instance.clone();
                claims.0.push(Claim { instance, kind, last_ms: time_ms, turn_ms: time_ms, insists: false, heard_ms });
            }
        }
        claims
    }

    /// Keeps of an ended session only that the player did arrive. A ghost from before stays one, and the next server
    /// is believed at once even if its clock is a little slow.
    pub fn end(&mut self, player: &PlayerId, instance: &InstanceId, kind: Kind) {
        let claims = self.0.get_mut(player).into_iter().flat_map(|claims| &mut claims.0);
        for claim in claims.filter(|claim| claim.is(instance, kind)) {
            (claim.last_ms, claim.insists) = (claim.turn_ms, false);
        }
    }

    /// Forgets the claims that `goes` picks by their player, their instance, and when they were last heard.
    pub fn forget(&mut self, goes: impl Fn(&PlayerId, &InstanceId, i64) -> bool) {
        self.0.retain(|player, claims| {
            claims.0.retain(|claim| !goes(player, &claim.instance, claim.heard_ms));
            !claims.0.is_empty()
        });
    }
}

impl Claims {
    /// The bodies and cameras that the player has left behind.
    pub fn ghosts(&self) -> impl Iterator<Item = (&InstanceId, Kind)> {
        self.0.iter().filter(|claim| self.is_ghost(claim)).map(|claim| (&claim.instance, claim.kind))
    }

    fn is_ghost(&self, claim: &Claim) -> bool {
        let beats = |rival: &Claim| {
            rival.last_ms - claim.last_ms > if claim.insists && rival.insists { REPORT_GAP_MS } else { 0 }
        };
        // A camera never moves the body, but it goes when the body has moved on.
        let is_left_by_body = || {
            self.elsewhere(&claim.instance, Kind::Player).any(|body| body.turn_ms > claim.last_ms)
                && self.0.iter().all(|body| !body.is(&claim.instance, Kind::Player) || self.is_ghost(body))
        };
        self.elsewhere(&claim.instance, claim.kind).any(beats) || (claim.kind == Kind::Camera && is_left_by_body())
    }

    fn elsewhere(&self, instance: &InstanceId, kind: Kind) -> impl Iterator<Item = &Claim> {
        self.0.iter().filter(move |claim| claim.kind == kind && claim.instance != *instance)
    }
}

impl Claim {
    fn is(&self, instance: &InstanceId, kind: Kind) -> bool {
        self.kind == kind && self.instance == *instance
    }
}
