title: A server that was down over a launch time starts no second child under prohibit_overlap
source: https://github.com/hashicorp/nomad/issues/11052
cluster: {clients: 1}
jobs:
  report:
    keep: [periodic]
    task: {runs_for: forever}
    spec: |
      job "report" {
        datacenters = ["dc1"]
        type        = "batch"
        periodic {
          cron             = "*/5 * * * * * *"
          prohibit_overlap = true
        }
        group "app" {
          task "work" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, for: 2s}
  - stop_agent: server-1
  - sleep: 6s
  - start_agent: server-1
  - expect: {jobs: {job: report, child: true}, count: 1, for: 15s}
  - stop_job: report
known:
  - {targets: ["nomad:1.5.0"], violates: launch-policy}
