title: A paused rollout stands still, a resumed one goes on, and a failed one goes no further
x-rows: [changed-tasks, current]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 3
          update { min_healthy_time = "4s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - submit: {job: web, env: {RELEASE: two}, wait: false}
  - wait: {allocs: {version: 1}}
  - pause_deployment: web
  - wait: {allocs: {version: 1, healthy: true}, count: 1, for: 8s}
  - resume_deployment: web
  - wait: {allocs: {version: 1}, count: 2}
  - fail_deployment: web
