openapi: 3.2.0
info: {title: "Shaping, folding, results and the source's own keywords", version: "1"}
servers: [{url: "http://127.0.0.1/v1"}]
paths:
  /orders:
    get:
      operationId: list_orders
      tags: [orders]
      parameters:
        - {name: cursor, in: query, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
      responses:
        "200":
          description: Orders
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Order"}}
    post:
      operationId: create_order
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
  /actions:
    post:
      operationId: act
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf: [{$ref: "#/components/schemas/Stop"}, {$ref: "#/components/schemas/Resize"}]
              discriminator: {propertyName: type}
  /limits:
    put:
      operationId: set_limits
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {low: {type: integer}}
              allOf: [{patternProperties: {"^x_": {type: integer}}}]
              additionalProperties: true
              propertyNames: {maxLength: 4}
              unevaluatedProperties: false
  /search:
    get:
      operationId: search
      parameters:
        - name: terms
          in: querystring
          content:
            application/x-www-form-urlencoded:
              schema: {type: object, properties: {tags: {type: array, items: {type: string}}}}
              encoding: {tags: {style: pipeDelimited}}
  /anything:
    post:
      operationId: send_anything
      requestBody: {required: true, content: {"*/*": {schema: {}}}}
components:
  schemas:
    Address:
      type: object
      properties: {city: {type: string}, street: {type: string}, country: {type: string}}
    Order:
      type: object
      required: [lines]
      properties:
        id: {type: integer, readOnly: true}
        note: {type: string}
        coupon: {type: string}
        shipping: {$ref: "#/components/schemas/Address"}
        billing: {$ref: "#/components/schemas/Address"}
        lines:
          type: array
          items:
            type: object
            required: [sku]
            properties: {sku: {type: string}, count: {type: integer}, warehouse: {type: string}}
    Stop: {type: object, required: [type], properties: {type: {type: string}}}
    Resize:
      type: object
      required: [type, size]
      properties: {type: {type: string}, size: {type: integer, maximum: 9}}
