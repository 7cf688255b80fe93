title: Under longest_running, a rebooted node does not take work back
cluster: {clients: 2}
jobs:
  web:
    spec: |
      job "web" {
        datacenters = ["dc1"]
        group "app" {
          disconnect {
            lost_after = "10m"
            reconcile  = "longest_running"
          }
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
  - power_off: original.node
  - wait: {runs: {job: web, alive: true}, as: replacement}
  # The server weighs only a replacement that it knows to be running.
  - wait: {allocs: {alloc: replacement, status: running}}
  - power_on: original.node
  - settle
  - expect: {runs: {alloc: replacement, alive: true}, within: 5s}
known:
  # The bug of failed-original-keeps-replacement.
  - {targets: ["nomad:1.11.3"], violates: reconnect-choice, racy: true}
