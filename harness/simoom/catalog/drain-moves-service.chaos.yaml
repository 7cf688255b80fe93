title: A drain moves a service to the other node
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          migrate { min_healthy_time = "1s" }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, count: 2, as: moved}
  - drain: moved.node
  - expect: {runs: {job: web, node: moved.node, alive: true}, count: 0}
  - expect: {runs: {job: web, alive: true}, count: 2}
  - expect: {nodes: {node: moved.node, draining: false, eligible: false}}
