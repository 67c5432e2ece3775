//! An allocator for instances that live for one call.
//!
//! A call makes thousands of small JSON values, and a general allocator spends a fifth of it on joining and splitting
//! their blocks. Here a small block is cut from a chunk, and once freed serves the next request of its size.
//! It is lost to other sizes, so there are only a few chunks, and what they cannot hold is left to the system.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    ptr::{copy_nonoverlapping, null_mut},
};

/// The size and the alignment of a small block are multiples of this.
const STEP: usize = 8;
const SIZES: usize = 96;
const CHUNK: Layout = Layout::new::<[u64; 16 << 10]>();
const CHUNKS: usize = 6;

#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
#[global_allocator]
static HEAP: Heap = Heap::new();

// SAFETY: without atomics, an instance has one thread.
#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
unsafe impl Sync for Heap {}

struct Heap {
    /// The first free block of each size. A free block starts with the address of the next.
    free: [Cell<*mut u8>; SIZES],
    chunks: [Cell<*mut u8>; CHUNKS],
    /// The rest of the newest chunk, and its length.
    rest: Cell<(*mut u8, usize)>,
}

impl Heap {
    const fn new() -> Self {
        Self {
            free: [const { Cell::new(null_mut()) }; SIZES],
            chunks: [const { Cell::new(null_mut()) }; CHUNKS],
            rest: Cell::new((null_mut(), 0)),
        }
    }

    /// `None` for a block that is left to the system's allocator.
    fn free_list(&self, layout: Layout) -> Option<&Cell<*mut u8>> {
        self.free.get((layout.size() - 1) / STEP).filter(|_| layout.align() <= STEP)
    }

    fn owns(&self, block: *mut u8) -> bool {
        let mut chunks = self.chunks.iter().map(Cell::get).take_while(|chunk| !chunk.is_null());
        chunks.any(|chunk| block.addr().wrapping_sub(chunk.addr()) < CHUNK.size())
    }

    /// `None` if the last chunk is used up.
    fn cut(&self, size: usize) -> Option<*mut u8> {
        let (mut start, mut length) = self.rest.get();
        if length < size {
            let unused = self.chunks.iter().find(|chunk| chunk.get().is_null())?;
            // SAFETY: a chunk is not empty.
            start = Some(unsafe { System.alloc(CHUNK) }).filter(|chunk| !chunk.is_null())?;
            length = CHUNK.size();
            unused.set(start);
        }
        self.rest.set((start.wrapping_add(size), length - size));
        Some(start)
    }

    fn small_block(&self, layout: Layout) -> Option<*mut u8> {
        let list = self.free_list(layout)?;
        let block = list.get();
        if block.is_null() {
            return self.cut(layout.size().next_multiple_of(STEP));
        }
        // SAFETY: `dealloc` has written an address there.
        list.set(unsafe { block.cast::<*mut u8>().read() });
        Some(block)
    }
}

// SAFETY: a block of a chunk is in its rest, on one free list or with the caller, and never in two of these. Its
// layout decides both which list it comes from and which it goes back to. Any other block is the system's.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises hold for the system's allocator too.
        self.small_block(layout).unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.free_list(layout).filter(|_| self.owns(block)) {
            // SAFETY: the smallest block holds an address, and is aligned for one.
            Some(list) => unsafe { block.cast::<*mut u8>().write(list.replace(block)) },
            // SAFETY: it is in no chunk.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises a valid size, and that `block` has `layout`.
        unsafe {
            // It may grow in place, which keeps a call within its memory limit.
            if !self.owns(block) {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                copy_nonoverlapping(block, moved, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use std::slice::from_raw_parts;

    use super::*;

    #[test]
    fn blocks_are_aligned_keep_their_content_and_do_not_overlap() {
        let heap = Heap::new();
        let mut seed = 1_usize;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12345);
            (seed >> 16) % bound
        };
        let mut held: Vec<(*mut u8, Layout, u8)> = Vec::new();
        for mark in (0..=255).cycle().take(20_000) {
            let size = 1 + below(SIZES * STEP + 100);
            // SAFETY: each block is used with the layout that it was given for, and only until it is given back.
            unsafe {
                let mut layout = Layout::from_size_align(size, 1 << below(6)).unwrap();
                let block = if held.len() < 4000 {
                    heap.alloc(layout)
                } else {
                    let (block, old, content) = held.swap_remove(below(held.len()));
                    assert!(from_raw_parts(block, old.size()).iter().all(|byte| *byte == content));
                    if below(2) == 0 {
                        heap.dealloc(block, old);
                        continue;
                    }
                    layout = Layout::from_size_align(size, old.align()).unwrap();
                    let moved = heap.realloc(block, old, size);
                    assert!(from_raw_parts(moved, size.min(old.size())).iter().all(|byte| *byte == content));
                    moved
                };
                assert_eq!(block.addr() % layout.align(), 0);
                block.write_bytes(mark, size);
                held.push((block, layout, mark));
            }
        }
    }

    #[test]
    fn what_the_chunks_cannot_hold_is_the_systems() {
        let (heap, layout) = (Heap::new(), Layout::new::<[u8; 512]>());
        let room = CHUNKS * CHUNK.size() / layout.size();
        // SAFETY: the layout is not empty.
        let blocks = (0..2 * room).map(|_| unsafe { heap.alloc(layout) });
        assert_eq!(blocks.filter(|block| heap.owns(*block)).count(), room);
    }

    #[test]
    fn a_freed_block_serves_the_next_request_of_its_size() {
        let (heap, layout) = (Heap::new(), Layout::new::<[u8; 20]>());
        // SAFETY: the block is given back with its layout.
        unsafe {
            let first = heap.alloc(layout);
            heap.dealloc(first, layout);
            assert_eq!(heap.alloc(Layout::new::<[u8; 24]>()), first);
        }
    }
}
