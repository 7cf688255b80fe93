title: A drained alloc stops even if it fits nowhere, and is replaced when a node opens
x-rows: [migrating, otherwise-terminal]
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
  - drain: client-1
  - wait: {allocs: {alloc: original, status: complete}}
  - wait: {evals: {job: web, status: blocked}}
  - uncordon: client-2
  - wait: {allocs: {node: client-2, status: running}}
