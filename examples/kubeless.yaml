apiVersion: kubeless.io/v1beta1
kind: Function
metadata:
  name: greet
spec:
  runtime: python3.8
  handler: greet.run
  function: |
    def run(event, context):
        return f"Good day, {event['data']}"
