title: An original stops if the job was updated while it was away
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - partition: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  - submit: {job: web, env: {RELEASE: "2"}}
  - heal
  - wait: {runs: {alloc: original, alive: false}}
  - wait: {allocs: {version: 1, status: running}}
known:
  - {targets: ["nomad:1.9.7"], violates: placement}
