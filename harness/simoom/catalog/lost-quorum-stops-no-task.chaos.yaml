title: Tasks run on while the servers have no quorum, and are managed again once they have
cluster: {servers: 3, clients: 1}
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
  - together: [kill_agent: server-1, kill_agent: server-2]
  # For longer than a client may stay silent.
  - expect: {nodes: {leader: true}, count: 0, for: 10s}
  - start_agent: server-1
  - expect: {nodes: {leader: true}}
  - submit: {job: web, count: 3}
  - expect: {runs: {job: web, alive: true}, count: 3}
  - expect: {runs: {job: web}, count: 3, within: 0s}
