//! The varints, strings and errors that all of Spoor's own binary formats are made of.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes are not what any version of Spoor wrote.
    #[error("{0}")]
    Damaged(String),
    /// A later version of Spoor wrote them. Passing over them would lose what they hold, so readers stop and wait.
    #[error("{0}: upgrade Spoor")]
    Newer(String),
}

impl DecodeError {
    /// A format version above the newest that this build reads.
    #[cold]
    pub fn newer_version(found: u8, supported: u8) -> Self {
        Self::Newer(format!("it has format version {found}, and this Spoor reads up to {supported}"))
    }

    #[cold]
    pub fn damaged(what: impl ToString) -> Self {
        Self::Damaged(what.to_string())
    }
}

/// Appends `value` as LEB128.
#[inline]
pub fn put_uint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends `value` in zigzag form, so that small values of either sign are short.
#[inline]
pub fn put_int(out: &mut Vec<u8>, value: i64) {
    put_uint(out, ((value << 1) ^ (value >> 63)) as u64);
}

/// Appends a length and the bytes.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_uint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Appends a length and the UTF-8.
#[inline]
pub fn put_str(out: &mut Vec<u8>, text: &str) {
    put_bytes(out, text.as_bytes());
}

/// Appends the CRC-32 of everything in `out`.
pub fn seal(out: &mut Vec<u8>) {
    let checksum = crc32fast::hash(out);
    out.extend_from_slice(&checksum.to_le_bytes());
}

/// Checks the magic, the version byte after it and the checksum of [`seal`], and returns what lies between.
pub fn unseal<'a>(bytes: &'a [u8], magic: &[u8; 4], supported: u8) -> Result<Cursor<'a>, DecodeError> {
    Cursor::new(bytes).preamble(magic, supported)?;
    match bytes.split_last_chunk() {
        Some((body, checksum)) if body.len() >= 5 && crc32fast::hash(body) == u32::from_le_bytes(*checksum) => {
            Ok(Cursor::new(&body[5..]))
        }
        _ => Err(DecodeError::damaged("its checksum does not match")),
    }
}

/// Reads values off the front of a slice. No input makes it panic.
#[derive(Debug, Clone)]
pub struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// Reads a magic number and a version from 1 to `supported`.
    pub fn preamble(&mut self, magic: &[u8; 4], supported: u8) -> Result<u8, DecodeError> {
        if self.array().ok() != Some(*magic) {
            return Err(DecodeError::damaged(format_args!("it does not start with {}", magic.escape_ascii())));
        }
        match self.byte()? {
            0 => Err(DecodeError::damaged("it has format version 0")),
            found if found > supported => Err(DecodeError::newer_version(found, supported)),
            version => Ok(version),
        }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], DecodeError> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let (head, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*head)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8, DecodeError> {
        self.array().map(|[byte]| byte)
    }

    /// What [`put_uint`] wrote.
    #[inline]
    pub fn uint(&mut self) -> Result<u64, DecodeError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(too_long())
    }

    /// What [`put_uint`] wrote, if it is no more than `limit`.
    #[inline]
    pub fn count(&mut self, limit: usize) -> Result<usize, DecodeError> {
        let value = self.uint()?;
        if value > limit as u64 { Err(over_limit(value, limit)) } else { Ok(value as usize) }
    }

    /// What [`put_int`] wrote.
    #[inline]
    pub fn int(&mut self) -> Result<i64, DecodeError> {
        self.uint().map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
    }

    /// What [`put_bytes`] wrote.
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.uint()?;
        self.take(usize::try_from(length).unwrap_or(usize::MAX))
    }

    /// What [`put_str`] wrote.
    #[inline]
    pub fn str(&mut self) -> Result<&'a str, DecodeError> {
        std::str::from_utf8(self.bytes()?).map_err(|_| DecodeError::damaged("a name is not UTF-8"))
    }

    /// What [`put_str`] wrote, as one of the checked name types.
    pub fn name<T: std::str::FromStr<Err = crate::NameError>>(&mut self) -> Result<T, DecodeError> {
        self.str()?.parse().map_err(|error| DecodeError::damaged(format_args!("a name {error}")))
    }

    /// The same, where the empty string stands for none.
    pub fn name_if_any<T: std::str::FromStr<Err = crate::NameError>>(&mut self) -> Result<Option<T>, DecodeError> {
        if self.0.first() == Some(&0) { self.byte().map(|_| None) } else { self.name().map(Some) }
    }
}

#[cold]
fn too_long() -> DecodeError {
    DecodeError::damaged("a number is too long")
}

#[cold]
fn over_limit(value: u64, limit: usize) -> DecodeError {
    DecodeError::damaged(format_args!("a count of {value} is over its limit of {limit}"))
}

#[cold]
fn cut_short() -> DecodeError {
    DecodeError::damaged("it is cut short")
}
