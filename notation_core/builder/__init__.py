"""Runs in the Pants daemon, so on Python 3.9 or later, with no pydantic and no boto3."""
