"""Readers that turn an OpenAPI document or Python functions into the neutral model."""
