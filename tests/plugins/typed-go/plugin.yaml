writes:
- spec.template.spec.tolerations
- spec.template.spec.containers[*].env
- PodDisruptionBudget
config:
  pool: functions
