title: A later update's canary is no rival of a canary that has just returned
cluster: {clients: 1, memory: 5400}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect {
            lost_after = "1h"
            reconcile  = "keep_replacement"
          }
          restart {
            attempts = 1
            interval = "20s"
            delay    = "1s"
            mode     = "delay"
          }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          update {
            min_healthy_time  = "10s"
            healthy_deadline  = "30s"
            progress_deadline = "40s"
            canary            = 2
            auto_promote      = false
            auto_revert       = true
          }
          task "main" {
            driver       = "raw_exec"
            kill_timeout = "1s"
          }
        }
        group "side" {
          count = 4
          disconnect { lost_after = "20s" }
          reschedule {
            attempts       = 0
            delay          = "15s"
            delay_function = "constant"
            unlimited      = true
          }
          update {
            min_healthy_time = "3s"
            canary           = 2
            auto_promote     = true
          }
          migrate {
            max_parallel     = 2
            min_healthy_time = "5s"
          }
          task "main" { driver = "raw_exec" }
          task "peer" {
            driver         = "raw_exec"
            shutdown_delay = "5s"
          }
        }
      }
    task: {ignores_stop: true}
steps:
  - submit: {job: web, wait: false}
  - sleep: 1m14s
  - repeat:
      times: 2
      steps:
        - partition: client-1
        - sleep: 2s
        - heal: client-1
        - sleep: 500ms
  - settle
  - kill_agent: client-1
  - settle
  - start_agent: client-1
  - sleep: 1m38s
  - submit: {job: web, env: {RELEASE: hidden-1}, wait: false}
  - sleep: 1m10s
  - promote: web
  - sleep: 30ms
  - repeat:
      times: 2
      steps:
        - partition: client-1
        - sleep: 2s
        - heal: client-1
        - sleep: 500ms
  - wait: {runs: {job: web}, min: 24}
  - sleep: 500ms
  - submit: {job: web, env: {RELEASE: hidden-2}, wait: false}
  - sleep: 9.073s
  - repeat:
      times: 3
      steps:
        - partition: client-1
        - sleep: 6s
        - heal: client-1
        - sleep: 500ms
  - sleep: 2.751s
  - repeat:
      times: 3
      steps:
        - partition: client-1
        - sleep: 6s
        - heal: client-1
        - sleep: 2s
  - sleep: 1s
  - promote: web
  - sleep: 234ms
  - submit: {job: web, env: {RELEASE: hidden-3}, wait: false}
