"""IAM: the policies that the Terraform module ships, applied to the simulator's calls."""
