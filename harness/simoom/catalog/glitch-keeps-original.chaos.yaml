title: An original that lived through a network glitch is kept, and its replacement stops
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "10m" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
            unlimited      = true
          }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - partition: original.node
  - wait: {allocs: {replaces: original, status: running}}
  - heal
  - settle
  - expect: {runs: {alloc: original, alive: true}, within: 5s}
  - expect: {runs: {job: web, alive: true}, count: 1, within: 30s}
