title: A service alloc that the operator stops is replaced at once
x-rows: [migrating]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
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
  - stop_alloc: original
  - wait: {allocs: {replaces: original, status: running}}
