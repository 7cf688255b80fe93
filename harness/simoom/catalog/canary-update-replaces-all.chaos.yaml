title: A canary runs beside the old version, and promotion replaces the rest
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
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - submit: {job: web, env: {RELEASE: "2"}}
  - expect: {allocs: {job: web, version: 1, canary: true, healthy: true}, count: 1}
  - expect: {runs: {job: web, alive: true}, count: 3, within: 5s, for: 3s}
  - promote: web
  - expect: {allocs: {job: web, version: 1, status: running}, count: 2}
  - expect: {runs: {job: web, alive: true}, count: 2}
