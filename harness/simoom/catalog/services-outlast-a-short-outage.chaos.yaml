title: An alloc that runs on through an outage still has its services afterwards
source: https://github.com/hashicorp/nomad/issues/16983
cluster: {clients: 1}
jobs:
  web:
    keep: [service]
    spec: |
      job "web" {
        datacenters = ["dc1"]
        group "app" {
          service {
            name     = "web"
            provider = "nomad"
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
  - wait: {runs: {job: web, alive: true}, as: original}
  - wait: {services: {alloc: original}}
  # With no evaluations, the node is back before its alloc can be marked lost.
  - api: {method: PUT, path: /v1/operator/scheduler/configuration, body: {PauseEvalBroker: true}}
  - partition: client-1
  - wait: {nodes: {status: down}}
  - heal
  - wait: {nodes: {status: ready}}
  - api: {method: PUT, path: /v1/operator/scheduler/configuration, body: {PauseEvalBroker: false}}
  - wait: {allocs: {alloc: original, status: running}, for: 3s}
  - expect: {services: {alloc: original}, within: 20s, for: 5s}
known:
  - {targets: ["nomad:1.9.7"], violates: true-status}
