output "instance_id" {
  value = aws_instance.host.id
}

output "address" {
  value = aws_eip.host.public_ip
}

output "webhook_url" {
  value = "https://${var.settings.domain}/webhook"
}
