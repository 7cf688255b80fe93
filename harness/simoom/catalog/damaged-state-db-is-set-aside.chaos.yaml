title: An agent whose state DB is garbage starts all the same, and finds its task
cluster: {clients: 1, heartbeat_grace: 30s}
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
  - stop_agent: client-1
  - corrupt_state: {node: client-1, how: garbage}
  - start_agent: client-1
  - expect: {nodes: {node: client-1, agent: up}, within: 0s, for: 5s}
  - stop_job: web
  - expect: {runs: {job: web, alive: true}, count: 0, within: 30s}
known:
  - defects: [exit-on-damaged-state]
    violates: no-crashes
  - targets: ["nomad:*"]
    violates: no-crashes
