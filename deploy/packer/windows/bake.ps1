# Installs the runner where the agent looks for it. The agent makes the runner's account.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

$archive = Join-Path ([IO.Path]::GetTempPath()) 'runner.zip'
Invoke-WebRequest -UseBasicParsing -Uri $env:RUNNER_URL -OutFile $archive
if ((Get-FileHash $archive).Hash -ne $env:RUNNER_SHA256) { throw 'the runner has another checksum' }
Add-Type -AssemblyName System.IO.Compression.FileSystem
[IO.Compression.ZipFile]::ExtractToDirectory($archive, (Join-Path $env:SystemDrive 'actions-runner'))
Remove-Item $archive
