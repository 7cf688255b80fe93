title: An original fails while it is away, before its replacement is due
x-rows: [back-from-unknown]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
          restart { attempts = 0 }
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
  - partition: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  - kill_task: original
  - heal
  - wait: {allocs: {alloc: original, status: failed}}
x-deliberate:
  why: Nomad replaces it at once, whatever reschedule says. The reference obeys the policy.
  names:
    web.app[0]:
      reference: v0 run/failed runs=1
      nomad: v0 stop/failed runs=1; v0 run/running runs=1
