title: Under replace = false alone, the alloc of a down node is held
x-rows: [held]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { replace = false }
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
  - wait: {nodes: {node: original.node, status: down}}
  # Past the reschedule delay.
  - sleep: 6s
  - evaluate: web
x-deliberate:
  why: Nomad takes the unset lost_after for one that has run out. The job asked for no replacement.
  names:
    web.app[0]:
      reference: v0 run/unknown runs=1
      nomad: v0 stop/lost runs=1 -> v0 run/running runs=1
