title: An even spread fills the datacenters in turn
x-rows: [spread]
x-compare: [node, score]
cluster:
  clients:
    a: {datacenter: east, memory: 2048, meta: {rack: r1}}
    b: {datacenter: east, memory: 2560, meta: {rack: r2}}
    c: {datacenter: west, memory: 3072, meta: {rack: r2}}
    d: {datacenter: north}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 5
          spread { attribute = "${node.datacenter}" }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: d
  - submit: web
  - uncordon: d
  - submit: {job: web, count: 9}
x-deliberate:
  why: Nomad counts twice each alloc that the same plan updates in place, and ends uneven.
  names:
    web.app[6]:
      reference: v1 run/running runs=1 on d score=0.666
      nomad: v1 run/running runs=1 on d score=1.666
    web.app[7]:
      reference: v1 run/running runs=1 on c score=0.176
      nomad: v1 run/running runs=1 on d score=0.658
    web.app[8]:
      reference: v1 run/running runs=1 on d score=0.158
      nomad: v1 run/running runs=1 on d score=0.314
