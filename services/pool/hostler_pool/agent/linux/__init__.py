"""The agent for Linux: a bash program that cloud-init installs."""
