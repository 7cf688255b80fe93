title: Under replace = false, the replacement comes when lost_after runs out
x-rows: [unknown-expired, held]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect {
            lost_after = "8s"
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
  - wait: {allocs: {alloc: original, status: lost}}
  - wait: {allocs: {job: web, status: running}}
