"""The compiler, the SDK and the deployment engine. Nothing in this package imports Pants."""
