title: Clients stay ready when a server's clock is put back by five minutes
cluster: {clients: 1}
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
  - sleep: 10s  # Until then a missed heartbeat could be a new client's first.
  - shift_clock: {node: server-1, by: -5m}
  - expect: {nodes: {status: ready}, within: 0s, for: 12s}
known:
  - {targets: ["nomad:1.11.3"], violates: expect}
