job "web" {
  group "app" {
    update { min_healthy_time = "1s" }
    task "server" {
      driver = "raw_exec"
      resources { memory = 32 }
    }
  }
}
