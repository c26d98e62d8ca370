# Windows Server with the runner.

packer {
  required_plugins {
    amazon = {
      source  = "github.com/hashicorp/amazon"
      version = "~> 1.3"
    }
  }
}

variable "region" {
  type = string
}

variable "subnet_id" {
  type        = string
  default     = null
  description = "Packer must be able to reach a machine in it. Default: one of the default VPC."
}

variable "runner_version" {
  type        = string
  description = "A release of actions/runner, such as 2.336.0."

  validation {
    condition     = can(regex("^[0-9]+\\.[0-9]+\\.[0-9]+$", var.runner_version))
    error_message = "Give three numbers, such as 2.336.0."
  }
}

variable "runner_sha256" {
  type        = string
  description = "The archive's checksum, from the release's page."

  validation {
    condition     = can(regex("^[0-9a-f]{64}$", var.runner_sha256))
    error_message = "Give 64 hexadecimal digits in lower case."
  }
}

variable "server" {
  type    = string
  default = "2022"

  validation {
    condition     = contains(["2022", "2025"], var.server)
    error_message = "Give 2022 or 2025."
  }
}

locals {
  stamp = formatdate("YYYYMMDDhhmm", timestamp())
}

source "amazon-ebs" "runner" {
  region        = var.region
  subnet_id     = var.subnet_id
  instance_type = "m7i.large"
  ami_name      = "hostler-windows-${var.server}-${local.stamp}"
  tags          = { "hostler:runner-version" = var.runner_version }

  communicator   = "winrm"
  winrm_username = "Administrator"
  winrm_use_ssl  = true
  winrm_use_ntlm = true
  winrm_insecure = true # The builder signs its own certificate.
  user_data      = "<powershell>\n${file("${path.root}/winrm.ps1")}</powershell>"

  temporary_security_group_source_public_ip = true

  source_ami_filter {
    filters     = { name = "Windows_Server-${var.server}-English-Full-Base-*" }
    owners      = ["amazon"]
    most_recent = true
  }
}

build {
  sources = ["source.amazon-ebs.runner"]

  provisioner "powershell" {
    script = "${path.root}/bake.ps1"
    env = {
      RUNNER_URL    = "https://github.com/actions/runner/releases/download/v${var.runner_version}/actions-runner-win-x64-${var.runner_version}.zip"
      RUNNER_SHA256 = var.runner_sha256
    }
  }

  # Without Sysprep, a machine of this image would not run its user data. Keep this step last.
  provisioner "powershell" {
    inline = ["& \"$env:ProgramFiles/Amazon/EC2Launch/EC2Launch.exe\" sysprep --shutdown=false"]
  }
}
