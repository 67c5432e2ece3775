module fnsmith.dev/sdk/fnsmith

go 1.24
