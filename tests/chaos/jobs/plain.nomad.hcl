# A service with no disconnect policy: its allocs are lost as soon as their node is missed.

job "plain" {
  group "app" {
    restart {
      delay = "1s"
    }
    update {
      min_healthy_time = "1s"
    }
    task "server" {
      driver = "raw_exec"
      resources { memory = 32 }
    }
  }
}
