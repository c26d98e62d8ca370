"""What runs inside an instance: the SSM agent, Hostler's agent and the runner."""
