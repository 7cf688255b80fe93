# A service that may be away for ten minutes, and is replaced meanwhile.

variable "reconcile" {
  type    = string
  default = "best_score"
}

job "web" {
  group "app" {
    disconnect {
      lost_after = "10m"
      reconcile  = var.reconcile
    }
    restart {
      delay = "1s"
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
