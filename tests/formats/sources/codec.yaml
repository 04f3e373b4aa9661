openapi: 3.1.0
info: {title: Every kind of codec step, version: "1"}
servers: [{url: "http://127.0.0.1/v1"}]
paths:
  /notes/{id}:
    patch:
      operationId: edit_note
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - {name: since, in: query, schema: {type: [string, "null"]}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id: {type: string}
                owner: {type: [string, "null"]}
                'say "hi"': {type: string}
                quote: {enum: ['"', '\', plain]}
                marks: {type: array, items: {type: integer}, uniqueItems: true}
                created: {type: string, readOnly: true}
              additionalProperties: {type: integer}
  /containers:
    post:
      operationId: send_containers
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                labels: {type: object, additionalProperties: {type: string}}
                free: {type: object}
                anything: {}
                point: {type: array, prefixItems: [{type: string}, {type: number}], minItems: 1}
                row:
                  type: array
                  prefixItems: [{type: string}, {type: boolean}]
                  minItems: 2
                  items: {type: integer}
                open:
                  type: object
                  properties: {name: {type: string}, colour: {type: [string, "null"]}}
                  additionalProperties: {type: boolean}
  /unions:
    post:
      operationId: send_unions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                text_or_object: {oneOf: [{type: string}, {type: object}]}
                pet: {oneOf: [{$ref: "#/components/schemas/Cat"}, {$ref: "#/components/schemas/Dog"}]}
                tree: {$ref: "#/components/schemas/Tree"}
                size: {allOf: [{type: integer, minimum: 1, maximum: 50}, {maximum: 10}]}
  /rows:
    put:
      operationId: replace_rows
      requestBody:
        content:
          application/json:
            schema: {type: array, items: {type: integer}}
components:
  schemas:
    Cat:
      type: object
      required: [kind]
      properties: {kind: {const: cat}, lives: {type: integer}}
    Dog:
      type: object
      required: [kind]
      properties: {kind: {const: dog}, tricks: {type: object, additionalProperties: {type: boolean}}}
    Tree:
      type: object
      required: [name]
      properties:
        name: {type: string}
        children: {type: array, items: {$ref: "#/components/schemas/Tree"}}
