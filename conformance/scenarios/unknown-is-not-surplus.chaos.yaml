title: Scaling down stops a replacement and leaves its unknown original
x-rows: [unknown, surplus]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - wait: {allocs: {status: running}, count: 2}
  - uncordon: client-2
  - remove_client: client-1
  - wait: {allocs: {node: client-2, status: running}, count: 2}
  - submit: {job: web, count: 1}
  - wait: {allocs: {status: complete}}
x-deliberate:
  why: Nomad updates an unknown alloc in place. The reference changes none until its node is back.
  names:
    web.app[0]:
      reference: v0 run/unknown runs=1 -> v1 run/running runs=1
      nomad: v1 run/unknown runs=1 -> v1 run/running runs=1
    web.app[1]:
      reference: v0 run/unknown runs=1 -> v0 stop/complete runs=1
      nomad: v1 run/unknown runs=1 -> v0 stop/complete runs=1
