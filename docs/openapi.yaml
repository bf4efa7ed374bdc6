openapi: 3.1.0
info:
  title: Kiln
  version: 0.6.0
  description: >
    Compiles, links and caches CUDA kernels. Later releases may add routes, error codes and fields
    of replies, and never remove or change one. An unknown field in a request is refused, and a null
    one counts as absent. Every reply has an X-Request-Id, and the service's release in
    Kiln-Version.
servers:
  - url: http://localhost:7878
security:
  - token: []
  - {}

paths:
  /v1/compile:
    post:
      operationId: compile
      summary: Compile a source, or get the stored result
      x-role: compile
      requestBody: {$ref: "#/components/requestBodies/Compile"}
      responses:
        "200": {$ref: "#/components/responses/Artifact"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/link:
    post:
      operationId: link
      summary: Link handles and files, or get the stored result
      x-role: compile
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LinkRequest"}
      responses:
        "200": {$ref: "#/components/responses/Artifact"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/explain:
    post:
      operationId: explain
      summary: Say why a compile would miss, without running it
      x-role: compile
      requestBody: {$ref: "#/components/requestBodies/Compile"}
      responses:
        "200":
          description: How the request differs from the nearest stored result.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Explanation"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/step:
    post:
      operationId: step
      summary: Run one of nvcc's steps, or get the stored result
      description: For `kiln nvcc`. It has no JSON form; core/protocol/step.hpp describes the messages.
      x-role: compile
      requestBody:
        required: true
        content:
          application/vnd.kiln.v1: {}
      responses:
        "200":
          description: The result, or a request for the inputs.
          content:
            application/vnd.kiln.v1: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/explain/step:
    post:
      operationId: explainStep
      summary: Say why a step would miss, without running it
      description: For `kiln nvcc`. It has no JSON form; core/protocol/step.hpp describes the messages.
      x-role: compile
      requestBody:
        required: true
        content:
          application/vnd.kiln.v1: {}
      responses:
        "200":
          description: How the step differs from the nearest stored result.
          content:
            application/vnd.kiln.v1: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/command:
    post:
      operationId: command
      summary: Get the stored result of a whole nvcc command
      description: For `kiln nvcc`. It has no JSON form; core/protocol/command.hpp describes the messages.
      x-role: compile
      requestBody:
        required: true
        content:
          application/vnd.kiln.v1: {}
      responses:
        "200":
          description: The result, a question about paths, or a miss.
          content:
            application/vnd.kiln.v1: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/explain/command:
    post:
      operationId: explainCommand
      summary: Say why a whole nvcc command would miss
      description: For `kiln nvcc`. It has no JSON form; core/protocol/command.hpp describes the messages.
      x-role: compile
      requestBody:
        required: true
        content:
          application/vnd.kiln.v1: {}
      responses:
        "200":
          description: How the command differs from the nearest stored result.
          content:
            application/vnd.kiln.v1: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/publish:
    post:
      operationId: publish
      summary: Store the result of a whole nvcc command that the caller ran
      description: For `kiln nvcc`. It has no JSON form; core/protocol/command.hpp describes the messages.
      x-role: publish
      requestBody:
        required: true
        content:
          application/vnd.kiln.v1: {}
      responses:
        "200":
          description: It is stored. The body is empty.
          content:
            application/vnd.kiln.v1: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/artifacts/{handle}:
    get:
      operationId: getArtifact
      summary: Get the bytes that a handle stands for
      x-role: read
      parameters: [{$ref: "#/components/parameters/Handle"}]
      responses:
        "200":
          description: The cubin, PTX, LTO-IR or fatbin.
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/records/{handle}:
    get:
      operationId: getRecord
      summary: Describe what a handle stands for
      x-role: read
      parameters: [{$ref: "#/components/parameters/Handle"}]
      responses:
        "200":
          description: The artifact's description.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Record"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/toolkits:
    get:
      operationId: listToolkits
      summary: List the toolkits
      x-role: read
      responses:
        "200":
          description: The toolkits, newest first. On a private service, the caller's own come before others'.
          content:
            application/json:
              schema:
                type: object
                required: [toolkits]
                properties:
                  toolkits: {type: array, items: {$ref: "#/components/schemas/Toolkit"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: adoptToolkit
      summary: Make a private service load one more toolkit
      description: Any other service answers `forbidden`.
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path]
              additionalProperties: false
              properties:
                path: {type: string, description: The toolkit's directory or one of its libraries.}
      responses:
        "200":
          description: The toolkit, which now runs.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Toolkit"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sets:
    get:
      operationId: listSets
      summary: List the tenant's working sets
      x-role: read
      responses:
        "200":
          description: The sets, by name.
          content:
            application/json:
              schema:
                type: object
                required: [sets]
                properties:
                  sets: {type: array, items: {$ref: "#/components/schemas/Set"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: importSet
      summary: Store the results of an exported set
      x-role: admin
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "200": {$ref: "#/components/responses/Set"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sets/{name}/results:
    get:
      operationId: prefetchSet
      summary: Get all of a set's results, as libkiln does at a program's start
      x-role: compile
      parameters: [{$ref: "#/components/parameters/Set"}]
      responses:
        "200":
          description: In libkiln's encoding. Empty for a set that is not known.
          content:
            application/vnd.kiln.v1: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sets/{name}/export:
    get:
      operationId: exportSet
      summary: Get a set as one checksummed file
      x-role: compile
      parameters: [{$ref: "#/components/parameters/Set"}]
      responses:
        "200":
          description: The file.
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sets/{name}/pin:
    post:
      operationId: pinSet
      summary: Keep a set's results from eviction on this node
      x-role: admin
      parameters: [{$ref: "#/components/parameters/Set"}]
      responses:
        "200": {$ref: "#/components/responses/Set"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sets/{name}/unpin:
    post:
      operationId: unpinSet
      summary: Let a set's results be evicted again
      x-role: admin
      parameters: [{$ref: "#/components/parameters/Set"}]
      responses:
        "200": {$ref: "#/components/responses/Set"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/stats:
    get:
      operationId: getStats
      summary: Get this node's counts since its start, in all and by tenant
      x-role: read
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stats"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/activity:
    get:
      operationId: getActivity
      summary: Get the last hour's totals and the caller's tenant's recent jobs
      x-role: read
      responses:
        "200":
          description: What the status page draws.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Activity"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/clear:
    post:
      operationId: clear
      summary: Forget the tenant's results, on every node of a fleet
      x-role: admin
      responses:
        "200":
          description: Every node that was heard from in the last minute has confirmed.
          content:
            application/json:
              schema:
                type: object
                required: [tenant, nodes]
                properties:
                  tenant: {type: string}
                  nodes: {$ref: "#/components/schemas/Count"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/stop:
    post:
      operationId: stop
      summary: Drain and stop, as SIGTERM does
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: getMetrics
      summary: Get the metrics
      description: The `kiln_tenant_` series cover the same tenants as /v1/stats does.
      x-role: read
      responses:
        "200":
          description: Prometheus's text format, version 0.0.4.
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      operationId: getLiveness
      summary: Ask whether the service is alive, which it also is while it drains
      security: []
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /readyz:
    get:
      operationId: getReadiness
      summary: Ask whether the service takes work
      security: []
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /:
    get:
      operationId: getStatusPage
      summary: Get the status page, which holds no data of its own
      security: []
      responses:
        "200":
          description: One self-contained page.
          content:
            text/html: {}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed if the service has `--tokens`. An operation's `x-role` is the least role.

  parameters:
    Handle:
      name: handle
      in: path
      required: true
      schema: {$ref: "#/components/schemas/Handle"}
    Set:
      name: name
      in: path
      required: true
      schema: {type: string, description: 1 to 200 bytes of printable UTF-8.}

  requestBodies:
    Compile:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/CompileRequest"}

  responses:
    Artifact:
      description: The result. Its bytes are at /v1/artifacts/{handle}.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Artifact"}
    Set:
      description: The set as it is now.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Set"}
    Status:
      description: The service's state.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties:
              status: {enum: [alive, ready, stopping]}
    Problem:
      description: A failure, as in RFC 9457.
      headers:
        Retry-After:
          description: With the code `busy`, the seconds to wait.
          schema: {type: integer}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    Handle: {type: string, pattern: "^kiln:[0-9a-f]{64}$"}
    Digest: {type: string, pattern: "^[0-9a-f]{64}$"}
    Kind: {enum: [cubin, ptx, ltoir, fatbin, object, library, optixir, files]}
    Texts: {type: array, items: {type: string}}
    TextMap: {type: object, additionalProperties: {type: string}}
    Count: {type: integer, minimum: 0}
    Counts: {type: object, additionalProperties: {$ref: "#/components/schemas/Count"}}
    Time: {type: integer, description: Unix time in milliseconds.}
    ToolkitName:
      type: string
      description: A version such as "13" or "13.2", or a fingerprint. Default, the newest that fits.
    SetName: {type: string, description: The working set that the result joins.}

    CompileRequest:
      type: object
      required: [source]
      additionalProperties: false
      properties:
        source: {type: string}
        program: {type: string, default: kernel.cu, description: The source's name in logs.}
        options: {$ref: "#/components/schemas/Texts", description: "NVRTC's, with one -arch."}
        names: {$ref: "#/components/schemas/Texts", description: Name expressions to instantiate.}
        headers: {$ref: "#/components/schemas/TextMap", description: Texts by relative path.}
        emit: {enum: [cubin, ptx, ltoir, optixir], description: "Default, what the options imply."}
        toolkit: {$ref: "#/components/schemas/ToolkitName"}
        stand_ins: {type: boolean, default: true, description: Supply <cstdint> and the like.}
        set: {$ref: "#/components/schemas/SetName"}
        recache: {$ref: "#/components/schemas/Recache"}

    LinkRequest:
      type: object
      required: [inputs]
      additionalProperties: false
      properties:
        inputs:
          type: array
          items:
            oneOf:
              - $ref: "#/components/schemas/Handle"
              - type: object
                required: [base64]
                additionalProperties: false
                properties:
                  base64: {type: string, contentEncoding: base64}
                  label: {type: string, description: How messages name this input.}
        options: {$ref: "#/components/schemas/Texts", description: nvJitLink's.}
        emit: {enum: [cubin, ptx, ltoir, fatbin]}
        toolkit: {$ref: "#/components/schemas/ToolkitName"}
        keep_kernels: {$ref: "#/components/schemas/Texts", description: Drop all other kernels.}
        keep_globals: {$ref: "#/components/schemas/Texts", description: Drop other unused globals.}
        set: {$ref: "#/components/schemas/SetName"}
        recache: {$ref: "#/components/schemas/Recache"}

    Recache:
      type: boolean
      default: false
      description: Run the job whatever is stored, and store its result instead.

    Artifact:
      type: object
      required: [handle, kind, arch, toolkit, cached, log, kernels, names, options, unresolved]
      properties:
        handle: {$ref: "#/components/schemas/Handle"}
        kind: {$ref: "#/components/schemas/Kind"}
        arch: {type: string}
        toolkit: {type: string}
        cached: {type: boolean, description: No job ran for this request.}
        log: {type: string, description: "Warnings and remarks, on a hit too."}
        kernels: {$ref: "#/components/schemas/Texts"}
        names: {$ref: "#/components/schemas/TextMap", description: Symbols by name expression.}
        options: {$ref: "#/components/schemas/Texts", description: What NVIDIA's library was given.}
        unresolved: {$ref: "#/components/schemas/Texts", description: Left for a later link.}
        precompiled_header: {$ref: "#/components/schemas/PrecompiledHeader"}

    PrecompiledHeader:
      type: [object, "null"]
      description: How a compile started. Null for other jobs, and for results of releases before 0.5.
      required: [used, lines, reason]
      properties:
        used: {type: boolean}
        lines: {$ref: "#/components/schemas/Count", description: "Of the source, in that header."}
        reason: {type: string, description: Why it lacked any leading include. Empty if it had all.}

    Record:
      type: object
      required: [handle, kind, arch, toolkit, kernels, names, unresolved, sha256]
      properties:
        handle: {$ref: "#/components/schemas/Handle"}
        kind: {$ref: "#/components/schemas/Kind"}
        arch: {type: string}
        toolkit: {type: string}
        kernels: {$ref: "#/components/schemas/Texts"}
        names: {$ref: "#/components/schemas/TextMap"}
        unresolved: {$ref: "#/components/schemas/Texts"}
        sha256: {$ref: "#/components/schemas/Digest", description: Of the artifact's bytes.}

    Explanation:
      type: object
      required: [would_hit, differences]
      properties:
        would_hit: {type: boolean}
        differences:
          type: array
          items:
            type: object
            required: [what, subject, before, now]
            properties:
              what: {type: string, examples: [header, option, toolkit, source]}
              subject: {type: string}
              before: {type: string}
              now: {type: string}
        precompiled_header:
          $ref: "#/components/schemas/PrecompiledHeader"
          description: Of the stored result, or else of a compile that started now.

    Set:
      type: object
      required: [name, results, pinned]
      properties:
        name: {type: string}
        results: {$ref: "#/components/schemas/Count"}
        pinned: {type: boolean, description: On this node.}
        imported: {$ref: "#/components/schemas/Count", description: "After an import, the file's."}
        without_toolkit:
          $ref: "#/components/schemas/Count"
          description: After an import, those from a toolkit build that this node does not run.
        of_other_release:
          $ref: "#/components/schemas/Count"
          description: After an import, those from another release, whose keys may be out of use.

    Library:
      type: [object, "null"]
      description: Null if the toolkit lacks it.
      required: [version, build_id]
      properties:
        version: {type: string}
        build_id: {type: string}

    Toolkit:
      type: object
      required:
        [version, fingerprint, directory, nvrtc, nvjitlink, nvfatbin, architectures, problems,
         sandbox_gaps]
      properties:
        version: {type: string}
        fingerprint: {$ref: "#/components/schemas/Digest"}
        directory: {type: string}
        nvrtc: {$ref: "#/components/schemas/Library"}
        nvjitlink: {$ref: "#/components/schemas/Library"}
        nvfatbin: {$ref: "#/components/schemas/Library"}
        architectures: {$ref: "#/components/schemas/Texts"}
        problems: {$ref: "#/components/schemas/Texts", description: What it lacks and how to add it.}
        sandbox_gaps: {$ref: "#/components/schemas/Texts"}

    Stats:
      type: object
      required: [compiles, links, hits, misses, running, queued, store, version]
      properties:
        compiles: {$ref: "#/components/schemas/Count", description: Jobs run for callers.}
        links: {$ref: "#/components/schemas/Count"}
        steps: {$ref: "#/components/schemas/Count"}
        hits: {$ref: "#/components/schemas/Count"}
        misses: {$ref: "#/components/schemas/Count"}
        saved_seconds: {type: number, description: What the jobs behind the hits once took.}
        tenants:
          type: array
          description: By name. The caller's own, and for the admin role all that have had a hit or a job.
          items: {$ref: "#/components/schemas/TenantCounts"}
        hits_by_tier: {$ref: "#/components/schemas/Counts"}
        misses_by_reason: {$ref: "#/components/schemas/Counts"}
        running: {$ref: "#/components/schemas/Count"}
        queued: {$ref: "#/components/schemas/Count"}
        workers: {$ref: "#/components/schemas/Count"}
        queue_capacity: {$ref: "#/components/schemas/Count", description: For each tenant.}
        command_hits: {$ref: "#/components/schemas/Count", description: Hits of whole nvcc commands.}
        commands_published: {$ref: "#/components/schemas/Count"}
        worker_deaths: {$ref: "#/components/schemas/Count"}
        pch_made: {$ref: "#/components/schemas/Count", description: Precompiled headers made.}
        pch_declined: {$ref: "#/components/schemas/Count", description: Prefixes unfit for one.}
        pch_used: {$ref: "#/components/schemas/Count", description: Compiles that started from one.}
        guesses: {$ref: "#/components/schemas/Count", description: Compiles ahead of their requests.}
        guesses_used: {$ref: "#/components/schemas/Count", description: Those that were asked for.}
        audits: {$ref: "#/components/schemas/Count", description: Those compiled again without it.}
        audit_differences:
          $ref: "#/components/schemas/Count"
          description: Audits that got another result.
        connections: {$ref: "#/components/schemas/Count"}
        requests: {$ref: "#/components/schemas/Count", description: "Under way, this one included."}
        store:
          type: object
          properties:
            bytes: {$ref: "#/components/schemas/Count"}
            capacity_bytes: {$ref: "#/components/schemas/Count"}
            pinned_bytes: {$ref: "#/components/schemas/Count"}
            disk_bytes: {$ref: "#/components/schemas/Count"}
            results: {$ref: "#/components/schemas/Count"}
            evictions: {$ref: "#/components/schemas/Count"}
            writable: {type: boolean}
        shared: {enum: [none, available, unavailable], description: The fleet's Valkey.}
        version: {type: string}
        pid: {type: integer}
        uptime_seconds: {type: integer}
        private: {type: boolean}

    TenantCounts:
      type: object
      required: [name, hits, misses, jobs, job_failures, saved_seconds]
      properties:
        name: {type: string}
        hits: {$ref: "#/components/schemas/Count"}
        misses: {$ref: "#/components/schemas/Count"}
        jobs: {$ref: "#/components/schemas/Count", description: "Of all kinds, guesses included."}
        job_failures: {$ref: "#/components/schemas/Count"}
        saved_seconds: {type: number}

    Activity:
      type: object
      required: [tenant, history, jobs]
      properties:
        tenant: {type: string}
        role: {enum: [read, compile, publish, admin], description: The caller's.}
        history:
          type: array
          description: The node's totals every ten seconds, oldest first.
          items:
            type: object
            required: [time, hits, misses, saved_milliseconds]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              hits: {$ref: "#/components/schemas/Count"}
              misses: {$ref: "#/components/schemas/Count"}
              saved_milliseconds: {$ref: "#/components/schemas/Count"}
        jobs:
          type: array
          description: Newest first.
          items:
            type: object
            required: [time, kind, label, queued_milliseconds, ran_milliseconds, error, log]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              kind: {enum: [compile, link, step]}
              label: {type: string, description: Of a link it is empty for the read role.}
              kernels:
                $ref: "#/components/schemas/Texts"
                description: The first 8, as name expressions or demangled. Empty for the read role.
              kernel_count: {$ref: "#/components/schemas/Count"}
              target: {type: string, examples: [sm_90, "sm_80,sm_90", host]}
              toolkit: {type: string, description: Its version.}
              caller:
                type: object
                description: Whose request started the job, or for a guess its replay.
                required: [token_name, peer, user_agent]
                properties:
                  token_name:
                    type: string
                    description: From the token file, or else its line there. Empty without tokens.
                  peer: {type: string, examples: [10.0.0.7, "uid 1000, pid 4242"]}
                  user_agent: {type: string, description: As the caller sent it. Nothing checks it.}
              miss:
                type: object
                required: [reason, changes, change_count]
                properties:
                  reason: {enum: [new_inputs, headers_changed, evicted, recache]}
                  changes:
                    $ref: "#/components/schemas/Texts"
                    description: >
                      The first 8 differences from the nearest earlier job, such as "header gain.h"
                      or "toolkit". Empty for the read role.
                  change_count: {$ref: "#/components/schemas/Count"}
              queued_milliseconds: {$ref: "#/components/schemas/Count"}
              ran_milliseconds: {$ref: "#/components/schemas/Count"}
              error: {type: [string, "null"], description: A problem's code.}
              guess: {type: boolean, description: A replay ran it ahead of its request.}
              precompiled_header: {$ref: "#/components/schemas/PrecompiledHeader"}
              log: {type: string, description: Empty for the read role.}

    Problem:
      type: object
      required: [type, status, code, detail, log]
      properties:
        type: {type: string, description: "urn:kiln:error: and the code."}
        status: {type: integer}
        code:
          type: string
          examples:
            [bad-request, bad-option, bad-architecture, unsupported, no-toolkit, unauthorized,
             forbidden, not-found, handle-gone, too-large, compile-error, link-error, bad-input,
             compiler-crash, job-timeout, job-memory, header-withheld, internal, busy,
             unreachable]
        detail: {type: string, description: The cause and the next step.}
        log: {type: string, description: What the compiler or linker printed.}
