title: An unknown alloc is owed one replacement, however many evals look at it
x-rows: [unknown, disconnected]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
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
  - evaluate: web
  - evaluate: web
