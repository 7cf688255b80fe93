title: An alloc that is evicted while its job is scaled stays evicted
cluster: {servers: 3, clients: 1, heartbeat_grace: 10s}
jobs:
  web:
    spec: |
      job "web" {
        update { max_parallel = 0 }
        group "app" {
          task "server" {
            driver = "raw_exec"
            resources { memory = 1000 }
          }
        }
        group "cache" {
          task "store" {
            driver = "raw_exec"
            resources { memory = 3000 }
          }
        }
      }
  monitor:
    spec: |
      job "monitor" {
        type     = "system"
        priority = 80
        group "app" {
          update { max_parallel = 0 }
          task "watch" {
            driver = "raw_exec"
            resources { memory = 1000 }
          }
        }
      }
steps:
  # Slow commits widen the moment between a scheduler's reading and its plan.
  - latency: {node: leader, delay: 150ms, from: [server-1, server-2, server-3]}
  # The timing depends on which servers schedule, so it gets six tries.
  - repeat:
      times: 6
      steps:
        - submit: web
        # One plan evicts `app`. The other updates it in place, and frees the room for that.
        - together:
            - submit: {job: monitor, wait: false}
            - [sleep: 50ms, scale: {job: web, group: cache, count: 0}]
        - wait: {runs: {job: monitor, alive: true}}
        - stop_job: {job: web, purge: true}
        - stop_job: {job: monitor, purge: true}
        - wait: {runs: {alive: true}, count: 0}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: acknowledged-writes}
