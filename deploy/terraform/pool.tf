# For whatever runs the pool service: the host below, or a role of your own.

locals {
  public_parameters = "arn:${local.place.partition}:ssm:${local.place.region}::parameter/aws/service/*"

  security_group_arns = [
    for id in concat([aws_security_group.runner.id], var.extra_security_group_ids) :
    "arn:${local.place.partition}:ec2:${local.place.region}:*:security-group/${id}"
  ]
}

resource "aws_iam_policy" "pool" {
  name        = "${local.prefix}-pool"
  description = "Launch, reset and remove the machines of the Hostler deployment ${var.name}"

  policy = templatefile("${path.module}/policies/pool.json.tftpl", merge(local.place, {
    runner_role      = aws_iam_role.runner.arn
    security_groups  = jsonencode(local.security_group_arns)
    image_parameters = jsonencode(concat([local.public_parameters], var.image_parameter_arns))
  }))
}
