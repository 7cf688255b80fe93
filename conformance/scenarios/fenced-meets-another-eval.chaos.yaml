title: Another eval arrives during the stop_on_client_after wait
x-rows: [fenced]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { stop_on_client_after = "10m" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - remove_client: original.node
  - wait: {allocs: {alloc: original, status: lost}}
  - evaluate: web
x-deliberate:
  why: The wait is all that keeps two copies apart, so the reference holds it against every eval.
  names:
    web.app[0]:
      reference: v0 stop/lost runs=1
      nomad: v0 stop/lost runs=1; v0 run/running runs=1
