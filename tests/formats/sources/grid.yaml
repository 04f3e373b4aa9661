swagger: "2.0"
info: {title: A list of lists in a query, version: "1"}
host: 127.0.0.1
schemes: [http]
paths:
  /grid:
    get:
      operationId: get_grid
      parameters:
        - name: rows
          in: query
          type: array
          collectionFormat: pipes
          items: {type: array, collectionFormat: csv, items: {type: integer}}
