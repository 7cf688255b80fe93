title: A client still gets its work when the server that it uses is cut off from the others
cluster: {servers: 3, clients: 1, heartbeat_grace: 20s}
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
  - wait: {nodes: {leader: false}, as: stale}
  # A client keeps to one server. To run the job, this one must have found that follower.
  - partition: {node: client-1, mode: refuse}
  - heal: {node: client-1, from: [stale.node]}
  - submit: web
  - wait: {runs: {job: web, alive: true}}
  - heal
  - partition: {node: stale.node, mode: refuse, from: [server-1, server-2, server-3]}
  - submit: {job: web, count: 2, wait: false}
  # Longer than the checks give a client to find another server.
  - expect: {runs: {job: web, alive: true}, count: 2, within: 100s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: [expect, converges]}
