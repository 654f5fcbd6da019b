"""The platforms that an app can deploy to."""
