# Made-up hourly prices for cluster.json, which is made up too. `priority-expander prices` prints real ones.
- {labels: node.kubernetes.io/instance-type=m6i.xlarge, capacityType: on-demand, hourly: 0.21}
- {labels: node.kubernetes.io/instance-type=m6i.xlarge, capacityType: spot, hourly: 0.08}
