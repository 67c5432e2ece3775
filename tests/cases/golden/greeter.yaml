apiVersion: example.com/v1
kind: Greeter
metadata: {name: porch}
spec: {greeting: Good evening}
