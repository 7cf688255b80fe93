title: An original fails while it is away, before its replacement is due
x-rows: [back-from-unknown]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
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
  - partition: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  - kill_task: original
  - heal
  - wait: {allocs: {alloc: original, status: failed}}
