# EC2 launches a spot instance as a role of its own, which the pool's policy does not reach.

data "aws_iam_roles" "spot" {
  count       = length(var.kms_key_arns) > 0 ? 1 : 0
  path_prefix = "/aws-service-role/spot.amazonaws.com/"
}

locals {
  # An account has that role only after its first spot launch.
  spot_role_arn = one(flatten([for found in data.aws_iam_roles.spot : tolist(found.arns)]))
}

resource "aws_kms_grant" "spot" {
  count             = local.spot_role_arn == null ? 0 : length(var.kms_key_arns)
  name              = "${local.prefix}-spot"
  key_id            = var.kms_key_arns[count.index]
  grantee_principal = local.spot_role_arn
  operations = [
    "CreateGrant", "Decrypt", "DescribeKey", "Encrypt", "GenerateDataKey",
    "GenerateDataKeyWithoutPlaintext", "ReEncryptFrom", "ReEncryptTo",
  ]
}
