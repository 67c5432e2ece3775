config:
  centers: {openfaas-fn: cc-42}
