title: A restored deployment may have its whole progress deadline again
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update {
            healthy_deadline  = "20s"
            progress_deadline = "1m"
          }
          task "main" { driver = "raw_exec" }
        }
      }
    task: {runs_for: 2s, exit_code: 1}
steps:
  - submit: {job: web, wait: false}
  - sleep: 40s
  - save_snapshot
  - restore_snapshot
  - sleep: 2m
