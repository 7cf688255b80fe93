title: An unknown alloc is replaced once, although a new leader runs its eval again
cluster: {servers: 3, heartbeat_grace: 4s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "10m" }
          reschedule { delay = "5s" }
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
  api:
    spec: |
      job "api" {
        group "app" {
          disconnect { lost_after = "10m" }
          reschedule { delay = "5s" }
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
  db:
    spec: |
      job "db" {
        group "app" {
          disconnect { lost_after = "10m" }
          reschedule { delay = "5s" }
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - submit: api
  - submit: db
  - uncordon: client-2
  - wait: {nodes: {leader: true}, as: old}
  - remove_client: client-1
  - wait: {allocs: {status: unknown}, count: 3}
  # With slow writes and three jobs, the leader dies between some eval's plan and its end.
  - latency: {node: old.node, delay: 200ms, from: [server-1, server-2, server-3]}
  - wait: {allocs: {node: client-2}}
  - kill_agent: old.node
  - wait: {nodes: {leader: true}}
  - wait: {evals: {triggered_by: alloc-reschedule, status: pending}, count: 0}
known:
  - {targets: ["nomad:1.11.3"], violates: placement, racy: true}
