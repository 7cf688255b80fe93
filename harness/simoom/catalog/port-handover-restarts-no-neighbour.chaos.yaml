title: Scaling up restarts nothing while another job's static port passes to its new alloc
cluster: {clients: {client-1: {}, client-2: {}}}
jobs:
  proxy:
    task: {stops_after: 4s}
    spec: |
      job "proxy" {
        group "app" {
          update { max_parallel = 0 }
          network {
            port "http" { static = 8080 }
          }
          task "server" { driver = "raw_exec" }
        }
      }
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: proxy
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - submit: {job: proxy, env: {RELEASE: "2"}, wait: false}
  - wait: {allocs: {job: proxy, desired: stop, status: running}}
  - uncordon: client-2
  - submit: {job: web, count: 2, wait: false}
  - expect: {runs: {alloc: original, alive: true}, within: 0s, for: 6s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-needless-stop}
