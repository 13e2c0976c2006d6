openapi: 3.0.3
info:
  title: Ottla's test controls
  version: "1"
  description: |
    Faults on demand, for the brokers of one `ottla serve --test-controls`.
    A call returns once it has taken effect. Send bodies as `application/json`; an unknown field is an error.
    Where the broker demands a login, so do these calls, by HTTP basic authentication.
servers:
  - url: http://localhost:9680
paths:
  /api/openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: This file
      responses:
        "200":
          description: This file.
          content: {application/yaml: {schema: {type: string}}}
  /api/state:
    get:
      operationId: getState
      summary: The brokers, and the faults in force
      responses:
        "200": {$ref: "#/components/responses/State"}
  /api/reset:
    post:
      operationId: reset
      summary: Make the cluster as it was at its first start
      description: |
        Topics, groups, offsets, transactions, configs, ACLs and faults go. Stopped brokers come back, and the topics
        and users of the command line are made again. The addresses and the cluster id stay. Connections are closed.
        A node of a cluster of separate processes refuses with 409.
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/brokers/{broker}/stop:
    post:
      operationId: stopBroker
      summary: Stop a broker cleanly, after it has handed over its partitions
      parameters: [{$ref: "#/components/parameters/Broker"}]
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/brokers/{broker}/crash:
    post:
      operationId: crashBroker
      summary: End a broker as kill -9 would
      description: It hands nothing over, and writes and answers nothing more. All that it had written is kept.
      parameters: [{$ref: "#/components/parameters/Broker"}]
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/brokers/{broker}/cut-power:
    post:
      operationId: cutPower
      summary: Crash a broker, and take back the records that it had not synced
      parameters: [{$ref: "#/components/parameters/Broker"}]
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/brokers/{broker}/start:
    post:
      operationId: startBroker
      summary: Start a broker that is down, with the same addresses and data
      description: |
        It returns once the broker serves clients. While too few others run to form a quorum, it returns at once,
        and the broker is `starting` until they do. A running broker is left alone.
      parameters: [{$ref: "#/components/parameters/Broker"}]
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/brokers/{broker}/restart:
    post:
      operationId: restartBroker
      summary: Stop a broker cleanly if it runs, and start it
      parameters: [{$ref: "#/components/parameters/Broker"}]
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/links/cut:
    post:
      operationId: cutLink
      summary: Let nothing pass a link, in either direction
      description: Nobody gets an error, and connections still open and close. What was sent arrives if the link is mended in time.
      requestBody: {$ref: "#/components/requestBodies/Link"}
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/links/delay:
    post:
      operationId: delayLink
      summary: Add delayMs to each round trip over a link
      requestBody: {$ref: "#/components/requestBodies/Link"}
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/links/mend:
    post:
      operationId: mendLink
      summary: End a link's cut or delay
      requestBody: {$ref: "#/components/requestBodies/Link"}
      responses:
        "200": {$ref: "#/components/responses/State"}
        default: {$ref: "#/components/responses/Error"}
  /api/links:
    delete:
      operationId: mendLinks
      summary: Mend every link
      responses:
        "200": {$ref: "#/components/responses/State"}
  /api/leader:
    post:
      operationId: moveLeader
      summary: Move a partition's leader to another in-sync replica
      description: The new leader becomes the first replica, so that it stays the leader.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Move"}}}
      responses:
        "200":
          description: The move, with the new leader in `to`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Move"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/rules:
    get:
      operationId: listRules
      summary: The rules, oldest first, with those that are used up
      responses:
        "200":
          description: The rules.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Rule"}}}}
    post:
      operationId: addRule
      summary: Fail or delay the next matching requests, or drop their replies
      description: The oldest rule that matches a request applies. None matches what brokers send each other.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: clearRules
      summary: Remove every rule, and let go the requests that they delay
      responses:
        "200": {$ref: "#/components/responses/State"}
  /api/rules/{rule}:
    get:
      operationId: getRule
      summary: One rule, with how often it has fired
      parameters: [{$ref: "#/components/parameters/Rule"}]
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeRule
      summary: Remove one rule, and let go the requests that it delays
      parameters: [{$ref: "#/components/parameters/Rule"}]
      responses:
        "200": {$ref: "#/components/responses/Rule"}
        default: {$ref: "#/components/responses/Error"}
  /api/wait:
    post:
      operationId: waitForGroup
      summary: Wait until a classic, consumer or share group is stable, or has no lag
      description: When time runs out the answer is 504, and its error says what was still wrong.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Wait"}}}
      responses:
        "200":
          description: The group, as it was when the wait ended.
          content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    Broker:
      name: broker
      in: path
      required: true
      description: A broker's id, several with commas between them, or `all`.
      schema: {type: string, example: "1"}
    Rule:
      name: rule
      in: path
      required: true
      schema: {type: integer}
  requestBodies:
    Link:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/Link"}}}
  responses:
    State:
      description: The state afterwards.
      content: {application/json: {schema: {$ref: "#/components/schemas/State"}}}
    Rule:
      description: The rule.
      content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}
    Error:
      description: 400 for a bad request, 404 for what does not exist, 409 for what cannot be done now or here, 504 when time ran out.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    State:
      type: object
      required: [brokers, links, rules, fsync]
      properties:
        brokers: {type: array, items: {$ref: "#/components/schemas/Broker"}}
        links: {type: array, items: {$ref: "#/components/schemas/Link"}, description: Those that are cut or delayed.}
        rules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        fsync: {type: boolean, description: "If false, a power cut takes acknowledged records too."}
    Broker:
      type: object
      required: [id, address, status, controller]
      properties:
        id: {type: integer}
        address: {type: string, description: "What the first listener advertises, as host:port."}
        status: {type: string, enum: [running, starting, stopped, crashed, powered-off, failed]}
        controller: {type: boolean, description: Whether it is the active controller.}
        error: {type: string, description: Why it has failed.}
    Link:
      type: object
      required: [broker]
      properties:
        broker: {type: integer}
        peer: {type: integer, description: "Another broker. Without it, the link is the one to all clients."}
        cut: {type: boolean, readOnly: true}
        delayMs: {type: integer, minimum: 1, maximum: 600000, description: Only for a delay.}
      example: {broker: 1, peer: 2}
    Move:
      type: object
      required: [topic]
      properties:
        topic: {type: string}
        partition: {type: integer, default: 0}
        to: {type: integer, description: "The new leader. Without it, the next in-sync replica."}
      example: {topic: orders, partition: 0, to: 2}
    Rule:
      type: object
      required: [api, action]
      properties:
        id: {type: integer, readOnly: true}
        api: {type: string, description: "Kafka's name for it, such as Produce or OffsetCommit."}
        broker: {type: integer, description: Only requests to this broker.}
        clientId: {type: string, description: Only requests with this client id.}
        topic: {type: string, description: Only requests that name this topic. The whole request is affected.}
        group: {type: string, description: Only requests that name this group. The whole request is affected.}
        count: {type: integer, default: 1, description: "How many requests; -1 for all, until the rule is removed. 0 stands for the default."}
        action:
          type: string
          enum: [error, delay, drop-reply]
          description: |
            `error` answers without carrying the request out. `delay` holds it, and then carries it out.
            `drop-reply` carries it out, and closes the connection in place of the reply.
        error:
          description: For `error`, Kafka's name for it or its code. Answers give the name.
          oneOf: [{type: string}, {type: integer}]
        delayMs: {type: integer, minimum: 1, maximum: 600000, description: For `delay`.}
        fired: {type: integer, readOnly: true, description: How many requests it has matched.}
      example: {api: Produce, topic: orders, count: 2, action: error, error: NOT_ENOUGH_REPLICAS}
    Wait:
      type: object
      required: [group, until]
      properties:
        group: {type: string}
        until:
          type: string
          enum: [stable, no-lag]
          description: |
            `stable`: it has members, and each has its assignment. `no-lag`: it has committed the end of every
            partition of the topics that it reads or has offsets for; a share group has acknowledged every record.
        members: {type: integer, minimum: 1, description: Also wait for exactly this many members.}
        timeoutMs: {type: integer, default: 30000, minimum: 1, maximum: 600000}
      example: {group: billing, until: stable, members: 2}
    Group:
      type: object
      required: [group, type, state, members]
      properties:
        group: {type: string}
        type: {type: string, enum: [classic, consumer, share]}
        state: {type: string, description: "Kafka's name for it, such as Stable or Empty."}
        members: {type: integer}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: The cause.}
