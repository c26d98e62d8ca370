"""What the replicas share through the database."""
