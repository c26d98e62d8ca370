# Further roles, for pools whose jobs may do more. Each also has all that the runners' role has.

locals {
  further_inline_policies = {
    for pair in setproduct(keys(var.runner_roles), keys(local.runner_policies)) :
    "${pair[0]}/${pair[1]}" => { role = pair[0], policy = pair[1] }
  }

  # The keys are positions, since a policy's ARN may be unknown until it has been created.
  further_attachments = merge([
    for role, settings in var.runner_roles : {
      for position, arn in settings.policy_arns : "${role}/${position}" => { role = role, arn = arn }
    }
  ]...)
}

resource "aws_iam_role" "further" {
  for_each             = var.runner_roles
  name                 = "${local.prefix}-runner-${each.key}"
  assume_role_policy   = local.assumed_by_ec2
  permissions_boundary = var.permissions_boundary_arn
  tags                 = var.tags
}

resource "aws_iam_instance_profile" "further" {
  for_each = aws_iam_role.further
  name     = each.value.name
  role     = each.value.name
  tags     = var.tags
}

resource "aws_iam_role_policy" "further" {
  for_each = local.further_inline_policies
  name     = each.value.policy
  role     = aws_iam_role.further[each.value.role].name
  policy   = local.runner_policies[each.value.policy]
}

resource "aws_iam_role_policy_attachment" "further" {
  for_each   = local.further_attachments
  role       = aws_iam_role.further[each.value.role].name
  policy_arn = each.value.arn
}
