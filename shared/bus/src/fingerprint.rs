//! A request's fingerprint, as both kinds of batch carry it.

use spoor_model::{
    Fingerprint, Reach,
    wire::{Cursor, DecodeError, put_int, put_uint},
};

pub fn put(out: &mut Vec<u8>, fingerprint: Fingerprint) {
    out.extend_from_slice(&fingerprint.digest.to_le_bytes());
    put_int(out, fingerprint.reach.time_ms);
    put_uint(out, fingerprint.reach.tick);
    out.push(fingerprint.is_dated.into());
}

pub fn read(input: &mut Cursor) -> Result<Fingerprint, DecodeError> {
    Ok(Fingerprint {
        digest: u32::from_le_bytes(input.array()?),
        reach: Reach { time_ms: input.int()?, tick: input.uint()? },
        is_dated: input.byte()? != 0,
    })
}
