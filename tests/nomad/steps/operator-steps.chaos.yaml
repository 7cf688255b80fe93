title: Each operator step takes effect
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update {
            canary           = 1
            min_healthy_time = "1s"
          }
          migrate { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
  logs:
    spec: |
      job "logs" {
        type = "system"
        update { min_healthy_time = "1s" }
        group "ship" {
          task "agent" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - submit: {job: web, env: {RELEASE: "2"}}
  - wait: {allocs: {job: web, canary: true, healthy: true}, as: canary}
  - promote: web
  - expect: {allocs: {job: web, version: 0, status: complete}}
  - wait: {deployments: {job: web, status: successful}, count: 2}
  - stop_alloc: canary
  - expect: {allocs: {replaces: canary, status: running}}
  - evaluate: web
  - submit: logs
  - add_client: client-2
  - expect: {runs: {job: logs, node: client-2, alive: true}}
  - drain: {node: client-1, deadline: 1m, ignore_system: true}
  - expect: {runs: {job: web, node: client-2, alive: true}}
  - expect: {nodes: {node: client-1, draining: false, eligible: false}}
  - expect: {runs: {job: logs, node: client-1, alive: true}}
  - uncordon: client-1
  - drain: {node: client-2, force: true}
  - expect: {runs: {node: client-2, alive: true}, count: 0}
  - expect: {runs: {job: web, node: client-1, alive: true}}
  - gc: client-2
  - remove_client: client-2
  - expect: {nodes: {node: client-2, status: down}}
  - cordon: client-1
  - expect: {nodes: {node: client-1, eligible: false}}
  - stop_job: logs
  - stop_job: {job: web, purge: true}
  - expect: {runs: {alive: true}, count: 0}
  - expect: {allocs: {status: running}, count: 0, within: 15s}
  - gc: server-1
  - expect: {allocs: {job: web}, count: 0}
