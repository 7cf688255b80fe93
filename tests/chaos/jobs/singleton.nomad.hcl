# A service that is better down than doubled: nothing replaces it while its node is away.

job "singleton" {
  group "app" {
    disconnect {
      lost_after = "10m"
      replace    = false
    }
    reschedule {
      delay          = "5s"
      delay_function = "constant"
      unlimited      = true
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
