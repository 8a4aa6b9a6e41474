# What the OpenAPI file says beyond the protos. A merged file takes it from the first of them.
openapiOptions:
  file:
    - file: summary/v1/admin_service.proto
      option:
        info:
          title: summaryd
          description: Named, mergeable summaries of data streams.
          version: v1
        securityDefinitions:
          security:
            token:
              type: TYPE_API_KEY
              in: IN_HEADER
              name: Authorization
              description: The word Bearer, a space and a token, if the server has tokens.
        security:
          - securityRequirement:
              token: {}
