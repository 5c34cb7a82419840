openapi: 3.0.3
info:
  title: Millrace controller
  version: "1"
  description: |
    The HTTP API of `master serve`.

    Programs send a token as `Authorization: Bearer`. A browser trades it for a cookie at
    `POST /api/v1/session`. The read-only token may use every `GET`, and sign in and out.

    Bodies are JSON, sent as `application/json`; an unknown key or query parameter is refused. Times
    are RFC 3339. Every failure has a `Problem` as its body. Text may come from anyone's data, so a
    page must show it as text.
security: [{bearer: []}, {cookie: []}]

paths:
  /healthz:
    get:
      operationId: health
      summary: Says that the controller lives. It needs no token.
      security: []
      parameters:
        - {name: ready, in: query, schema: {type: boolean}, description: "Fail with 503 unless the repository answers and the controller is not draining."}
      responses:
        "200": {description: It lives., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics.
      responses:
        "200": {description: The metrics., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/openapi.yaml:
    get:
      operationId: openAPI
      summary: This file.
      responses:
        "200": {description: The file., content: {application/yaml: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/session:
    post:
      operationId: signIn
      summary: Trades a token for a cookie, which every controller on the repository accepts for 12 hours.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [token]
              properties:
                token: {type: string}
                name: {type: string, maxLength: 64, description: For the audit record. Nothing checks it.}
      responses:
        "200": {$ref: "#/components/responses/Session"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: whoAmI
      summary: Says who is signed in, or fails with 401.
      responses:
        "200": {$ref: "#/components/responses/Session"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: signOut
      summary: Ends the cookie's session on every controller.
      responses:
        "204": {description: Signed out.}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/jobs:
    get:
      operationId: listJobs
      summary: The jobs of the folder, those compiled in, and any others that have run, by name.
      responses:
        "200": {description: The jobs., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Job"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/validate:
    parameters: [{name: job, in: path, required: true, schema: {type: string}}]
    post:
      operationId: validateJob
      summary: Checks a job with parameters, and runs nothing. A mistake in either fails with 400.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                parameters: {$ref: "#/components/schemas/Parameters"}
                structureOnly: {type: boolean}
      responses:
        "200": {description: It is valid., content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/executions:
    get:
      operationId: listExecutions
      summary: The history, newest first. For the next page, give the last one's number as `before`.
      parameters:
        - {name: job, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: running, in: query, schema: {type: boolean}, description: Only those that have not ended.}
        - {name: instance, in: query, schema: {type: integer, format: int64}}
        - {name: since, in: query, schema: {type: string, format: date-time}, description: Started at or after this time.}
        - {name: until, in: query, schema: {type: string, format: date-time}, description: Started before this time.}
        - {$ref: "#/components/parameters/Before"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: The executions., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Summary"}}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: start
      summary: Starts a job of the folder, or continues its unfinished instance. 409 if that is complete or running.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [job]
              properties:
                job: {type: string, description: "The job's name, or that of its file in the folder."}
                parameters: {$ref: "#/components/schemas/Parameters"}
                new: {type: boolean, description: Start a new instance even if one has these parameters.}
      responses:
        "202": {$ref: "#/components/responses/Summary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getExecution
      summary: The summary, with each step's progress, the messages and the totals.
      responses:
        "200": {$ref: "#/components/responses/Summary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/flow:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getFlow
      summary: The flow as it was at the launch. A step's status is that of the summary's step of its name; one that is not there has not begun.
      responses:
        "200": {description: The items. The first runs first., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/FlowItem"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/samples:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getSamples
      summary: Each step's progress over time, in its last execution.
      responses:
        "200": {description: A series for each step., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Series"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/partitions:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: listPartitions
      summary: A step's partitions in order, as they stand now in the instance.
      parameters:
        - {$ref: "#/components/parameters/Step"}
        - {name: from, in: query, schema: {type: integer, minimum: 0}, description: The first index.}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: The partitions., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Partition"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/runs:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: listRuns
      summary: The runs of a step's partitions in the instance, by partition and start.
      parameters:
        - {$ref: "#/components/parameters/Step"}
        - {name: partition, in: query, schema: {type: integer, minimum: 0}, description: "The index of one partition. Left out, all."}
      responses:
        "200": {description: The runs., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Run"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/rejects:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: listRejects
      summary: What the instance has set aside, by step and in input order.
      parameters:
        - {name: after, in: query, schema: {type: string}, description: The `next` of the page before.}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [rejects]
                properties:
                  rejects: {type: array, items: {$ref: "#/components/schemas/Reject"}}
                  next: {type: string, description: Left out on the last page.}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: mendRejects
      summary: Replaces the raw form that a rerun reads, of all that are given or of none.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: {type: string}, description: The new raw form under each reject's `id`.}
          text/csv:
            schema: {type: string, description: "The export, mended and saved by any spreadsheet. Up to 64 MiB."}
      responses:
        "200":
          description: How many have changed.
          content: {application/json: {schema: {type: object, additionalProperties: false, required: [mended], properties: {mended: {type: integer}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/rejects.csv:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: exportRejects
      summary: All rejected records as a download, in which formulas stay text.
      responses:
        "200": {description: The file., content: {text/csv: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/stop:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: stop
      summary: Asks a running execution to stop. It is STOPPING until it has.
      responses:
        "202": {$ref: "#/components/responses/Summary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/suspend:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: suspend
      summary: Asks a running execution to pause at its checkpoints.
      responses:
        "202": {$ref: "#/components/responses/Summary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/resume:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: resume
      summary: Lets a suspended execution go on.
      responses:
        "202": {$ref: "#/components/responses/Summary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/restart:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: restart
      summary: Continues the instance of a failed or stopped execution, and answers with the new execution.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {$ref: "#/components/requestBodies/Again"}
      responses:
        "202": {$ref: "#/components/responses/Summary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/rerun:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: rerun
      summary: Runs the rejected and parked work of a completed instance, and answers with the new execution.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                parameters: {$ref: "#/components/schemas/Parameters"}
                overwrite: {type: boolean, description: Let an upsert replace a row that the table holds.}
      responses:
        "202": {$ref: "#/components/responses/Summary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/executions/{id}/abandon:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: abandon
      summary: Gives an unfinished instance up for good, and deletes its work files.
      requestBody: {$ref: "#/components/requestBodies/Again"}
      responses:
        "200": {$ref: "#/components/responses/Summary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/purge:
    post:
      operationId: purge
      summary: Deletes the history of old instances that cannot be restarted. A completed one still cannot run twice.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [olderThan]
              properties:
                olderThan: {type: string, example: 90d, description: "An age: days, such as 90d, or hours and minutes, such as 12h."}
                job: {type: string}
                dryRun: {type: boolean, description: Only count.}
      responses:
        "200": {description: What was deleted., content: {application/json: {schema: {$ref: "#/components/schemas/Purged"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/slaves:
    get:
      operationId: listSlaves
      summary: The slaves of the controller's queue.
      responses:
        "200": {description: The slaves., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Slave"}}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/plans:
    get:
      operationId: listPlans
      summary: The planned jobs, in the order in which they were added.
      responses:
        "200": {description: The plans., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Plan"}}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addPlan
      summary: Plans a job, once or by cron.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewPlan"}}}}
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/plans/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    delete:
      operationId: removePlan
      summary: Removes a plan with its firings. Its executions stay, and go on if they run.
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/plans/{id}/pause:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: pausePlan
      summary: Keeps a plan from firing.
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/plans/{id}/resume:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: resumePlan
      summary: Lets a paused plan fire again. The times that have passed count as missed.
      responses:
        "200": {$ref: "#/components/responses/Plan"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/plans/{id}/firings:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: listFirings
      summary: What became of a plan's times, newest first.
      parameters: [{$ref: "#/components/parameters/Limit"}]
      responses:
        "200": {description: The firings., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Firing"}}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/audit:
    get:
      operationId: listActions
      summary: The record of what operators and controllers have done, newest first.
      parameters:
        - {$ref: "#/components/parameters/Before"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: The actions., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Action"}}}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    cookie: {type: apiKey, in: cookie, name: millrace_session}

  parameters:
    ID: {name: id, in: path, required: true, schema: {type: integer, format: int64}}
    Step: {name: step, in: query, required: true, schema: {type: string}}
    Before: {name: before, in: query, schema: {type: integer, format: int64}, description: Only those with a lower number.}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      schema: {type: string, maxLength: 200}
      description: A request with the key of one that has launched launches nothing, and answers with that execution.

  requestBodies:
    Again:
      description: Parameters that replace the stored ones. Secret ones are not stored, and must be given again.
      content:
        application/json:
          schema: {type: object, additionalProperties: false, properties: {parameters: {$ref: "#/components/schemas/Parameters"}}}

  responses:
    Problem:
      description: |
        400 a mistake in the request or the job; 401 no valid token or cookie; 403 the read-only token,
        or a request from another site; 404 no such job, execution or plan; 409 refused in this state;
        413 too large; 415 not JSON; 421 a foreign Host; 429 too many requests or wrong tokens;
        500 a failure; 503 draining, or without its repository.
      content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Summary: {description: The execution., content: {application/json: {schema: {$ref: "#/components/schemas/Summary"}}}}
    Plan: {description: The plan., content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
    Session: {description: Who is signed in., content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}

  schemas:
    Problem:
      type: object
      additionalProperties: false
      required: [reasonCode, reasonText]
      properties:
        reasonCode: {type: string}
        reasonText: {type: string, description: The cause and the way out.}
        last: {$ref: "#/components/schemas/Summary"}
    Session:
      type: object
      additionalProperties: false
      required: [role, name, version]
      properties:
        role: {type: string, enum: [operator, reader]}
        name: {type: string}
        version: {type: string, description: The controller's.}
    Status: {type: string, enum: [STARTING, STARTED, SUSPENDING, SUSPENDED, STOPPING, STOPPED, FAILED, COMPLETED, ABANDONED, PARKED]}
    Parameters:
      type: object
      description: Answers hold text, with `*****` for a secret. A request may also hold numbers and booleans, which are taken as they are spelt.
      additionalProperties: {oneOf: [{type: string}, {type: number}, {type: boolean}]}
    Count: {type: integer, format: int64}
    Time: {type: string, format: date-time}

    Job:
      type: object
      additionalProperties: false
      required: [name, startable, parameters]
      properties:
        name: {type: string}
        description: {type: string}
        file: {type: string, description: Its name in the folder.}
        startable: {type: boolean, description: "False if its file is broken, or is not in the folder."}
        error: {type: string, description: What is wrong with its file.}
        parameters:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, required, identifying, secret]
            properties:
              name: {type: string}
              description: {type: string}
              default: {type: string, description: Left out if it is or holds a secret. Do not send a value that was left empty.}
              required: {type: boolean}
              identifying: {type: boolean}
              secret: {type: boolean}
        last: {$ref: "#/components/schemas/Summary"}
    Verdict:
      type: object
      additionalProperties: false
      required: [valid, job, outline, mermaid]
      properties:
        valid: {type: boolean}
        job: {type: string}
        outline: {type: string, description: The flow as text.}
        mermaid: {type: string}
        steps:
          type: array
          items:
            type: object
            required: [name, mode]
            properties:
              name: {type: string}
              mode: {type: string}
              guarantee: {type: string}
              unchecked: {type: string, description: Why its columns could not be checked.}

    Summary:
      type: object
      additionalProperties: false
      description: The counts cover the whole instance, and count each record once.
      required: [execution, job, status, exitStatus, reasonCode, reasonText, read, written, filtered, skipped, parked,
        ignoredLines, commits, retries, instance, attempt, newest, parameters, started, steps, messages, totals]
      properties:
        execution: {$ref: "#/components/schemas/Count"}
        job: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        exitStatus: {type: string}
        reasonCode: {type: string}
        reasonText: {type: string}
        read: {$ref: "#/components/schemas/Count"}
        written: {$ref: "#/components/schemas/Count"}
        filtered: {$ref: "#/components/schemas/Count"}
        skipped: {$ref: "#/components/schemas/Count"}
        parked: {$ref: "#/components/schemas/Count"}
        ignoredLines: {$ref: "#/components/schemas/Count"}
        commits: {$ref: "#/components/schemas/Count"}
        retries: {$ref: "#/components/schemas/Count"}
        instance: {$ref: "#/components/schemas/Count"}
        attempt: {$ref: "#/components/schemas/Count"}
        rerun: {type: integer, description: The number of the rerun that this execution belongs to.}
        newest: {type: integer, format: int64, description: The instance's last execution.}
        successor: {type: integer, format: int64, description: The execution with which a controller has taken this one over. Not in lists.}
        awaitsTakeover: {type: boolean, description: "Its controller is gone, and another is to go on with it. Not in lists."}
        launchedBy: {type: string}
        host: {type: string, description: Where its master runs.}
        parameters: {$ref: "#/components/schemas/Parameters"}
        started: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "Those that have begun, in that order."}
        messages:
          type: array
          items: {type: object, additionalProperties: false, required: [text], properties: {text: {type: string}, warning: {type: boolean}}}
        unlistedMessages: {$ref: "#/components/schemas/Count"}
        totals: {type: object, additionalProperties: {type: string}, description: "Exact decimals, by name."}
        moreTotals: {type: boolean, description: There were more names than a job keeps.}
    Step:
      type: object
      additionalProperties: false
      required: [name, status, exitStatus, mode, guarantee, read, written, filtered, skipped, parked, ignoredLines, commits, retries, partitions, metrics, started]
      properties:
        name: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        exitStatus: {type: string}
        reasonText: {type: string}
        mode: {type: string}
        guarantee: {type: string}
        read: {$ref: "#/components/schemas/Count"}
        written: {$ref: "#/components/schemas/Count"}
        filtered: {$ref: "#/components/schemas/Count"}
        skipped: {$ref: "#/components/schemas/Count"}
        parked: {$ref: "#/components/schemas/Count"}
        ignoredLines: {$ref: "#/components/schemas/Count"}
        commits: {$ref: "#/components/schemas/Count"}
        retries: {$ref: "#/components/schemas/Count"}
        partitions:
          type: object
          additionalProperties: false
          required: [total, completed, parked]
          properties: {total: {type: integer}, completed: {type: integer}, parked: {type: integer}}
        metrics: {type: object, additionalProperties: {type: integer}, description: "Those of JSR 352, for its last execution."}
        started: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}
        part: {type: number, minimum: 0, maximum: 1, description: How far it has come. Left out if unknown.}
        rate: {type: number, description: "The records read each second of late, while it runs."}
        secondsLeft: {type: integer, description: Left out if unknown.}
        waiting: {type: string, example: slaves, description: What it waits for. Left out while it works.}
    FlowItem:
      type: object
      additionalProperties: false
      required: [name, kind]
      properties:
        name: {type: string}
        kind: {type: string, enum: [step, flow, split, decision]}
        next: {type: string, description: "Where to go if no transition matches. Left out, the flow ends."}
        transitions:
          type: array
          items:
            type: object
            additionalProperties: false
            required: ["on"]
            properties:
              "on": {type: string}
              next: {type: string}
              end: {$ref: "#/components/schemas/Status"}
        items: {type: array, items: {$ref: "#/components/schemas/FlowItem"}, description: "A flow's items, or a split's flows, which run side by side."}
    Series:
      type: object
      additionalProperties: false
      required: [step, samples]
      properties:
        step: {type: string}
        samples:
          type: array
          description: Oldest first, and not evenly spaced. The rate is the difference in `read` over that in `at`.
          items:
            type: object
            additionalProperties: false
            required: [at, read]
            properties: {at: {$ref: "#/components/schemas/Time"}, read: {$ref: "#/components/schemas/Count"}}
    Partition:
      type: object
      additionalProperties: false
      required: [index, name, status, read, written, filtered, skipped, parked, ignoredLines, commits, retries]
      properties:
        index: {type: integer}
        name: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        reasonText: {type: string}
        read: {$ref: "#/components/schemas/Count"}
        written: {$ref: "#/components/schemas/Count"}
        filtered: {$ref: "#/components/schemas/Count"}
        skipped: {$ref: "#/components/schemas/Count"}
        parked: {$ref: "#/components/schemas/Count"}
        ignoredLines: {$ref: "#/components/schemas/Count"}
        commits: {$ref: "#/components/schemas/Count"}
        retries: {$ref: "#/components/schemas/Count"}
    Run:
      type: object
      additionalProperties: false
      required: [step, index, partition, execution, slave, status, reasonCode, reasonText, started]
      properties:
        step: {type: string}
        index: {type: integer}
        partition: {type: string}
        execution: {$ref: "#/components/schemas/Count"}
        slave: {type: string, description: Empty if it ran in the master.}
        status: {$ref: "#/components/schemas/Status"}
        reasonCode: {type: string}
        reasonText: {type: string}
        started: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}
    Reject:
      type: object
      additionalProperties: false
      required: [step, kind, place, reason, raw]
      properties:
        id: {type: string, description: "Left out for a parked partition, which is mended in its input."}
        step: {type: string}
        kind: {type: string, enum: [skipped, parked, partition]}
        place: {type: string, example: "in.csv:3"}
        phase: {type: string}
        class: {type: string}
        reason: {type: string}
        raw: {type: string}
        rawBytes: {type: string, format: byte, description: Set if `raw` had to replace bytes that are not UTF-8.}
        records: {type: integer, format: int64, description: Those left of a partition.}
    Purged:
      type: object
      additionalProperties: false
      required: [instances, executions]
      properties:
        instances: {$ref: "#/components/schemas/Count"}
        executions: {$ref: "#/components/schemas/Count"}
    Slave:
      type: object
      additionalProperties: false
      required: [name, concurrency, busy, plugins]
      properties:
        name: {type: string}
        version: {type: string}
        concurrency: {type: integer, description: The chunks or partitions that it can work on at once.}
        busy: {type: integer, description: Those that it works on now.}
        draining: {type: boolean}
        plugins: {type: array, items: {type: string}}
        started: {$ref: "#/components/schemas/Time"}
        seen: {$ref: "#/components/schemas/Time"}

    NewPlan:
      type: object
      additionalProperties: false
      required: [job]
      description: It has either `at` or `cron`.
      properties:
        job: {type: string}
        parameters:
          $ref: "#/components/schemas/Parameters"
        at: {type: string, example: "2027-01-31 22:00", description: "One time: in the zone, or RFC 3339."}
        cron: {type: string, example: "30 2 * * mon-fri", description: "Five fields, or @daily and its like. A parameter may then hold `{date}`, `{date-1d}` or `{time:%H%M}`."}
        zone: {type: string, example: Europe/Paris, description: "An IANA name. It is needed, unless `at` has an offset."}
        missed: {$ref: "#/components/schemas/Missed"}
        new: {type: boolean, description: Each firing starts a new instance.}
        dryRun: {type: boolean, description: "Check it and answer with its next times, but store nothing."}
    Missed:
      type: string
      enum: [all, latest, skip]
      description: Which of the times that were missed fire late. The default is `all` if a parameter holds the planned time, and else `latest`.
    Plan:
      type: object
      additionalProperties: false
      required: [id, job, parameters, zone, missed, new, paused, upcoming]
      properties:
        id: {$ref: "#/components/schemas/Count"}
        job: {type: string}
        parameters: {$ref: "#/components/schemas/Parameters"}
        at: {$ref: "#/components/schemas/Time"}
        cron: {type: string}
        zone: {type: string}
        missed: {$ref: "#/components/schemas/Missed"}
        new: {type: boolean}
        paused: {type: boolean}
        upcoming:
          type: array
          description: Up to three times that have not fired. One in the past is overdue.
          items:
            type: object
            additionalProperties: false
            required: [at, parameters]
            properties: {at: {$ref: "#/components/schemas/Time"}, parameters: {$ref: "#/components/schemas/Parameters"}}
        last: {$ref: "#/components/schemas/Firing"}
    Firing:
      type: object
      additionalProperties: false
      required: [planned, fired, outcome]
      properties:
        planned: {$ref: "#/components/schemas/Time"}
        fired: {$ref: "#/components/schemas/Time"}
        outcome: {type: string, enum: [launched, refused, failed, missed]}
        execution: {$ref: "#/components/schemas/Count"}
        status: {$ref: "#/components/schemas/Status"}
        reasonText: {type: string}
    Action:
      type: object
      additionalProperties: false
      required: [id, at, actor, source, action, outcome]
      properties:
        id: {$ref: "#/components/schemas/Count"}
        at: {$ref: "#/components/schemas/Time"}
        actor: {type: string}
        source: {type: string, description: "Where it came from: a command line on a host, an address, or a controller."}
        action: {type: string, example: restart}
        job: {type: string}
        execution: {$ref: "#/components/schemas/Count"}
        detail: {type: string, description: "Its parameters and options, with secrets masked."}
        outcome: {type: string, enum: [begun, done, refused, failed], description: It stays `begun` if its process died.}
        reasonText: {type: string}
