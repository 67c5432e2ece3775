"""The SDK's tests: `python -B -m unittest`, in plugins/sdk-python."""
