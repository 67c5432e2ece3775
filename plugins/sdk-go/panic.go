package fnsmith

import (
	"fmt"
	"runtime"
	"strings"
)

// maxFrames is how far from a panic the plugin's own code is looked for.
const maxFrames = 256

// attempt runs work, and gives its error or its panic as a diagnostic. That is nil if all went well.
func (m module) attempt(work func() error) (failure *hostDiagnostic) {
	defer func() {
		if value := recover(); value != nil {
			failure = failureOf(fmt.Errorf("%spanic: %v", placeOfPanic(m.folder), value))
		}
	}()
	return failureOf(work())
}

// placeOfPanic gives "FILE:LINE: " for the innermost call in or below the project's folder,
// or "" if there is none.
func placeOfPanic(folder string) string {
	counters := make([]uintptr, maxFrames)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if file, found := strings.CutPrefix(frame.File, folder); found && !isInSDK(frame.File) {
			return fmt.Sprintf("%s:%d: ", file, frame.Line)
		}
	}
	return ""
}

// isInSDK is needed because a project has its copy of the SDK in a folder of its own.
func isInSDK(file string) bool {
	_, thisFile, _, _ := runtime.Caller(0)
	return folderOf(file) == folderOf(thisFile) && !strings.HasSuffix(file, "_test.go")
}

// callersFolder is the folder of the code that has called the function that calls this one.
func callersFolder() string {
	_, file, _, _ := runtime.Caller(2)
	return folderOf(file)
}

// folderOf keeps the last slash.
func folderOf(file string) string {
	return file[:strings.LastIndexByte(file, '/')+1]
}
