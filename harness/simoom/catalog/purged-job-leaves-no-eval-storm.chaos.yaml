title: A job purged while its delayed evaluation is pending leaves no storm of evaluations
source: https://github.com/hashicorp/nomad/issues/8098
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { stop_on_client_after = "6s" }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - power_off: original.node
  - wait: {evals: {job: web, status: pending, triggered_by: alloc-failure}}
  - stop_job: {job: web, purge: true}
  - gc: server-1
  - sleep: 28s
  - expect: {evals: {job: web, status: pending}, count: 0, within: 0s}
known:
  - defects: [lost-later-as-inplace]
    violates: bounded-evals
