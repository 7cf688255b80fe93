title: A returning node gets no replacement for the alloc that it still runs
source: https://github.com/hashicorp/nomad/pull/15808
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "10m" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
            unlimited      = true
          }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - partition: client-1
  - wait: {evals: {job: web, status: blocked}}
  - heal
  - settle
  - expect: {runs: {job: web}, count: 1, within: 0s}
known:
  - defects: [ready-before-alloc-sync]
    violates: no-duplicates
