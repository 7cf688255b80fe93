title: After 500 collected allocs, a restarted agent starts new work without delay
source: https://github.com/hashicorp/nomad/issues/20354
# A long grace, so that the server does not miss a node that is busy starting processes.
cluster: {clients: 1, heartbeat_grace: 30s}
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          count = 500
          task "build" {
            driver = "raw_exec"
            # Ten at a time: in containers, forty would queue for a small host's processors.
            resources {
              cpu    = 400
              memory = 32
            }
          }
        }
      }
    task: {runs_for: 100ms}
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
  - submit: {job: report, wait: false}
  - wait: {allocs: {job: report, status: complete}, count: 500, within: 10m}
  - gc: client-1
  - restart_agent: client-1
  - submit: web
  - settle
known:
  - defects: [pull-terminal-allocs]
    violates: lean-restart
  - targets: ["nomad:*"]
    violates: lean-restart
