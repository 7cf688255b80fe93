title: A client stays ready while nobody can open a connection to its follower's RPC port
source: https://github.com/hashicorp/nomad/issues/17974
# Nomad's own heartbeat timing, as in the report.
cluster: {servers: 3, clients: 1, heartbeat: 10s, heartbeat_grace: 10s}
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
  - wait: {nodes: {leader: false}, as: closed}
  # A client keeps to one server. To run the job, this one must have found that follower.
  - partition: {node: client-1, mode: refuse}
  - heal: {node: client-1, from: [closed.node]}
  - submit: web
  - wait: {runs: {job: web, alive: true}}
  - heal
  - partition: {node: closed.node, only: rpc, opened_by: peer}
  - expect: {nodes: {node: client-1, status: ready}, within: 0s, for: 30s}
  - heal
  - expect: {runs: {job: web}, count: 1, within: 0s, for: 5s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: expect}
