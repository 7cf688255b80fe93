title: Promotion stops the alloc that shares the canary's name, and replaces the other
x-rows: [changed-tasks, surplus]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update {
            canary           = 1
            min_healthy_time = "1s"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - submit: {job: web, env: {RELEASE: "2"}}
  - wait: {allocs: {canary: true, healthy: true}}
  - promote: web
  - wait: {deployments: {job: web, status: successful}}
  - wait: {allocs: {version: 1, status: running}, count: 2}
