title: Of two equally full nodes, the one that a weak affinity prefers gets the work
source: https://github.com/hashicorp/nomad/issues/25621
cluster: {clients: 3}
jobs:
  filler:
    spec: |
      job "filler" {
        type = "system"
        group "app" {
          task "daemon" {
            driver = "raw_exec"
            resources {
              cpu    = 3500
              memory = 3500
            }
          }
        }
      }
  web:
    spec: |
      job "web" {
        group "app" {
          affinity {
            attribute = "${node.unique.name}"
            value     = "client-1"
            weight    = 10
          }
          affinity {
            attribute = "${node.unique.name}"
            value     = "client-3"
            weight    = -90
          }
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: filler
  - wait: {runs: {job: filler, alive: true}, count: 3}
  - submit: web
  - expect: {runs: {job: web, node: client-1, alive: true}, within: 5s}
known:
  - {targets: ["nomad:1.9.7"], violates: placement}
