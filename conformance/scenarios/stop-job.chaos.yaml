title: Stopping a job stops its allocs, whatever its type
x-rows: [job-stopped]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
  report:
    task: {runs_for: forever}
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
  - submit: web
  - submit: report
  - submit: logs
  - wait: {allocs: {status: running}, count: 4}
  - stop_job: web
  - stop_job: report
  - stop_job: logs
  - wait: {allocs: {status: complete}, count: 4}
