title: A service group of lifecycle tasks alone is not replaced again and again
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          task "proxy" {
            driver = "raw_exec"
            lifecycle {
              hook    = "prestart"
              sidecar = true
            }
          }
        }
      }
steps:
  - submit: {job: web, wait: false}
  - sleep: 5s
  - expect: {allocs: {job: web}, count: 1}
