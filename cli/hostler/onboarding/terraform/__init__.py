"""Converting the settings of terraform-aws-github-runner into pools."""
