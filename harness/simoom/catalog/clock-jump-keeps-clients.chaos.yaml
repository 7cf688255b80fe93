title: Clients stay ready when the server's clock jumps two days ahead
source: https://github.com/hashicorp/nomad/issues/27675
cluster: {heartbeat_grace: 5s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - never: {nodes: {status: down}}
  - sleep: 12s  # Until then a missed heartbeat could be a new client's first.
  - shift_clock: {node: server-1, by: 48h}
  - sleep: 20s
  - expect: {runs: {job: web}, count: 2, within: 0s}
known:
  # Where no client is marked down, disconnect-policy has nothing to judge.
  - {targets: ["nomad:1.11.3"], violates: expect}
