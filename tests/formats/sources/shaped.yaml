swagger: "2.0"
info: {title: "Hidden and dropped arguments, and Swagger's own styles", version: "1"}
host: 127.0.0.1
basePath: /v1
schemes: [http]
paths:
  /tenants/{tenant}/orders:
    post:
      operationId: create_order
      parameters:
        - {name: tenant, in: path, required: true, type: string}
        - {name: region, in: query, type: string}
        - {name: debug, in: query, type: boolean}
        - {name: X-User, in: header, type: integer}
        - name: order
          in: body
          required: true
          schema:
            type: object
            required: [item, buyer]
            properties:
              item: {type: string}
              count: {type: integer, minimum: 1}
              buyer: {type: string}
              discount: {type: integer}
            additionalProperties: {type: integer}
  /reports/{name}:
    post:
      operationId: make_report
      consumes: [application/x-www-form-urlencoded]
      parameters:
        - {name: name, in: path, required: true, type: string}
        - {name: columns, in: query, type: array, items: {type: string}, collectionFormat: tsv}
        - {name: groups, in: formData, type: array, items: {type: string}}
