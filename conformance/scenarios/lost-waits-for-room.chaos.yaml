title: A lost alloc that fits nowhere is replaced when a node opens
x-rows: [lost, otherwise-terminal]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - remove_client: client-1
  - wait: {evals: {job: web, status: blocked}}
  - uncordon: client-2
  - wait: {allocs: {node: client-2, status: running}}
