openapi: 3.1.0
info:
  title: Helpdesk
  version: "1.0"
servers:
  - url: https://helpdesk.example.com/v1
security:
  - ApiKey: []
paths:
  /tickets:
    get:
      operationId: listTickets
      tags: [tickets]
      summary: List tickets, newest first.
      parameters:
        - name: status
          in: query
          schema: { $ref: "#/components/schemas/Status" }
        - name: per_page
          in: query
          schema: { type: integer, minimum: 1, maximum: 100, default: 20 }
        - name: page
          in: query
          schema: { type: integer, minimum: 1, default: 1 }
      responses:
        "200":
          description: One page of tickets.
          headers:
            Link:
              description: Where the next page is, if there is one.
              schema: { type: string }
          content:
            application/json:
              schema:
                type: array
                items: { $ref: "#/components/schemas/Ticket" }
    post:
      operationId: createTicket
      tags: [tickets]
      summary: Open a ticket for a customer.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Ticket" }
      responses:
        "201": { $ref: "#/components/responses/Ticket" }
  /tickets/{ticketId}:
    parameters:
      - $ref: "#/components/parameters/TicketId"
    get:
      operationId: getTicket
      tags: [tickets]
      summary: Read one ticket.
      responses:
        "200": { $ref: "#/components/responses/Ticket" }
        "404": { description: There is no such ticket. }
    patch:
      operationId: updateTicket
      tags: [tickets]
      summary: Change a ticket. Fields that are left out keep their value.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                status: { $ref: "#/components/schemas/Status" }
                assignee:
                  type: [string, "null"]
                  description: The login of the agent who works on it.
                labels: { $ref: "#/components/schemas/Labels" }
      responses:
        "200": { $ref: "#/components/responses/Ticket" }
  /tickets/{ticketId}/attachments:
    parameters:
      - $ref: "#/components/parameters/TicketId"
    post:
      operationId: attachFile
      tags: [attachments]
      summary: Attach a file to a ticket.
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: { type: string, contentMediaType: application/octet-stream }
      responses:
        "204": { description: The file is attached. }
components:
  securitySchemes:
    ApiKey: { type: apiKey, in: header, name: X-Api-Key }
  parameters:
    TicketId:
      name: ticketId
      in: path
      required: true
      schema: { type: integer }
  responses:
    Ticket:
      description: The ticket.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Ticket" }
          example:
            id: 7
            subject: Charged twice for order A-1042
            status: open
            assignee: billing-desk
            labels: { order: A-1042 }
            reply_to: { channel: email, address: customer@example.com }
  schemas:
    Status:
      type: string
      enum: [open, waiting, solved]
    Labels:
      type: object
      description: Labels by name, such as `order`.
      additionalProperties: { type: string }
    Ticket:
      type: object
      required: [id, subject, status, reply_to]
      properties:
        id: { type: integer, readOnly: true }
        subject: { type: string, maxLength: 120 }
        status: { $ref: "#/components/schemas/Status", readOnly: true }
        assignee: { type: [string, "null"], readOnly: true }
        labels: { $ref: "#/components/schemas/Labels" }
        reply_to:
          description: How to reach the customer.
          oneOf:
            - $ref: "#/components/schemas/Email"
            - $ref: "#/components/schemas/Phone"
          discriminator:
            propertyName: channel
            mapping:
              email: "#/components/schemas/Email"
              phone: "#/components/schemas/Phone"
    Email:
      type: object
      required: [channel, address]
      properties:
        channel: { const: email }
        address: { type: string, format: email }
    Phone:
      type: object
      required: [channel, number]
      properties:
        channel: { const: phone }
        number: { type: string, pattern: "^\\+[0-9]{7,15}$" }
        may_text: { type: boolean, default: false }
