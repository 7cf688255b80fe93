title: A node that boots without its state DB starts the tasks that it should be running
cluster: {clients: 1, heartbeat_grace: 30s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - power_off: client-1
  - corrupt_state: {node: client-1, how: delete}
  - power_on: client-1
  - expect: {runs: {job: web, alive: true}, within: 15s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: [converges, true-status]}
