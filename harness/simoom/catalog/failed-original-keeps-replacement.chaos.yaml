title: An original that failed while it was away leaves the work to its replacement
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
          restart { attempts = 0 }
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
  - kill_task: original
  - sleep: 3s
  - heal
  - wait: {allocs: {alloc: original, status: failed}}
known:
  - {targets: ["nomad:1.11.3"], violates: reconnect-choice, racy: true}
