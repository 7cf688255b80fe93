title: A power cut in the instant of the report does not make the original a dead one
format: 1
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "1m" }
          reschedule {
            attempts  = 3
            interval  = "1m"
            delay     = "10s"
            unlimited = false
          }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web}, as: alloc2}
  - partition: alloc2.node
  - sleep: 20s
  - heal
  - wait: {nodes: {node: alloc2.node, status: ready}}
  - power_off: alloc2.node
