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
  - wait: {runs: {alloc: original, alive: false}}
  - submit: web
x-deliberate:
  why: The reference keeps a purged job's allocs until GC, so that their end is on record.
  names:
    web.app[0]:
      reference: v0 stop/complete runs=1; v0 run/running runs=1
      nomad: v0 deleted runs=1; v0 run/running runs=1
