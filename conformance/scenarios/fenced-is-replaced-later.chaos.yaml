title: A cut-off agent stops its alloc before the replacement starts
x-rows: [fenced]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { stop_on_client_after = "4s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - partition: original.node
  - wait: {runs: {alloc: original, alive: false}}
  - wait: {runs: {job: web, alive: true}}
  - remove_client: original.node
