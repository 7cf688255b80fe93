title: A job that a restored snapshot does not hold stops running
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        datacenters = ["dc1"]
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
  late:
    spec: |
      job "late" {
        datacenters = ["dc1"]
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - save_snapshot
  - submit: late
  - wait: {runs: {job: late, alive: true}}
  - restore_snapshot
  - expect: {runs: {job: late, alive: true}, count: 0, within: 45s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-leaks}
