# A document with many kinds of schema and parameter, which test_mutations.py damages at random.
openapi: 3.1.0
info: {title: Varied, version: "1"}
servers: [{url: "http://127.0.0.1/{base}", variables: {base: {default: v1}}}]
security: [{Key: []}]
paths:
  /pets/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    put:
      operationId: put_pet
      summary: Replace a pet.
      tags: [pets]
      parameters:
        - {name: tags, in: query, explode: false, schema: {type: array, items: {enum: [a, b]}}}
        - {name: X-Week, in: header, example: 2024-W05, schema: {type: string, pattern: "^2.*$"}}
        - name: filter
          in: query
          content: {application/json: {schema: {additionalProperties: {type: integer}}}}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}
      responses:
        "200":
          description: The pet.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cat"}}}
  /forms:
    post:
      requestBody:
        required: true
        content:
          multipart/form-data:
            encoding: {note: {contentType: text/plain}}
            schema:
              required: [file]
              properties:
                file: {type: string, format: binary}
                note: {type: string, format: uuid, maxLength: 40, default: none}
  /shapes: {$ref: "#/components/pathItems/Shapes"}
components:
  securitySchemes: {Key: {type: apiKey, in: header, name: X-Key}}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
  pathItems:
    Shapes:
      patch:
        requestBody:
          content:
            application/json:
              schema:
                type: object
                unevaluatedProperties: false
                dependentRequired: {pair: [tree]}
                if: {required: [pair]}
                then: {properties: {size: {type: number, multipleOf: 0.5}}}
                properties:
                  pair: {prefixItems: [{type: string}, {type: integer}], items: false}
                  tree: {$ref: "#/components/schemas/Tree"}
                  labels: {patternProperties: {"^x-": {type: string}}, propertyNames: {maxLength: 9}}
                  either: {anyOf: [{const: 1}, {type: "null"}, {type: array, contains: {const: a}}]}
  schemas:
    Pet:
      type: object
      required: [kind]
      properties: {id: {type: integer, readOnly: true}, kind: {type: string}}
      discriminator: {propertyName: kind, mapping: {cat: Cat}}
    Cat:
      allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {lives: {type: [integer, "null"]}}}]
    Tree:
      $id: tree
      $dynamicAnchor: node
      properties: {children: {type: array, uniqueItems: true, items: {$dynamicRef: "#node"}}}
