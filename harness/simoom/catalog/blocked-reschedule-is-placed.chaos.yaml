title: A failed alloc whose reschedule had to wait for room is replaced when room appears
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          restart { attempts = 0 }
          reschedule {
            attempts       = 3
            interval       = "1h"
            delay          = "8s"
            delay_function = "constant"
            unlimited      = false  # With no limit, it is replaced.
          }
          update { max_parallel = 0 }
          task "server" {
            driver = "raw_exec"
            resources { memory = 2500 }
          }
        }
      }
  other:
    spec: |
      job "other" {
        group "app" {
          update { max_parallel = 0 }
          task "server" {
            driver = "raw_exec"
            resources { memory = 2500 }
          }
        }
      }
steps:
  - submit: {job: web, wait: false}
  - wait: {runs: {job: web, alive: true}, as: original}
  - kill_task: original
  - wait: {allocs: {alloc: original, status: failed}}
  - submit: other
  - wait: {evals: {job: web, status: blocked}}
  - stop_job: other
  - expect: {allocs: {replaces: original, status: running}, within: 20s}
known:
  - {targets: ["nomad:1.11.3"], violates: converges}
