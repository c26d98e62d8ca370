output "instance_id" {
  value = aws_instance.host.id
}

output "address" {
  value = one(aws_eip.host[*].public_ip)
}

output "webhook_url" {
  value = local.is_public ? "https://${var.settings.domain}/webhook" : null
}
