# The Secrets that Functions list, so that the checks need no right to read the real ones.
# Only the type and the key names count, so the values stay empty. Never apply this folder.
apiVersion: v1
kind: Secret
metadata: {name: storage, namespace: openfaas-fn}
stringData: {access-key: ""}
