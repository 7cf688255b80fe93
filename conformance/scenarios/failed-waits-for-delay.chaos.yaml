title: A failed alloc counts until its delay is over
x-rows: [failed-later]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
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
  - wait: {allocs: {job: web, status: running}, as: original}
  - kill_task: original
  - wait: {evals: {job: web, status: pending}}
  - wait: {allocs: {alloc: original, status: failed}}
  - evaluate: web
