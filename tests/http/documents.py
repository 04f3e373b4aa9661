"""Short ways to write the parts of a document."""

from tests.support import document

STRING = {"type": "string"}
INTEGER = {"type": "integer"}
BINARY = {"type": "string", "format": "binary"}


def array(items=STRING):
    return {"type": "array", "items": items}


def mapping(values=STRING):
    return {"type": "object", "additionalProperties": values}


def record(**properties):
    return {"type": "object", "properties": properties}


def parameter(name, location, schema=STRING, **rest):
    typed = {} if "content" in rest else {"schema": schema}
    return {"name": name, "in": location, **typed, **rest}


def get(name, *parameters, **rest):
    return {"get": {"operationId": name, "parameters": list(parameters), **rest}}


def post(name, media_type, schema=None, *, required=True, **rest):
    media = rest if schema is None else {"schema": schema, **rest}
    body = {"required": required, "content": {media_type: media}}
    return {"post": {"operationId": name, "requestBody": body}}


def every_method():
    """A document with a tool named after each method of `/things`, behind a bearer token."""
    write = post("", "application/json", record(name=STRING))["post"]
    item = {
        method: write | {"operationId": method} for method in ("put", "delete", "post", "patch")
    }
    schemes = {"Token": {"type": "http", "scheme": "bearer"}}
    return document({"/things": get("get") | item}, components={"securitySchemes": schemes})


def swagger(paths, **rest):
    head = {"swagger": "2.0", "info": {"title": "Test", "version": "1"}}
    return {**head, "host": "127.0.0.1", "schemes": ["http"], "paths": paths, **rest}
