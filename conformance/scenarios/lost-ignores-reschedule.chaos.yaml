title: Lost allocs are replaced at once, even with no reschedule attempts
x-rows: [lost]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          task "server" { driver = "raw_exec" }
        }
      }
  report:
    task: {runs_for: forever}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          reschedule {
            attempts  = 0
            unlimited = false
          }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - submit: report
  - wait: {allocs: {status: running}, count: 2}
  - uncordon: client-2
  - remove_client: client-1
  - wait: {allocs: {node: client-2, status: running}, count: 2}
