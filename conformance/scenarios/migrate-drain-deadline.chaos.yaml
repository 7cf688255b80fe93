title: A forced drain moves a service and cuts batch work short
x-rows: [migrating]
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
  report:
    task: {runs_for: forever}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - submit: report
  - wait: {allocs: {status: running}, count: 2}
  - uncordon: client-2
  - drain: {node: client-1, force: true}
  - wait: {allocs: {node: client-1, status: complete}, count: 2}
