title: A fenced alloc on a dead node is marked lost, and replaced after one delayed evaluation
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
  # The miss, and then twice the fence and its kill_timeout.
  - sleep: 28s
  - expect: {allocs: {alloc: original, status: lost}, within: 0s}
  - expect: {allocs: {replaces: original, status: running}, within: 5s}
known:
  - defects: [lost-later-as-inplace]
    violates: bounded-evals
