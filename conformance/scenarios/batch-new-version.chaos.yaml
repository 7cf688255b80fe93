title: A new version of a finished batch job runs afresh
x-rows: [batch-outdated]
cluster: {clients: 1}
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          count = 2
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {status: complete}, count: 2}
  - submit: {job: report, env: {RELEASE: "2"}}
  - wait: {allocs: {status: complete}, count: 4}
