title: Under replace = false, an unknown alloc counts
x-rows: [held, unknown]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect {
            lost_after = "10m"
            replace    = false
          }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - remove_client: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  # Past the reschedule delay.
  - sleep: 6s
  - evaluate: web
