title: A node that is missed in the instant before the server reboots gets no failover TTL
cluster: {clients: 1}
jobs: {}
steps:
  - partition: client-1
  - wait: {nodes: {status: down}}
  - reboot: server-1
  - sleep: 1s
