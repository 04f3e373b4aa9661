openapi: 3.1.0
info: { title: Things, version: "1" }
servers: [{ url: "http://127.0.0.1" }]
paths:
  /things:
    get:
      operationId: list_things
      parameters: [{ name: page, in: query, schema: { type: integer } }]
      responses: { "200": { description: A page of things. } }
  /things/{id}:
    get:
      operationId: get_thing
      parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
      responses: { "200": { description: The thing. } }
