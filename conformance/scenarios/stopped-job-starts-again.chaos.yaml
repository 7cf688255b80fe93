title: The stopped allocs of a job do not count when it is submitted again
x-rows: [otherwise-terminal, shortfall]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          update { max_parallel = 0 }
          reschedule {
            delay          = "10m"
            delay_function = "constant"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {status: running}, count: 2}
  - stop_job: web
  - wait: {allocs: {status: complete}, count: 2}
  - submit: web
