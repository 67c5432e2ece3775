apiVersion: kubeless.io/v1beta1
kind: Function
metadata:
  name: report
spec:
  runtime: python3.8
  handler: report.run
  timeout: "60"
  function: |
    def run(event, context):
        return f"A report for {event['data']}"
---
# An Ingress: http://reports.example.com/report
apiVersion: kubeless.io/v1beta1
kind: HTTPTrigger
metadata:
  name: report
spec:
  function-name: report
  gateway: nginx
  host-name: reports.example.com
  path: report
---
# A CronJob that posts the payload at six on each working day.
apiVersion: kubeless.io/v1beta1
kind: CronJobTrigger
metadata:
  name: report
spec:
  function-name: report
  schedule: "0 6 * * mon-fri"
  payload:
    period: yesterday
