title: Failing batch work is restarted and rescheduled as often as its policies say
x-rows: [failed-due, failed-spent, already-replaced]
cluster: {clients: 1}
jobs:
  report:
    task: {exit_code: 1}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          restart {
            attempts = 1
            delay    = "1s"
          }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {status: failed}, count: 2}
  - evaluate: report
  # Settling does not wait for work that keeps failing, so leave time for one attempt too many.
  - sleep: 7s
