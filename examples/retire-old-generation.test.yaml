version: 1
config: retire-old-generation.yaml
groups:
  eks-legacy-1: {labels: {generation: m4}}
  eks-c4-1: {}
  eks-general-1: {}
  eks-memory-1: {}
cases:
  - name: old groups are left out, by label or by name
    expect: [eks-general-1, eks-memory-1]
  - name: a pod that fits only an old group still gets a node
    pods: [{nodeSelector: {generation: m4}}]
    expect: [eks-legacy-1]
