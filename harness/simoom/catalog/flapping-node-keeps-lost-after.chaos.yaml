title: A node that falls silent again on its way back keeps its allocs for their `lost_after`
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "10m" }
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - partition: client-1
  - wait: {allocs: {job: web, status: unknown}}
  - heal
  - wait: {nodes: {node: client-1, status: initializing}}
  - partition: client-1
  - expect: {allocs: {job: web, status: lost}, count: 0, within: 0s, for: 8s}
known:
  - {targets: ["nomad:1.11.3"], violates: disconnect-policy}
