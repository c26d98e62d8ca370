"""The agent for Windows Server, in Windows PowerShell 5.1."""
