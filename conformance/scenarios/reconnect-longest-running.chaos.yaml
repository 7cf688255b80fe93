title: Under longest_running, the original survives a glitch
x-rows: [back-from-unknown, disconnected]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect {
            lost_after = "10m"
            reconcile  = "longest_running"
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
  - partition: original.node
  - wait: {allocs: {replaces: original, status: running}, as: replacement}
  - heal
  - wait: {allocs: {job: web, status: complete}}
