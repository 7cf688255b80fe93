title: A drain moves a service, lets batch work finish and stops the system alloc
x-rows: [migrating]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { max_parallel = 0 }
          migrate { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
  report:
    task: {runs_for: 6s}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "step" { driver = "raw_exec" }
        }
      }
  logs:
    spec: |
      job "logs" {
        type = "system"
        group "app" {
          update { max_parallel = 0 }
          task "daemon" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - submit: logs
  - submit: report
  - uncordon: client-2
  - drain: client-1
  - wait: {allocs: {node: client-1, status: complete}, count: 4}
