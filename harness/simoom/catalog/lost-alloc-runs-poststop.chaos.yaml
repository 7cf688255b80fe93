title: A lost alloc runs its poststop task when its node returns and stops it
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
          task "tidy" {
            driver = "raw_exec"
            lifecycle { hook = "poststop" }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web}, as: original}
  - partition: client-1
  - wait: {allocs: {alloc: original, status: lost}}
  - heal
  - wait: {runs: {alloc: original, task: server, alive: false}}
  - expect: {runs: {alloc: original, task: tidy}, within: 10s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: task-lifecycle}
