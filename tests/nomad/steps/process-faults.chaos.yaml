title: Each fault of a process or of the power takes effect, on a client and on the server
cluster: {clients: 1, heartbeat_grace: 60s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          restart {
            attempts = 5
            delay    = "1s"
          }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: only}
  - kill_task: only
  - expect: {runs: {alloc: only}, count: 2}
  - pause: client-1
  - pause: server-1
  - sleep: 2s
  - resume: server-1
  - resume: client-1
  - kill_agent: client-1
  - start_agent: client-1
  - settle
  - expect: {runs: {alloc: only}, count: 2, within: 0s}
  - reboot: {node: client-1, down_for: 1s}
  - expect: {runs: {alloc: only}, count: 3}
  - kill_agent: server-1
  - start_agent: server-1
  - settle
  - restart_agent: server-1
  - settle
  - power_off: server-1
  - power_on: server-1
  - submit: {job: web, count: 2}
  - expect: {runs: {job: web, alive: true}, count: 2}
  - expect: {runs: {alloc: only, alive: true}, count: 1, within: 0s}
