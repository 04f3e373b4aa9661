openapi: 3.1.0
info: {title: "Reply shapes and headers, named numbers and deprecation", version: "1"}
servers: [{url: "http://127.0.0.1/v1"}]
paths:
  /jobs:
    get:
      operationId: list_jobs
      deprecated: true
      responses:
        "200":
          description: Jobs
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Job"}}
    post:
      operationId: start_job
      description: Start a job. It runs in the background.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                priority: {type: integer, enum: [1, 2], x-enumNames: [Low, High]}
              additionalProperties: {type: string, description: A setting of the job.}
      responses:
        "200":
          description: The job
          headers: {ETag: {schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
components:
  schemas:
    Job:
      type: object
      required: [id]
      properties:
        id: {type: integer}
        state: {type: string, enum: [running, done]}
        priority: {type: integer, enum: [1, 2], x-enumNames: [Low, High]}
        owner: {type: object, properties: {login: {type: string}}}
