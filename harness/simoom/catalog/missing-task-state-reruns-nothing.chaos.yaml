title: An alloc stored without its tasks' state is not started as if it were new
source: https://github.com/hashicorp/nomad/pull/6216
cluster: {clients: 1}
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "build" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: complete}}
  - stop_agent: client-1
  - corrupt_state: {node: client-1, how: drop-task-state}
  - start_agent: client-1
  - expect: {runs: {job: report}, count: 1, within: 0s, for: 5s}
known:
  - defects: [restore-without-local-state]
    violates: no-reruns
