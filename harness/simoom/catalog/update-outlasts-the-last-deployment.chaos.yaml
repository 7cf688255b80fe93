title: An update that is accepted as the last deployment succeeds is not undone
cluster: {servers: 3, clients: 1, heartbeat_grace: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  # Slow commits widen the moment between a scheduler's reading and its plan.
  - latency: {node: leader, delay: 150ms, from: [server-1, server-2, server-3]}
  # The timing depends on which server schedules, so it gets three tries.
  - repeat:
      times: 3
      steps:
        - submit: {job: web, env: {RELEASE: "1"}, wait: false}
        - wait: {allocs: {job: web, desired: run, healthy: true}}
        - together:
            - evaluate: web
            - [sleep: 150ms, submit: {job: web, env: {RELEASE: "2"}, wait: false}]
        - sleep: 1s
        - stop_job: {job: web, purge: true}
        - wait: {runs: {alive: true}, count: 0}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: acknowledged-writes}
