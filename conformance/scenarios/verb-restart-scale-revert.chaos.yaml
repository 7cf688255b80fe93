title: A restart keeps the alloc, a scale adds one, and a revert takes both it and an update back
x-rows: [shortfall, surplus, changed-in-place, changed-tasks]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
          task "logs" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: first}
  - restart_alloc: first
  - wait: {tasks: {alloc: first, state: running, restarts: 1}, count: 2}
  - restart_alloc: {alloc: first, task: logs}
  - wait: {tasks: {alloc: first, state: running, restarts: 2}}
  - scale: {job: web, count: 2}
  - wait: {deployments: {version: 1, status: successful}}
  - submit: {job: web, count: 2, env: {RELEASE: two}}
  - revert: {job: web, version: 0}
  - wait: {deployments: {version: 3, status: successful}}
