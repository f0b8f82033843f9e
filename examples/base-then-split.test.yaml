version: 1
config: base-then-split.yaml
groups:
  on-demand: {nodes: 3}
  spot: {}  # empty, so its template has no spot label
cases:
  - name: the base comes first
    nodes: {on-demand: 2}
    expect: [on-demand]
  - name: then spot
    expect: [spot]
  - name: and on-demand gets its share above the base
    nodes: {spot: 4}
    expect: [on-demand]
