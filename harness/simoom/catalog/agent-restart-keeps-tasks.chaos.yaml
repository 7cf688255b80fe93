title: A restarted agent takes its tasks up again without disturbing them
# A long grace, so that the server does not miss the node during a slow restart.
cluster: {heartbeat_grace: 30s}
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
  - wait: {runs: {job: web, alive: true}, count: 2, as: first}
  - restart_agent: first.node
  - expect: {runs: {job: web, alive: true}, count: 2, within: 0s, for: 10s}
  - expect: {runs: {job: web}, count: 2, within: 0s}
  # Only an agent that has found its processes again can stop them.
  - stop_job: web
  - expect: {runs: {job: web, alive: true}, count: 0, within: 30s}
