title: An alloc that fails after it was healthy, while its deployment goes on, is rescheduled
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          restart { attempts = 0 }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          update { min_healthy_time = "2s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - wait: {allocs: {job: web, version: 1, healthy: true}, as: first}
  - kill_task: first
  - expect: {allocs: {replaces: first}, within: 15s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: converges}
