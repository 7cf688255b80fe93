title: The wait for stop_on_client_after takes in a poststop task's kill_timeout
cluster: {clients: 3, memory: 600, heartbeat_grace: 10s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          disconnect { stop_on_client_after = "4s" }
          restart { attempts = 0 }
          reschedule {
            attempts       = 2
            interval       = "1h"
            delay          = "5s"
            delay_function = "fibonacci"
            max_delay      = "40s"
            unlimited      = false
          }
          update {
            max_parallel      = 0
            min_healthy_time  = "10s"
            healthy_deadline  = "30s"
            progress_deadline = "40s"
          }
          migrate {
            max_parallel     = 1
            min_healthy_time = "1s"
          }
          task "main" { driver = "raw_exec" }
          task "tidy" {
            driver       = "raw_exec"
            kill_timeout = "20s"
            lifecycle { hook = "poststop" }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web}, as: alloc1}
  - power_off: alloc1.node
  - wait: {nodes: {node: alloc1.node, status: [disconnected, down]}}
  - sleep: 10ms
  - sleep: 7.145s
  - sleep: 250ms
  - power_on: alloc1.node
  - sleep: 12s
  - partition: {node: alloc1.node, mode: drop}
  - settle
