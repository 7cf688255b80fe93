title: A purged job stops, and starts afresh when it is submitted again
x-rows: [job-stopped, shortfall]
cluster: {clients: 1}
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
  - stop_job: {job: web, purge: true}
  - wait: {allocs: {alloc: original, status: complete}}
  - submit: web
