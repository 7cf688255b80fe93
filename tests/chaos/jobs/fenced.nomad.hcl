# A service that must never run twice: a cut-off agent stops it before it is replaced.

job "fenced" {
  group "app" {
    disconnect {
      stop_on_client_after = "6s"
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
