title: Three servers are upgraded to 1.11.3 one by one, and no task notices
# Run it on nomad:1.9.7. On 1.11.3 it is a rolling restart.
cluster: {servers: 3, clients: 1}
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
  - submit: web
  - never: {nodes: {status: down}}
  - stop_agent: server-1
  - start_agent: {node: server-1, release: 1.11.3}
  # Only a server that is back among its peers can pass a write on.
  - sleep: 5s
  - submit: {job: web, count: 2, via: server-1}
  - expect: {runs: {job: web, alive: true}, count: 2}
  - stop_agent: server-2
  - start_agent: {node: server-2, release: 1.11.3}
  - sleep: 5s
  - submit: {job: web, count: 3, via: server-2}
  - expect: {runs: {job: web, alive: true}, count: 3}
  - stop_agent: server-3
  - start_agent: {node: server-3, release: 1.11.3}
  - sleep: 5s
  - submit: {job: web, count: 4, via: server-3}
  - expect: {runs: {job: web, alive: true}, count: 4}
  - expect: {runs: {job: web}, count: 4, within: 0s}
