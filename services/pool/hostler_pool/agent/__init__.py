"""The script that runs on each machine, and what the pool and it agree on."""
