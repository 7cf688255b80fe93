title: A lost alloc that lived on is stopped when its node returns
x-rows: [lost, already-replaced]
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
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - partition: original.node
  - wait: {allocs: {replaces: original, status: running}, as: replacement}
  - heal
  - wait: {runs: {alloc: original, alive: false}}
