title: A rebooted agent does not start an alloc that the server has lost and collected
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          shutdown_delay = "3s"
          update { max_parallel = 0 }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, for: 2s}
  - power_off: client-1
  - wait: {allocs: {job: web, status: lost}}
  - stop_job: web
  - wait: {jobs: {job: web, status: dead}}
  - gc: server-1
  - wait: {allocs: {job: web}, count: 0}
  - never: {runs: {job: web, alive: true}}
  - power_on: client-1
  - wait: {nodes: {status: ready}, for: 3s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-reruns}
