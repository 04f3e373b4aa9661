openapi: 3.2.0
info: {title: "Every wire style, body encoding and security scheme", version: "1"}
servers:
  - url: "http://127.0.0.1/{region}/{version}"
    variables: {region: {default: eu}, version: {default: v1}}
security: []
paths:
  /path/{simple}/{exploded}/{label}/{matrix}/{rest}:
    get:
      operationId: path_styles
      parameters:
        - {name: simple, in: path, required: true, schema: &list {type: array, items: {type: string}}}
        - name: exploded
          in: path
          required: true
          explode: true
          schema: &pair {type: object, properties: {x: {type: integer}, y: {type: integer}}}
        - {name: label, in: path, required: true, style: label, explode: true, schema: *list}
        - {name: matrix, in: path, required: true, style: matrix, schema: *list}
        - {name: rest, in: path, required: true, x-multi-segment: true, schema: {type: string}}
      responses:
        "200": {description: Found., content: {application/vnd.thing+json: {}}}
  /query?fixed=1:
    get:
      operationId: query_styles
      parameters:
        - {name: form, in: query, schema: *list}
        - {name: joined, in: query, explode: false, schema: *list}
        - {name: spaces, in: query, style: spaceDelimited, explode: false, schema: *list}
        - {name: pipes, in: query, style: pipeDelimited, explode: false, schema: *list}
        - {name: deep, in: query, style: deepObject, explode: true, schema: *pair}
        - {name: reserved, in: query, allowReserved: true, schema: {type: string}}
        - {name: filter, in: query, content: {application/json: {schema: *pair}}}
        - {name: flag, in: query, schema: {type: boolean}}
        - {name: text, in: query, schema: {type: string}}
  /querystring:
    get:
      operationId: whole_query
      parameters:
        - name: terms
          in: querystring
          content: {application/x-www-form-urlencoded: {schema: *pair}}
  /headers:
    get:
      operationId: header_styles
      parameters:
        - {name: X-List, in: header, schema: *list}
        - {name: X-Pair, in: header, explode: true, schema: *pair}
        - {name: theme, in: cookie, schema: {type: string}}
        - {name: place, in: cookie, style: cookie, schema: *pair}
  /json:
    patch:
      operationId: json_body
      requestBody: {content: {application/merge-patch+json: {schema: *pair}}}
  /lines:
    post:
      operationId: lines_body
      requestBody: {required: true, content: {application/x-ndjson: {itemSchema: *pair}}}
  /form:
    post:
      operationId: form_body
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              properties: {name: {type: string}, tags: *list, deep: *pair, nested: *pair}
            encoding: {deep: {style: deepObject, explode: true}}
  /multipart:
    post:
      operationId: multipart_body
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              properties:
                title: {type: string}
                place: *pair
                picture: {type: string, format: binary}
                extras: {type: array, items: {type: string, format: binary}}
            encoding: {picture: {contentType: image/png}}
  /text:
    post:
      operationId: text_body
      requestBody: {required: true, content: {text/plain: {schema: {type: string}}}}
  /file:
    put:
      operationId: file_body
      requestBody:
        required: true
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
  /keys:
    get: {operationId: with_keys, security: [{HeaderKey: [], QueryKey: [], CookieKey: []}]}
  /basic:
    get: {operationId: with_basic, security: [{Basic: []}]}
  /bearer:
    get: {operationId: with_alternatives, security: [{NotGiven: []}, {Bearer: []}]}
  /oauth:
    get: {operationId: with_oauth, security: [{OAuth: [read]}]}
  /openid:
    get: {operationId: with_openid, security: [{OpenId: []}]}
components:
  securitySchemes:
    HeaderKey: {type: apiKey, in: header, name: X-Key}
    QueryKey: {type: apiKey, in: query, name: key}
    CookieKey: {type: apiKey, in: cookie, name: session}
    NotGiven: {type: apiKey, in: header, name: X-Other-Key}
    Basic: {type: http, scheme: basic}
    Bearer: {type: http, scheme: bearer}
    OAuth:
      type: oauth2
      flows: {clientCredentials: {tokenUrl: "http://127.0.0.1/token", scopes: {read: Read.}}}
    OpenId: {type: openIdConnect, openIdConnectUrl: "http://127.0.0.1/openid"}
