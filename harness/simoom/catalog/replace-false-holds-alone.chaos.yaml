title: Under replace = false with no lost_after, an alloc that is cut off is not replaced
source: https://github.com/hashicorp/nomad/issues/27028
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { replace = false }
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - partition: original.node
  - wait: {nodes: {node: original.node, status: [disconnected, down]}}
  - expect: {runs: {job: web}, count: 1, within: 0s, for: 6s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-duplicates}
