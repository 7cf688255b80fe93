title: Unknown batch work is owed a replacement too
x-rows: [unknown, disconnected]
jobs:
  report:
    task: {runs_for: forever}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          disconnect { lost_after = "10m" }
          reschedule { attempts = 3 }
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  - remove_client: original.node
  - wait: {allocs: {alloc: original, status: unknown}}
  # Past the reschedule delay.
  - sleep: 7s
  - evaluate: report
known:
  - {targets: ["nomad:1.11.3"], violates: converges}
x-deliberate:
  why: Nomad schedules the replacement and then does not place it, although the job asks for one.
  names:
    report.work[0]:
      reference: v0 run/unknown runs=1 -> v0 run/running runs=1
      nomad: v0 run/unknown runs=1
