title: A failed deployment is reverted
x-rows: [changed-tasks, changed-in-place, failed-later]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update {
            auto_revert       = true
            min_healthy_time  = "3s"
            healthy_deadline  = "6s"
            progress_deadline = "7s"
          }
          restart { attempts = 0 }
          reschedule {
            delay          = "10m"
            delay_function = "constant"
          }
          task "server" { driver = "raw_exec" }
        }
      }
  broken:
    task: {runs_for: 1s, exit_code: 1}
    spec: |
      job "web" {
        group "app" {
          count = 2
          update {
            auto_revert       = true
            min_healthy_time  = "3s"
            healthy_deadline  = "6s"
            progress_deadline = "7s"
          }
          restart { attempts = 0 }
          reschedule {
            delay          = "10m"
            delay_function = "constant"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - submit: broken
  - wait: {allocs: {version: 2, status: running}, count: 2}
