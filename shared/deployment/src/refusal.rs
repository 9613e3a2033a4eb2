//! Why a store is refused, each time with the way out.

use std::{fmt, str::FromStr};

use spoor_bus::BusError;
use spoor_model::{InstanceId, stable_hash};
use spoor_store::{LogId, StoreError};

/// Names one NATS for as long as it has its present store. An operator who gives it to `--accept-store` overrules one
/// refusal and no later one, so a flag that is left in a unit file does no harm.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Code(pub(crate) u64);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the store {store} is empty, but this NATS belongs to one that was begun before. \
         Check --store, and that its disk is mounted. If the store is lost, put a backup there with spoor restore. \
         To begin again without it, start a compactor or serve with --accept-store {code}"
    )]
    Empty { store: String, code: Code },
    #[error(
        "the store {store} belongs to another deployment than this NATS. Check --store and --nats-url. \
         To go on with this store and give up the old one, start a compactor or serve with --accept-store {code}"
    )]
    Foreign { store: String, code: Code },
    #[error(
        "the store {store} is a copy: this deployment's compactors are writing to another. Check --store. \
         To move to this one, stop them all first"
    )]
    Copy { store: String },
    #[error(
        "{store} is a backup, which is never written to or served as a store. Check --store. \
         To go on from it, put it into an empty place with spoor restore"
    )]
    Backup { store: String },
    #[error(
        "the store {store} has history but no sound spoor.json, so it cannot be told whose it is. \
         Wait if a restore is under way. Otherwise spoor repair --store {store} mends it"
    )]
    Nameless { store: String },
    #[error(
        "the store {store} has lost the end of {log}, which NATS knows to have reached number {number}. \
         It may be an older copy: check --store. If that history is lost, use spoor repair or spoor restore, \
         or go on without it by starting a compactor or serve with --accept-store {code}"
    )]
    Shrunk { store: String, log: LogId, number: u64, code: Code },
    #[error(
        "the store {store} and NATS disagree on privacy directive {number}, so nobody is shown. Run spoor verify. \
         To go on with the store's directives, and with NATS's modes, erasures and tokens besides, start a compactor or serve \
         with --accept-store {code}"
    )]
    Directives { store: String, number: u64, code: Code },
    #[error(
        "the privacy directives in the store {store} are not whole, so nobody is shown: {cause}. Run spoor repair. \
         If that finds no copy, take them from NATS by starting a compactor or serve with --accept-store {code}"
    )]
    DamagedDirectives { store: String, cause: StoreError, code: Code },
    #[error(
        "the store {store} has lost privacy directive {number}, under which its history was written, and NATS has no \
         copy of it, so nobody is shown. Run spoor repair --store {store}, with --from a backup if there is one"
    )]
    LostDirective { store: String, number: u64 },
    #[error(
        "instance {instance} was erased in the store that this NATS had before, and the store {store} has history of an \
         instance with that id. If that is another server, give this store a NATS of its own, with --nats-url or an \
         empty --data-dir. To erase it here too, start a compactor or serve with --accept-store {code}"
    )]
    Erased { store: String, instance: InstanceId, code: Code },
    #[error(
        "another Spoor, with a NATS of its own, is writing to the store {store}. Check --store, or join that one \
         with --nats-url. To replace it, stop it first"
    )]
    Taken { store: String },
    #[error(
        "another NATS wrote to the store {store} last, and may still be doing so. \
         If none of its compactors answers, this one goes on by itself"
    )]
    Waiting { store: String },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Nats(#[from] BusError),
}

impl Error {
    /// Whether the store or NATS did not answer, so that nothing is known either way.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Store(error) => error.is_outage(),
            Self::Nats(error) => !matches!(error, BusError::Misconfigured(_)),
            _ => false,
        }
    }
}

impl Code {
    /// The one that follows when this is used. It is derived, so that compactors which are given the same code agree.
    pub(crate) fn next(self) -> Self {
        Self(stable_hash(&[&self.0.to_le_bytes()]) >> 11)
    }

    /// The one that also lets another store's erasures of instances take history from this one.
    pub(crate) fn erasing(self) -> Self {
        Self(!self.0).next()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:014x}", self.0)
    }
}

impl FromStr for Code {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let code = u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 14);
        code.map(Self).ok_or("expected the code of 14 digits and letters that the refusal gave")
    }
}
