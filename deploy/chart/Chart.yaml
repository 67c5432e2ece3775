apiVersion: v2
name: fnsmith
description: Turns serverless Functions into workloads through sandboxed WebAssembly plugins
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
