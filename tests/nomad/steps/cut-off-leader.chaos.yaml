title: A leader that is cut off is replaced, and then follows
cluster: {servers: 3, clients: 1, heartbeat_grace: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - wait: {nodes: {leader: true}, as: old}
  - partition: old.node
  - wait: {nodes: {node: old.node, leader: false}}
  - submit: {job: web, wait: false}
  - heal
  - expect: {runs: {job: web, alive: true}, within: 60s}
