title: A killed task of each job type restarts in the same alloc
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "server" {
          update { min_healthy_time = "1s" }
          restart { delay = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
  logs:
    spec: |
      job "logs" {
        type = "system"
        group "shipper" {
          restart { delay = "1s" }
          task "shipper" { driver = "raw_exec" }
        }
      }
  report:
    task: {runs_for: 6s}
    spec: |
      job "report" {
        type = "batch"
        group "render" {
          restart { delay = "1s" }
          task "render" { driver = "raw_exec" }
        }
      }
  patch:
    task: {runs_for: 6s}
    spec: |
      job "patch" {
        type = "sysbatch"
        group "apply" {
          restart { delay = "1s" }
          task "apply" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - submit: logs
  - together: [submit: report, submit: patch]
  - never: {allocs: {node: client-1}, min: 5}
  - wait: {runs: {job: web, alive: true}, as: serving}
  - wait: {runs: {job: logs, alive: true}, as: shipping}
  - wait: {runs: {job: report, alive: true}, as: rendering}
  - wait: {runs: {job: patch, alive: true}, as: applying}
  - together: [kill_task: serving, kill_task: shipping, kill_task: rendering, kill_task: applying]
  - expect: {runs: {job: [report, patch], exit_code: 0}, count: 2}
  - expect: {allocs: {job: [report, patch], status: complete}, count: 2}
  - settle
  - expect: {runs: {job: [web, logs], alive: true}, count: 2}
  - expect: {runs: {node: client-1}, count: 8}
