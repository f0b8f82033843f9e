image: {repository: registry.example.com/priority-expander}
replicaCount: 0
placeholders: {enabled: true}
tls: {existingSecret: mine}
