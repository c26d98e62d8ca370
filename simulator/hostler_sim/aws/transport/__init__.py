"""The two ways from boto3 to the model: in-process hooks, and HTTP."""
