title: The work of a node that never returns is placed elsewhere
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, count: 2, as: lost}
  - remove_client: lost.node
  - expect: {allocs: {alloc: lost, status: lost}}
  - expect: {runs: {job: web, alive: true}, count: 2}
