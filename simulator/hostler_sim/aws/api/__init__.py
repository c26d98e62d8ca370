"""The operations: each takes and returns the dictionaries that boto3 does."""
