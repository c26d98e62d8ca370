# Lets Packer reach the builder over TLS.
$certificate = New-SelfSignedCertificate -DnsName packer -CertStoreLocation Cert:\LocalMachine\My
New-Item WSMan:\localhost\Listener -Transport HTTPS -Address * -CertificateThumbPrint $certificate.Thumbprint -Force
New-NetFirewallRule -DisplayName 'WinRM for Packer' -Protocol TCP -LocalPort 5986
