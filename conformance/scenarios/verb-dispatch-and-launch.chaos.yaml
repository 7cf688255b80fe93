title: Each dispatch and forced launch gives a child, and a repeated token none
x-rows: [shortfall, batch-succeeded]
cluster: {clients: 1}
jobs:
  export:
    spec: |
      job "export" {
        type = "batch"
        parameterized {}
        group "app" {
          task "work" { driver = "raw_exec" }
        }
      }
  report:
    spec: |
      job "report" {
        type = "batch"
        periodic { cron = "0 0 1 1 * 2099" }
        group "app" {
          task "work" { driver = "raw_exec" }
        }
      }
steps:
  - submit: export
  - submit: report
  - dispatch: export
  - dispatch: {job: export, token: once}
  - launch: report
  - wait: {allocs: {status: complete}, count: 3}
  - dispatch: {job: export, token: once}
  - launch: report
