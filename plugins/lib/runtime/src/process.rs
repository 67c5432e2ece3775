//! The two functions by which a panic reaches libc. With libc's own, a module imports ten more WASI interfaces, and
//! each instance has to be linked to them.

use std::{ffi::c_char, ptr::null, slice::from_raw_parts};

/// WASI takes no more at once.
const MAX_WRITE: usize = 4096;

/// The host joins stdout and stderr in any case.
#[unsafe(no_mangle)]
unsafe extern "C" fn write(_descriptor: i32, start: *const u8, length: usize) -> isize {
    // SAFETY: the caller has `length` bytes there.
    let bytes = unsafe { from_raw_parts(start, length.min(MAX_WRITE)) };
    wasip2::cli::stderr::get_stderr().blocking_write_and_flush(bytes).map_or(-1, |()| bytes.len().cast_signed())
}

/// The sandbox has no variables.
#[unsafe(no_mangle)]
extern "C" fn getenv(_name: *const c_char) -> *const c_char {
    null()
}
