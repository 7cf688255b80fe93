title: Each kind of damage lands on a client's real disk
cluster: {clients: 8, heartbeat_grace: 30s}
jobs:
  logs:
    spec: |
      job "logs" {
        type = "system"
        group "ship" {
          task "agent" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - save_state: client-6
  - submit: logs
  - wait: {allocs: {job: logs, status: running}, count: 8}
  - together:
      - [stop_agent: client-1, corrupt_state: {node: client-1, how: truncate}, start_agent: client-1]
      - [stop_agent: client-2, corrupt_state: {node: client-2, how: zero-page}, start_agent: client-2]
      - [stop_agent: client-3, corrupt_state: {node: client-3, how: flip-bit}, start_agent: client-3]
      - [stop_agent: client-4, corrupt_state: {node: client-4, how: garbage}, start_agent: client-4]
      - [stop_agent: client-5, corrupt_state: {node: client-5, how: delete}, start_agent: client-5]
      - [stop_agent: client-6, corrupt_state: {node: client-6, how: rollback}, start_agent: client-6]
      - [power_off: client-7, wipe: {node: client-7, what: alloc-dirs}, power_on: client-7]
      - [power_off: client-8, wipe: {node: client-8, what: data-dir}, power_on: client-8]
  - expect: {runs: {node: [client-7, client-8], alive: true}, count: 2, within: 90s}
  - stop_job: logs
known:
  - targets: ["nomad:*"]
    violates: no-crashes
