title: An update during a disconnect replaces the work once
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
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
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - partition: original.node
  - wait: {allocs: {replaces: original, status: running}, as: replacement}
  - submit: {job: web, env: {RELEASE: "2"}}
  - wait: {allocs: {version: 1, status: running}}
  - heal
  - wait: {runs: {alloc: original, alive: false}}
  - settle
  - expect: {allocs: {version: 1}, count: 1, within: 0s}
known:
  - {targets: ["nomad:1.11.3"], violates: expect, racy: true}
