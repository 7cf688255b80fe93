title: A service that its own agent fenced while the server was down is started again
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { stop_on_client_after = "4s" }
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  # So the server never misses the node, and never marks the alloc lost.
  - stop_agent: server-1
  - wait: {runs: {alloc: original, alive: false}}
  - start_agent: server-1
  - expect: {runs: {job: web, alive: true}, within: 60s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: [expect, converges]}
