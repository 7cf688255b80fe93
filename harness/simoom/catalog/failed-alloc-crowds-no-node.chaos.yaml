title: An alloc that has failed does not keep the others of its group off their preferred node
# `job-anti-affinity` is a penalty for running beside other instances of the group, and a failed
# alloc runs nothing. https://developer.hashicorp.com/nomad/docs/job-specification/affinity
cluster:
  clients:
    preferred: {}
    other: {cpu: 1000, memory: 1024}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          affinity {
            attribute = "${node.unique.name}"
            value     = "preferred"
            weight    = 100
          }
          restart { attempts = 0 }
          reschedule {
            delay          = "10s"
            delay_function = "constant"
          }
          update { min_healthy_time = "5s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: {job: web, wait: false}
  - wait: {runs: {job: web, alive: true}, as: first}
  - kill_task: first
  - wait: {allocs: {alloc: first, status: failed}}
  # The deployment takes a second to ask for a reschedule, so this version's plan sets its time.
  - submit: {job: web, count: 2, wait: false}
  - expect: {allocs: {name: "web.app[1]", node: preferred}, within: 5s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: placement}
