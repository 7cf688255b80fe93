title: A restart delay that comes with an update in place is the one that counts
source: https://github.com/hashicorp/nomad/issues/20011
cluster: {clients: 1}
jobs:
  hasty:
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          restart { delay = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
  patient:
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          restart { delay = "10s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: hasty
  - submit: patient
  - sleep: 17s
  - wait: {runs: {job: patient, alive: true}, as: first}
  - kill_task: first
  - wait: {runs: {job: patient, alive: false}}
  - expect: {runs: {job: patient, alive: true}, count: 0, within: 0s, for: 8s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: task-lifecycle}
