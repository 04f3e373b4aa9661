"""Short ways to write the parts of a document."""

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


def swagger(paths, **rest):
    head = {"swagger": "2.0", "info": {"title": "Test", "version": "1"}}
    return {**head, "host": "127.0.0.1", "schemes": ["http"], "paths": paths, **rest}
