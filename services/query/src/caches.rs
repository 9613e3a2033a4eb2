//! What the caches share: a size in bytes, and meters.

use metrics::{Counter, counter, describe_counter};
use quick_cache::{Weighter, sync::Cache};

const HITS: &str = "spoor_query_cache_hits_total";
const MISSES: &str = "spoor_query_cache_misses_total";

pub type ByteCache<K, V> = Cache<K, V, BytesOf<K, V>>;

/// Tells how much memory an entry takes.
#[derive(Clone)]
pub struct BytesOf<K, V>(pub fn(&K, &V) -> usize);

impl<K, V> Weighter<K, V> for BytesOf<K, V> {
    fn weight(&self, key: &K, value: &V) -> u64 {
        self.0(key, value) as u64
    }
}

/// How well one cache does.
pub struct CacheMeters {
    hits: Counter,
    misses: Counter,
}

impl CacheMeters {
    pub fn register(cache: &'static str) -> Self {
        describe_counter!(HITS, "Indexes, blocks and tiles that were found in memory, by cache.");
        describe_counter!(MISSES, "Indexes, blocks and tiles that had to be read from the store, by cache.");
        Self { hits: counter!(HITS, "cache" => cache), misses: counter!(MISSES, "cache" => cache) }
    }

    pub fn count(&self, hits: usize, misses: usize) {
        self.hits.increment(hits as u64);
        self.misses.increment(misses as u64);
    }
}
