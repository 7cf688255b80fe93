title: A failed alloc is replaced on another node, and only once
x-rows: [failed-due, already-replaced]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          restart { attempts = 0 }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - uncordon: client-2
  - kill_task: original
  - wait: {allocs: {replaces: original, node: client-2, status: running}}
  - evaluate: web
