title: An unknown alloc that a lower count has made surplus is not replaced
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          spread { attribute = "${node.unique.name}" }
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
  - wait: {allocs: {name: "web.app[1]", status: running}, as: surplus}
  - remove_client: surplus.node
  - wait: {allocs: {alloc: surplus, status: unknown}}
  - scale: {job: web, count: 1}
  - expect: {runs: {job: web, alive: true}, count: 1, within: 0s, for: 10s}
known:
  - {targets: ["nomad:1.11.3"], violates: placement}
