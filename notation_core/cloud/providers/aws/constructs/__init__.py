"""The constructs that the SDK records: their settings, and the resources that they become."""
