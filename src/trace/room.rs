//! Growing the record's tables where that can still fail cleanly.
//!
//! They grow for as long as the run goes on, and the [reserve](crate::memory) cannot cover the
//! doubling of a large one. So they are given room before anything is added.

/// About the most entries that a table gains at one step. One that has fewer is small enough for
/// the reserve.
pub const HEADROOM: usize = 8192;

/// Returns with `MemoryError` unless each table has its headroom, or can be given it.
macro_rules! make_room {
    ($($table:expr),+) => {$(
        if $table.try_reserve($table.len().min(super::room::HEADROOM)).is_err() {
            return Err(crate::cpython::Raised::no_memory());
        }
    )+};
}
pub(super) use make_room;
