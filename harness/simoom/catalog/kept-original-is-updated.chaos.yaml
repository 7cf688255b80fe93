title: An original that won its reconnect is updated like any other alloc
source: https://github.com/hashicorp/nomad/pull/8886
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
  - wait: {runs: {job: web, alive: true}, as: original}
  - partition: original.node
  - wait: {allocs: {replaces: original, status: running}}
  - heal
  - settle
  - submit: {job: web, env: {RELEASE: "2"}}
  - expect: {runs: {alloc: original, alive: false}, within: 30s}
  - expect: {runs: {job: web, alive: true}, count: 1}
known:
  - defects: [skip-any-with-next-alloc]
    violates: no-duplicates
