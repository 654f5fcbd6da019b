"""What the builder and the cloud side both use. It runs wherever they do."""
