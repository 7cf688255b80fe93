title: Clients stay ready while nobody can open a connection to the leader's RPC port
source: https://github.com/hashicorp/nomad/issues/17973
# Nomad's own heartbeat timing, as in the report.
cluster: {servers: 3, heartbeat: 10s, heartbeat_grace: 10s}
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
  - partition: {node: leader, only: rpc, opened_by: peer}
  - expect: {nodes: {status: ready}, count: 2, within: 0s, for: 30s}
  - heal
  - expect: {runs: {job: web}, count: 2, within: 0s, for: 5s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: expect}
