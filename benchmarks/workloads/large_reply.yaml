openapi: 3.1.0
info: { title: Large reply, version: "1" }
servers: [{ url: "http://127.0.0.1" }]
paths:
  /things:
    get:
      operationId: list_things
      responses: { "200": { description: About 10 MB of things. } }
