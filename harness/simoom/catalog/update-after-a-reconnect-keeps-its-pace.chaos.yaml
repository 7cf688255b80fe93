title: An alloc that came back pending from a disconnect is later updated like any other
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect {
            lost_after = "1h"
            replace    = false
          }
          restart { delay = "13s" }  # Longer than the agent waits to repeat a refused report.
          update {
            canary           = 1
            min_healthy_time = "1s"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - partition: client-1
  - wait: {allocs: {job: web, status: unknown}, as: original}
  - kill_task: original
  - sleep: 1s  # For the agent to notice.
  - heal
  - wait: {allocs: {alloc: original, status: pending}}
  - wait: {allocs: {alloc: original, status: running}}
  - sleep: 15s  # The reconnect is long over.
  - submit: {job: web, env: {RELEASE: "2"}}
  - expect: {allocs: {alloc: original, desired: run}, within: 0s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
