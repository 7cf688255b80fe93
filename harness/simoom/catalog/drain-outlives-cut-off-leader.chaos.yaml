title: A drain goes on at its pace when the leader is cut off
cluster: {servers: 3}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 3
          migrate { min_healthy_time = "3s" }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - uncordon: client-2
  - wait: {nodes: {leader: true}, as: old}
  - drain: client-1
  - wait: {allocs: {node: client-2, status: running}}
  - partition: old.node
  - wait: {nodes: {node: old.node, leader: false}}
  # The rest is left to the next leader.
  - expect: {allocs: {node: client-1, desired: run}, within: 0s}
  - wait: {nodes: {leader: true}}
  - sleep: 3s
  - heal
  - expect: {nodes: {node: client-1, draining: false, eligible: false}, within: 90s}
  - expect: {runs: {node: client-2, alive: true}, count: 3}
  - expect: {runs: {job: web}, count: 6, within: 0s}
