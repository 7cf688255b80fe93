title: An update during a disconnect replaces the work once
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
  - wait: {allocs: {job: web, status: running}, count: 2}
  - uncordon: client-2
  - partition: client-1
  - wait: {allocs: {node: client-2, status: running}, count: 2}
  - submit: {job: web, env: {RELEASE: "2"}}
  - heal
  - settle
  - expect: {runs: {name: "web.app[1]", alive: true}, count: 1, within: 5s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: placement}
