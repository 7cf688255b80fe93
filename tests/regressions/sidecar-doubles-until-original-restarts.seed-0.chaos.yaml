title: Under keep_original, a returned sidecar may run twice until the main task is back
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect {
            lost_after = "1h"
            reconcile  = "keep_original"
          }
          restart { delay = "1m" }
          task "main" { driver = "raw_exec" }
          task "proxy" {
            driver = "raw_exec"
            lifecycle {
              hook    = "prestart"
              sidecar = true
            }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web}, as: original}
  - partition: original.node
  - settle
  - kill_task: {alloc: original, task: main}
  - heal
  - sleep: 2m
