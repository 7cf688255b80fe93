title: An update that comes while the only node is away replaces the process once it is back
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "10m" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
            unlimited      = true
          }
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - partition: client-1
  - wait: {allocs: {job: web, status: unknown}}
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  # Past the reschedule delay, with no room for a replacement.
  - sleep: 8s
  - heal
known:
  - targets: ["nomad:1.11.2", "nomad:1.11.3"]
    violates: converges
