title: When lost_after runs out, the original is lost and is not replaced a second time
x-rows: [unknown-expired, disconnected]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "12s" }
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
  - wait: {allocs: {replaces: original, status: running}, as: replacement}
  - wait: {allocs: {alloc: original, status: lost}}
