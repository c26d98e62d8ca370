variable "name" {
  description = "The `name` in hostler.yaml. The policies allow only what carries it."
  type        = string
  default     = "ci"

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9-]{0,31}$", var.name))
    error_message = "Expected up to 32 lower-case letters, digits and hyphens."
  }
}

variable "subnet_ids" {
  description = "Where runners start: subnets of one VPC, in several zones, with a route out."
  type        = list(string)

  validation {
    condition     = length(var.subnet_ids) >= 1 && length(var.subnet_ids) <= 12
    error_message = "Expected 1 to 12 subnets."
  }
}

variable "extra_security_group_ids" {
  description = "Further security groups that pools may name."
  type        = list(string)
  default     = []
}

variable "image_parameter_arns" {
  description = "Your own SSM parameters that pools name as `image`. AWS's public ones need no entry."
  type        = list(string)
  default     = []
}

variable "ecr_repository_arns" {
  description = "What runners may pull. Default: every repository of this account and region."
  type        = list(string)
  default     = null
}

variable "registry_secret_arns" {
  description = "The secrets that pools name in `registry_secrets`. Every job can read them."
  type        = list(string)
  default     = []
}

variable "host" {
  description = "The machine that runs Hostler behind TLS. Leave it out to run Hostler elsewhere."
  type = object({
    subnet_id     = string                     # a public one
    domain        = string                     # gets a certificate from Let's Encrypt
    package       = string                     # for pip: a git URL with a tag, or a wheel's URL
    zone_id       = optional(string)           # a Route 53 zone, to make the domain's record in
    admin_cidrs   = optional(list(string), []) # may reach the status page, the API and metrics
    instance_type = optional(string, "t3.small")
    image_id      = optional(string) # default: the latest Ubuntu 24.04 for x64
  })
  default = null

  # These three are written into the host's boot script.
  validation {
    condition     = var.host == null || can(regex("^[a-zA-Z0-9-]+(\\.[a-zA-Z0-9-]+)+$", var.host.domain))
    error_message = "host.domain: expected a name such as ci.example.com."
  }
  validation {
    condition     = var.host == null || can(regex("^[^'\\n]+$", var.host.package))
    error_message = "host.package: expected one line, without single quotes."
  }
  validation {
    condition     = var.host == null || can([for cidr in var.host.admin_cidrs : cidrhost(cidr, 0)])
    error_message = "host.admin_cidrs: expected blocks such as 203.0.113.0/24."
  }
}
