title: A failed service with no attempts stays unreplaced
x-rows: [failed-spent]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          restart { attempts = 0 }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - kill_task: original
  - wait: {allocs: {alloc: original, status: failed}}
  - evaluate: web
