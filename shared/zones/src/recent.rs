//! A table that stays within its room, by forgetting what would expire soonest.

use std::hash::Hash;

use foldhash::HashMap;

pub trait HeapBytes {
    fn heap_bytes(&self) -> usize;
}

#[derive(Debug)]
pub struct Recent<K, V> {
    entries: HashMap<K, Entry<V>>,
    bytes: usize,
    room: usize,
}

#[derive(Debug, Default)]
struct Entry<V> {
    until_ms: i64,
    bytes: usize,
    value: V,
}

impl<K: Hash + Eq, V: Default + HeapBytes> Recent<K, V> {
    /// An entry in a table that is half empty, and a name.
    const ENTRY_BYTES: usize = 2 * size_of::<(K, Entry<V>)>() + 64;

    pub fn new(room: usize) -> Self {
        Self { entries: HashMap::default(), bytes: 0, room }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|entry| &entry.value)
    }

    /// For a change that takes no room.
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.entries.get_mut(key).map(|entry| &mut entry.value)
    }

    /// Changes a value, which may be new, and keeps it at least until a time.
    pub fn update<R>(&mut self, key: K, until_ms: i64, change: impl FnOnce(&mut V) -> R) -> R {
        let entry = self.entries.entry(key).or_default();
        let result = change(&mut entry.value);
        let bytes = Self::ENTRY_BYTES + entry.value.heap_bytes();
        self.bytes = self.bytes + bytes - std::mem::replace(&mut entry.bytes, bytes);
        entry.until_ms = entry.until_ms.max(until_ms);
        if self.bytes > self.room {
            self.evict();
        }
        result
    }

    pub fn expire(&mut self, now_ms: i64) {
        self.remove(|entry| entry.until_ms < now_ms);
        self.entries.shrink_to(2 * self.entries.len());
    }

    /// Forgets a quarter at once, so that it is seldom needed.
    fn evict(&mut self) {
        let mut times = Vec::from_iter(self.entries.values().map(|entry| entry.until_ms));
        let share = times.len() / 4;
        let (sooner, &mut last_ms, _) = times.select_nth_unstable(share);
        let mut ties = 1 + sooner.iter().filter(|until_ms| **until_ms == last_ms).count();
        self.remove(|entry| {
            let is_tie = entry.until_ms == last_ms && ties > 0;
            ties -= usize::from(is_tie);
            is_tie || entry.until_ms < last_ms
        });
    }

    fn remove(&mut self, mut is_gone: impl FnMut(&Entry<V>) -> bool) {
        let removed = self.entries.extract_if(|_, entry| is_gone(entry));
        self.bytes -= removed.map(|(_, entry)| entry.bytes).sum::<usize>();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl HeapBytes for usize {
        fn heap_bytes(&self) -> usize {
            *self
        }
    }

    #[test]
    fn it_stays_within_its_room_and_keeps_the_latest() {
        for step_ms in [0, 1] {
            let mut table = Recent::<i64, usize>::new(100_000);
            for key in 0..1000 {
                table.update(key, key * step_ms, |bytes| *bytes = 900);
                assert!(table.bytes() <= 100_000);
            }
            assert!(table.bytes() > 70_000);
            assert!(step_ms == 0 || (940..1000).all(|key| table.get(&key).is_some()));
            table.expire(1000);
            assert_eq!(table.bytes(), 0);
        }
    }
}
