title: Batch work whose sidecar fails at the last moment may run again
format: 1
cluster: {clients: 1}
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "app" {
          restart { attempts = 0 }
          task "main" {
            driver         = "raw_exec"
            shutdown_delay = "1s"
          }
          task "proxy" {
            driver = "raw_exec"
            lifecycle {
              hook    = "prestart"
              sidecar = true
            }
          }
        }
      }
    task: {runs_for: 40s}
steps:
  - submit: report
  - sleep: 1m
