title: A count of 0 stops an unknown original as well as its replacement
x-rows: [job-stopped, unknown]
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
  - submit: {job: web, count: 0}
  - wait: {runs: {alloc: replacement, alive: false}}
  - wait: {nodes: {node: original.node, status: down}}
