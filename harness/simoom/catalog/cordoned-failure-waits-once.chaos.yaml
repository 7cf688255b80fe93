title: An alloc that fails on a cordoned node leaves one delayed evaluation
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          restart { attempts = 0 }
          reschedule {
            delay          = "10s"
            delay_function = "constant"
            unlimited      = true
          }
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - cordon: original.node
  - kill_task: original
  - expect: {allocs: {replaces: original, status: running}}
  - expect: {evals: {job: web, status: failed}, count: 0, within: 0s}
known:
  - targets: ["nomad:1.5.6", "nomad:1.7.7", "nomad:1.9.7", "nomad:1.11.2", "nomad:1.11.3"]
    violates: bounded-evals
