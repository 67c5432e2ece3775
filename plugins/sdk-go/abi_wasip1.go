package fnsmith

import (
	"encoding/binary"
	"unsafe"
)

// This file is the canonical ABI of the world `configured-plugin` in fnsmith's wit/ folder.
//
// A string or list is two 32-bit words: its address and its length. A variant is a word for its
// case and two for its content. A function with a result of several words returns their address.

// The cases of each variant, in the order of wit/plugin.wit.
const (
	resultOK    = 0
	resultError = 1

	slotUnchanged = 0
	slotWritten   = 1

	answerFound  = 0
	answerAbsent = 1
	answerDenied = 2
)

// documentSize is the bytes in a `document`: the string `kind`, and then the string `json`.
const documentSize = 16

//go:wasmexport describe
func exportDescribe() uint32 {
	return sendText(mustWriteJSON(registeredModule().describe()))
}

//go:wasmexport prepare
func exportPrepare(config, configSize uint32) uint32 {
	resumeCollector()
	defer pauseCollector()
	return sendResult(registeredModule().prepare(receive(config, configSize)))
}

//go:wasmexport describe-config
func exportDescribeConfig(config, configSize uint32) uint32 {
	resumeCollector()
	defer pauseCollector()
	review := registeredModule().review(receive(config, configSize))
	return sendText(mustWriteJSON(review))
}

//go:wasmexport run
func exportRun(prepared, preparedSize, function, functionSize, documents, documentCount, context, contextSize uint32) uint32 {
	resumeCollector()
	defer pauseCollector()
	slots, report := registeredModule().run(runInput{
		prepared:  receive(prepared, preparedSize),
		function:  receive(function, functionSize),
		resources: receiveDocuments(documents, documentCount),
		context:   receive(context, contextSize),
		lookup:    lookupOnHost,
	})
	reportJSON := mustWriteJSON(report)
	return send([]uint32{sendSlots(slots), uint32(len(slots)), send(reportJSON), uint32(len(reportJSON))})
}

//go:wasmexport status
func exportStatus(prepared, preparedSize, observed, observedSize uint32) uint32 {
	resumeCollector()
	defer pauseCollector()
	return sendResult(registeredModule().status(receive(prepared, preparedSize), receive(observed, observedSize)))
}

//go:wasmimport fnsmith:plugin/host@1.0.0 lookup
func importLookup(apiVersion, kind, namespace, name string, answer unsafe.Pointer)

func lookupOnHost(apiVersion, kind, namespace, name string) (Outcome, []byte) {
	// The host writes only the lowest byte of the case, so the others must start as zero.
	var answer struct{ variant, address, size uint32 }
	pauseCollector()
	importLookup(apiVersion, kind, namespace, name, unsafe.Pointer(&answer))
	resumeCollector()
	switch answer.variant {
	case answerFound:
		return Found, receive(answer.address, answer.size)
	case answerAbsent:
		return Absent, nil
	case answerDenied:
		return denied, receive(answer.address, answer.size)
	default:
		return Unknown, nil
	}
}

// receiveDocuments gives the JSON of each document.
func receiveDocuments(address, count uint32) [][]byte {
	var texts [][]byte
	for list := receive(address, count*documentSize); len(list) > 0; list = list[documentSize:] {
		textAddress := binary.LittleEndian.Uint32(list[8:])
		textSize := binary.LittleEndian.Uint32(list[12:])
		texts = append(texts, receive(textAddress, textSize))
	}
	return texts
}

func sendText(text []byte) uint32 {
	return send([]uint32{send(text), uint32(len(text))})
}

func sendResult(value []byte, failure *hostDiagnostic) uint32 {
	if failure != nil {
		text := mustWriteJSON(failure)
		return send([]uint32{resultError, send(text), uint32(len(text))})
	}
	return send([]uint32{resultOK, send(value), uint32(len(value))})
}

func sendSlots(slots []slot) uint32 {
	var words []uint32
	for _, slot := range slots {
		if slot.written == nil {
			words = append(words, slotUnchanged, uint32(slot.index), 0)
		} else {
			words = append(words, slotWritten, send(slot.written), uint32(len(slot.written)))
		}
	}
	return send(words)
}
