module: builtin:script
writes: [spec.template.metadata.labels]
config:
  values:
    team: platform
