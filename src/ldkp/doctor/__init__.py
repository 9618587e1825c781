"""Whether this machine can do the work, and how fast.

The checks of the device need only torch, transformers and pydantic.
"""
