//! Asking the processor for memory before it is needed.
//!
//! On a large cluster, all that an event touches has left the cache since it was last used, and waiting for it line by
//! line costs more than the work itself. The event loop knows its next few events, so it has their data fetched meanwhile.

const CACHE_LINE_BYTES: usize = 64;

/// How many pointers are followed to reach what is fetched. Each is in the cache from the depth before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Entries of tables that are indexed by id.
    Entry,
    /// What those entries point to.
    Value,
    /// Parts of those values that are stored apart.
    Part,
    /// What those parts point to.
    Detail,
}

/// Starts fetching a value. It changes nothing but speed.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    prefetch_head(value, size_of_val(value));
}

/// Starts fetching the first `size` bytes of a value.
#[inline]
pub fn prefetch_head<T: ?Sized>(value: &T, size: usize) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let skew = start.addr() % CACHE_LINE_BYTES;
    for line in 0..(skew + size).div_ceil(CACHE_LINE_BYTES) {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(line * CACHE_LINE_BYTES));
    }
}

/// Starts fetching the place where the next item of a list will go.
#[inline]
pub fn prefetch_end<T>(list: &[T]) {
    branches::prefetch_read_data::<T, 0>(list.as_ptr_range().end);
}
