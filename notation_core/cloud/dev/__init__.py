"""Runs an app on this machine: moto stands in for AWS, and Node for Lambda."""
