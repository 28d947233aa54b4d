# `cogg deploy` writes the entries for cogg's flows from cogg.yaml, and leaves any others alone.
deployments:
  - name: physalia
    entrypoint: cogg.flows.deployed.tick
    description: The ticks of physalia. Run wakes it as its operator.
    tags:
      - cogg
    work_pool:
      name: cogg
      work_queue_name: physalia
    build:
      - cogg.flows.deployed.locate:
          id: cogg
          config: cogg.yaml
          subject: physalia
    pull: []
    parameters:
      config: '{{ cogg.config }}'
      subject: physalia
      genesis: '{{ cogg.genesis }}'
  - name: housekeeping
    entrypoint: cogg.flows.deployed.housekeeping
    description: Repairs the mirror of wakes, and drains the outboxes.
    tags:
      - cogg
    work_pool:
      name: cogg
      work_queue_name: housekeeping
    build:
      - cogg.flows.deployed.locate:
          id: cogg
          config: cogg.yaml
    pull: []
    parameters:
      config: '{{ cogg.config }}'
    schedules:
      - interval: 300
