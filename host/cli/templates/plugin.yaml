writes: [spec.template.metadata.labels]
config:
  team: platform
