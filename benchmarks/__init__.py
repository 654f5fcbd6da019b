"""Measures `pants package` against aws-cdk-lib and esbuild. Run `python -m benchmarks --help`."""
