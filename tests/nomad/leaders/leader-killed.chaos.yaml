title: A job is updated while the leader is killed
cluster: {servers: 3, clients: 1}
jobs:
  web: {file: web.nomad.hcl}
steps:
  - submit: web
  - wait: {nodes: {leader: true}, as: old}
  - kill_agent: old.node
  - wait: {nodes: {node: old.node, leader: false}}
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - start_agent: old.node
  - expect: {deployments: {job: web, status: successful}, count: 2, within: 90s}
