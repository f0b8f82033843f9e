version: 1
config: gpus-for-gpu-work.yaml
groups:
  eks-gpu-1: {capacity: {cpu: 32, nvidia.com/gpu: 1, nvidia.com/mig-2g.20gb: 3}}
  eks-general-1: {capacity: {cpu: 8}}
cases:
  - name: a GPU pod grows the GPU group
    pods: [{requests: {nvidia.com/gpu: 1}}]
    expect: [eks-gpu-1]
  - name: so does one that requests a slice
    pods: [{requests: {nvidia.com/mig-2g.20gb: 1}}]
    expect: [eks-gpu-1]
  - name: or claims a device
    pods: [{resourceClaims: true}]
    expect: [eks-gpu-1]
  - name: another pod does not
    pods: [{requests: {cpu: 1}}]
    expect: [eks-general-1]
  - name: if it fits nothing else, it waits
    pods: [{requests: {cpu: 16}}]
    expect: []
  - name: but not for ever
    pods: [{requests: {cpu: 16}, age: 15m}]
    expect: [eks-gpu-1]
