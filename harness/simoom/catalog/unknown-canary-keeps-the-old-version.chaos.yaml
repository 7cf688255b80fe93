title: A canary whose node disconnects costs the old version no alloc before the promotion
cluster: {clients: 3}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 2
          disconnect { lost_after = "10m" }
          update {
            canary           = 2
            min_healthy_time = "1s"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - together: [cordon: client-2, cordon: client-3]
  - submit: web
  - together: [cordon: client-1, uncordon: client-2, uncordon: client-3]
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - wait: {allocs: {canary: true, healthy: true}, count: 2}
  - wait: {allocs: {canary: true, name: "web.app[0]"}, as: first}
  - remove_client: first.node
  - wait: {allocs: {alloc: first, status: unknown}}
  - expect: {runs: {node: client-1, alive: true}, count: 2, within: 0s, for: 4s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: rollout-policy}
