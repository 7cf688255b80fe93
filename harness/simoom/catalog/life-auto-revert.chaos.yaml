title: A deployment whose tasks fail is reverted, and one copy serves throughout
jobs:
  web:
    spec: &web |
      job "web" {
        group "app" {
          count = 2
          update {
            auto_revert       = true
            min_healthy_time  = "3s"
            healthy_deadline  = "9s"
            progress_deadline = "10s"
          }
          restart { attempts = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
  broken:
    spec: *web
    task: {runs_for: 1s, exit_code: 1}
steps:
  - submit: web
  - wait: {deployments: {job: web, status: successful}}
  - never: {runs: {job: web, alive: true}, count: 0}
  - never: {allocs: {job: web, version: 1, status: running}, min: 2}
  - submit: {job: broken, wait: false}
  - expect: {runs: {job: web, exit_code: 1}}
  - expect: {deployments: {job: web, status: failed}}
  # The revert is a third version.
  - expect: {allocs: {job: web, version: 2, status: running, healthy: true}, count: 2}
  - expect: {deployments: {job: web, status: successful}, count: 2}
  - expect: {runs: {job: web, alive: true}, count: 2}
