# Ubuntu 24.04 with Docker and the runner.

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

variable "architecture" {
  type    = string
  default = "x64"

  validation {
    condition     = contains(["x64", "arm64"], var.architecture)
    error_message = "Give x64 or arm64."
  }
}

locals {
  is_arm = var.architecture == "arm64"
  stamp  = formatdate("YYYYMMDDhhmm", timestamp())
}

source "amazon-ebs" "runner" {
  region        = var.region
  subnet_id     = var.subnet_id
  instance_type = local.is_arm ? "t4g.medium" : "t3.medium"
  ssh_username  = "ubuntu"
  ami_name      = "hostler-linux-${var.architecture}-${local.stamp}"
  tags          = { "hostler:runner-version" = var.runner_version }

  ssh_clear_authorized_keys = true

  source_ami_filter {
    filters     = { name = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-${local.is_arm ? "arm64" : "amd64"}-server-*" }
    owners      = ["099720109477"] # Canonical
    most_recent = true
  }
}

build {
  sources = ["source.amazon-ebs.runner"]

  provisioner "shell" {
    script          = "${path.root}/bake.sh"
    execute_command = "sudo env {{ .Vars }} bash {{ .Path }}"
    env = {
      RUNNER_URL    = "https://github.com/actions/runner/releases/download/v${var.runner_version}/actions-runner-linux-${var.architecture}-${var.runner_version}.tar.gz"
      RUNNER_SHA256 = var.runner_sha256
    }
  }
}
