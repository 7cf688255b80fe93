title: A job stopped during a disconnect ends when the node returns
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - partition: client-1
  - wait: {allocs: {alloc: original, status: unknown}}
  - stop_job: web
  - wait: {allocs: {alloc: original, desired: stop}}
  - heal
  - wait: {runs: {alloc: original, alive: false}}
known:
  - {targets: ["nomad:1.9.7"], violates: no-leaks}
