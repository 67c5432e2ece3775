module: builtin:patch
writes: [spec.template.metadata.labels]
config:
  patches:
  - merge:
      spec:
        template:
          metadata:
            labels: {team: platform}
