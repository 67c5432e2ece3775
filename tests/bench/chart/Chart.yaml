apiVersion: v2
name: functions
description: What the default pipeline makes of the benchmark's Functions, for Helm
version: 0.1.0
