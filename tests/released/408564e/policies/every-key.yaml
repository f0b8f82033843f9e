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
  - {use: reserved, upTo: {cpu: 8, memory: 64Gi}}
  - spot
  - {use: [on-demand], upTo: 200}
workloads:
  - name: training
    pods: {requests: [nvidia.com/gpu]}
    tiers: [gpu]
  - name: batch
    pods:
      - {namespaces: [batch, "ci-*"], labels: "tier=offline"}
      - {priorityClasses: [low]}
    tiers: [{split: {spot: 70, on-demand: 30}}]
    otherwise: wait
    maxWait: 20m
failover: {auto: true, bootTime: 3m, bootTimes: {gpu: 8m}, provisionTimeout: 20m}
moveBack:
  from: [on-demand]
  atOnce: 50%
  within: 30m
  settle: 10m
  tolerate: [dedicated]
  windows:
    - {days: [Mon, Tue, Wed, Thu, Fri], from: "02:00", to: "23:00", timeZone: Europe/Berlin}
    - {days: [Sat, Sun]}
tieBreakers: [preferred-affinity, least-reclaimed, least-gpu-waste, cheapest, least-waste, least-nodes, most-pods, smallest-group, zone-balance]
prices:
  - {capacityType: spot, hourly: 0.035}
  - {name: [on-demand], labels: "pool=on-demand", except: [gpu], hourly: 0.096}
