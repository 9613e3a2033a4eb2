//! Crashes, retries and losses, against a ledger with no I/O.
