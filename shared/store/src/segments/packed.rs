//! A segment's entry as pages and the index store it.

use spoor_datasets::DatasetId;
use spoor_model::{
    Window,
    wire::{Cursor, DecodeError, put_int, put_str, put_uint},
};

use super::segment::{MergeGroup, Segment};

impl Segment {
    /// All but its group. The name comes first.
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        let since = |time_ms: i64| time_ms.wrapping_sub(self.window.from_ms);
        put_str(out, &self.name);
        for number in [self.window.from_ms, since(self.window.to_ms), since(self.first_start_ms)] {
            put_int(out, number);
        }
        for number in [self.bytes, self.head_bytes.into(), self.positions_bytes] {
            put_uint(out, number);
        }
        out.extend([self.head_checksum, self.positions_checksum].map(u32::to_le_bytes).as_flattened());
        let counts = [self.record_bytes, self.first_commit].map(|count| count.map(u64::cast_signed));
        for number in [self.first_ended_start_ms.map(since), self.folded_ms].into_iter().chain(counts) {
            out.push(number.is_some().into());
            number.into_iter().for_each(|number| put_int(out, number));
        }
    }

    /// `group` is called where [`Self::put`] ended.
    pub(crate) fn read<'a>(
        input: &mut Cursor<'a>,
        group: impl FnOnce(&mut Cursor<'a>) -> Result<MergeGroup, DecodeError>,
    ) -> Result<Self, DecodeError> {
        let (name, from_ms) = (input.str()?.to_owned(), input.int()?);
        let after = |ms: i64| from_ms.wrapping_add(ms);
        let (to_ms, first_start_ms) = (after(input.int()?), after(input.int()?));
        let (bytes, head_bytes, positions_bytes) = (input.uint()?, input.count(u32::MAX as usize)?, input.uint()?);
        let [head_checksum, positions_checksum] = [input.array()?, input.array()?].map(u32::from_le_bytes);
        let mut optional = || if input.byte()? == 0 { Ok(None) } else { input.int().map(Some) };
        let (first_ended_start_ms, folded_ms) = (optional()?.map(after), optional()?);
        let [record_bytes, first_commit] = [optional()?, optional()?].map(|count| count.map(i64::cast_unsigned));
        let (dataset, instance, surface) = group(input)?;
        Ok(Self {
            name,
            dataset,
            instance,
            surface,
            window: Window { from_ms, to_ms },
            first_start_ms,
            first_ended_start_ms,
            bytes,
            head_bytes: head_bytes as u32,
            head_checksum,
            positions_bytes,
            positions_checksum,
            record_bytes,
            folded_ms,
            first_commit,
        })
    }

    pub(crate) fn put_group(&self, out: &mut Vec<u8>) {
        put_str(out, self.dataset.as_ref().map_or("", |dataset| dataset.name()));
        put_str(out, self.instance.as_str());
        put_str(out, self.surface.as_str());
    }

    pub(crate) fn read_group(input: &mut Cursor) -> Result<MergeGroup, DecodeError> {
        let dataset = Some(input.str()?).filter(|name| !name.is_empty()).map(DatasetId::named).transpose()?;
        Ok((dataset, input.name()?, input.name()?))
    }
}
