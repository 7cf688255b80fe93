title: Raising a count keeps an even spread even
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
  - wait: {runs: {alive: true}, count: 9}
  - expect: {runs: {datacenter: north, alive: true}, count: 3, within: 0s}
known:
  - {targets: ["nomad:1.11.3"], violates: expect}
