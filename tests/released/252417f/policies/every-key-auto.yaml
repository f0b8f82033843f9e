version: 1
classes:
  reserved: {name: ["^reserved-"]}
  gpu: {labels: accelerator}
  old: {labels: "generation in (m4, c4)"}
  spot:
    - {capacityType: spot, except: [gpu]}
    - {name: ["spot-"], except: [gpu]}
  on-demand: {capacityType: on-demand, except: [gpu, spot, reserved]}
never: [old]
tiers:
  - {use: reserved, upTo: 2}
  - spot
  - on-demand
workloads:
  - name: training
    pods: {requests: [nvidia.com/gpu]}
    tiers: [gpu]
  - name: batch
    pods:
      - {namespaces: [batch], labels: "tier=offline"}
      - {priorityClasses: [low]}
    tiers: [{split: {spot: 70, on-demand: 30}}]
    otherwise: wait
    maxWait: 20m
failover: {auto: true, bootTime: 3m}
moveBack: {from: [on-demand], atOnce: 4, within: 30m}
tieBreakers: [preferred-affinity, least-reclaimed, cheapest, least-waste, least-nodes, most-pods, smallest-group, zone-balance]
prices:
  - {capacityType: spot, hourly: 0.035}
  - {name: [on-demand], labels: "pool=on-demand", except: [gpu], hourly: 0.096}
