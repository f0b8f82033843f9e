version: 1
config: savings-plan.yaml
groups:
  small: {capacity: {cpu: 4}, nodes: 8}
  large: {capacity: {cpu: 32}}
  spot: {capacity: {cpu: 4}, labels: {eks.amazonaws.com/capacityType: SPOT}}
cases:
  - name: the plan is used up first
    expect: [small, large]
  - name: then spot
    nodes: {large: 1}
    expect: [spot]
  - name: then more on-demand
    nodes: {large: 1}
    failing: [spot]
    expect: [small, large]
