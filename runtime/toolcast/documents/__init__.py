"""Reads OpenAPI files and follows their references, for the generator and for the mock API."""
