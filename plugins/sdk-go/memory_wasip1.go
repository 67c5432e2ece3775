package fnsmith

import (
	"runtime/debug"
	"unsafe"
)

// The host passes strings and lists by asking `cabi_realloc` for memory and writing them there.
//
// A component may not call out while it answers that, but Go's garbage collector reads the clock.
// So the collector is off whenever the host has control, and on only while the plugin works.

// startArena serves the WASI adapter, which asks for two pages of 64 KiB before Go has a heap.
var startArena struct {
	words [3 << 16 / 8]uint64
	used  uint32
}

// inbox holds, by address, the memory that the host has asked for and that is not yet read.
// It is nil until the runtime has started.
var inbox map[uint32][]byte

// outbox keeps alive the memory that the host is yet to read.
var outbox []unsafe.Pointer

// collector holds the settings that the collector has while it is on.
var collector struct {
	percent     int
	memoryLimit int64
}

func init() {
	pauseCollector()
	inbox = map[uint32][]byte{}
}

func pauseCollector() {
	const noLimit = 1<<63 - 1
	collector.memoryLimit = debug.SetMemoryLimit(noLimit)
	collector.percent = debug.SetGCPercent(-1)
}

func resumeCollector() {
	debug.SetGCPercent(collector.percent)
	debug.SetMemoryLimit(collector.memoryLimit)
}

// reallocate aligns to 8 bytes, which is the most that the component model asks for.
// It has no check of the stack, as it may run before there is a goroutine.
//
//go:wasmexport cabi_realloc
//go:nosplit
func reallocate(oldAddress, oldSize, alignment, size uint32) uint32 {
	words := size/8 + 1
	if inbox != nil {
		return allocateOnHeap(oldAddress, oldSize, words)
	}
	block := startArena.words[startArena.used : startArena.used+words]
	startArena.used += words
	return uint32(uintptr(unsafe.Pointer(&block[0])))
}

func allocateOnHeap(oldAddress, oldSize, words uint32) uint32 {
	start := unsafe.Pointer(&make([]uint64, words)[0])
	block := unsafe.Slice((*byte)(start), words*8)
	if oldSize > 0 {
		copy(block, receive(oldAddress, oldSize))
	}
	address := uint32(uintptr(start))
	inbox[address] = block
	return address
}

// receive takes what the host has written out of the inbox, so that it is collected after use.
func receive(address, size uint32) []byte {
	block := inbox[address]
	delete(inbox, address)
	return block[:size]
}

// send gives the address of items for the host to read.
func send[Item byte | uint32](items []Item) uint32 {
	start := unsafe.Pointer(unsafe.SliceData(items))
	outbox = append(outbox, start)
	return uint32(uintptr(start))
}
