title: An original that was never replaced carries on
x-rows: [back-from-unknown, unknown]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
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
  - partition: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  - heal
  - wait: {allocs: {alloc: original, status: running}}
