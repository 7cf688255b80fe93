title: A lost_after wait runs out on time when the leader is cut off from its peers
cluster: {servers: 3}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "30s" }
          reschedule { delay = "5s" }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - wait: {nodes: {leader: true}, as: old}
  - remove_client: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  - wait: {allocs: {replaces: original, status: running}, as: replacement}
  - partition: {node: old.node, from: [server-1, server-2, server-3]}
  - wait: {nodes: {node: old.node, leader: false}}
  - wait: {nodes: {leader: true}}
  # The next leader inherits the wait.
  - expect: {allocs: {alloc: original, status: unknown}, within: 0s}
  - expect: {allocs: {alloc: original, status: lost}}
  - expect: {runs: {alloc: replacement, alive: true}, within: 0s}
  - expect: {runs: {job: web}, count: 2, within: 0s}
known:
  # When the wait ran out, it once replaced the original a second time, and then stopped the first
  # replacement.
  - {targets: ["nomad:1.9.7"], violates: [placement, no-needless-stop], racy: true}
