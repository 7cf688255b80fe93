title: An upgraded agent discards the old one's bad record even with no server to ask
source: https://github.com/hashicorp/nomad/issues/5984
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
  - stop_agent: client-1
  - start_agent: {node: client-1, defects: [persist-destroyed-alloc]}
  - submit: report
  - wait: {allocs: {job: report, status: complete}}
  - gc: client-1
  # The old agent's periodic save now writes the alloc back, without its tasks.
  - sleep: 62s
  - stop_agent: client-1
  - partition: client-1
  # Name restore-without-local-state here, and the finished work runs again.
  - start_agent: {node: client-1, defects: []}
  - expect: {runs: {job: report}, count: 1, within: 0s, for: 10s}
