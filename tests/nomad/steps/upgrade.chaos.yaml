title: A task lives through an upgrade of its server and then of its agent
cluster: {clients: 1, heartbeat_grace: 60s}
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
  - wait: {runs: {job: web, alive: true}, as: original}
  - stop_agent: server-1
  - start_agent: {node: server-1, release: 1.11.3}
  - settle
  - stop_agent: client-1
  - start_agent: {node: client-1, release: 1.11.3}
  - submit: {job: web, count: 2}
  - expect: {runs: {job: web, alive: true}, count: 2}
  - expect: {runs: {alloc: original, alive: true}, within: 0s}
  - stop_job: web
  - expect: {runs: {job: web, alive: true}, count: 0, within: 30s}
