//! How wasmtime is set up.

use std::time::Duration;

use wasmtime::{Config, Enabled, PoolingAllocationConfig};

use crate::limits::Limits;

/// Callers must not run more plugin calls than this at once.
pub const MAX_CONCURRENT_CALLS: usize = 32;
/// How often running plugins are asked for the time.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// For each component. A Python plugin has some 40 instances; these leave room and are otherwise arbitrary.
pub(crate) const MAX_INSTANCES: u32 = 200;
pub(crate) const MAX_MEMORIES: u32 = 2;
pub(crate) const MAX_TABLES: u32 = 8;
const MAX_TABLE_ELEMENTS: usize = 100_000;

/// Whether the process may reserve gigabytes of address space. It changes the generated code.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum AddressSpace {
    Ample,
    Short,
}

/// Everything that the compiling child and the running parent must agree on.
pub(crate) fn config(space: AddressSpace) -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .generate_address_map(false)
        .native_unwind_info(false)
        .wasm_backtrace_max_frames(None);
    if space == AddressSpace::Short {
        config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
    }
    config
}

pub(crate) fn pool(limits: &Limits) -> PoolingAllocationConfig {
    let calls = MAX_CONCURRENT_CALLS as u32 + 8;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(calls)
        .total_core_instances(calls * MAX_INSTANCES)
        .total_memories(calls * MAX_MEMORIES)
        .total_tables(calls * MAX_TABLES)
        .max_core_instances_per_component(MAX_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        // Above the limit, so that our limiter is the one to refuse, and can say so.
        .max_memory_size(limits.memory.0.saturating_mul(2).max(1 << 30))
        // Resetting the touched pages in place is far cheaper than faulting them in again.
        .linear_memory_keep_resident(1 << 20)
        .table_keep_resident(64 << 10)
        .max_unused_warm_slots(24)
        .pagemap_scan(Enabled::Auto);
    pool
}
