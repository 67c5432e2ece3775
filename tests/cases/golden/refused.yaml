# Each of these is refused, or warned about, in its own way.
apiVersion: openfaas.com/v1
kind: Function
metadata: {name: misspelt}
spec: {name: misspelt, image: "a:1", limit: {cpu: 1}}
---
apiVersion: openfaas.com/v1
kind: Function
metadata: {name: greedy}
spec:
  name: greedy
  image: a:1
  environment: {PORT: 8080}
  limits: {memory: 1MB}
---
apiVersion: openfaas.com/v9
kind: Function
metadata: {name: future}
---
apiVersion: other.example/v1
kind: Function
metadata: {name: foreign}
---
apiVersion: kubeless.io/v1beta1
kind: Function
metadata: {name: Capital}
spec: {runtime: python3.8, handler: a.b, function: pass}
---
apiVersion: kubeless.io/v1beta1
kind: Function
metadata: {name: cobol}
spec: {runtime: cobol85, handler: a.b, function: STOP RUN.}
---
apiVersion: compute.functionmesh.io/v1alpha1
kind: Function
metadata: {name: hollow}
spec: {replicas: 3, maxReplicas: 2}
---
just: [text
