"""Counts strict tools and lossless calls for a folder of OpenAPI documents.

Nothing here imports toolcast. It runs the command and uses the generated package, as a user does,
so that a fault in the product's reading of a document cannot hide by being in the checker too.
"""
