python_sources(name="sources")

# Pants 2.17 has the target under its older name.
function = python_awslambda if PANTS_VERSION < "2.18" else python_aws_lambda_function
function(name="reward", handler="reward.py:handle", runtime="python3.13")
