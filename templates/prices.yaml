# On-demand prices of Linux machines in US dollars. A month is 730 hours. They are used, in every region, for a size that has
# no price in muster.yaml and none from its cloud's price API. `region` says where they were true.
aws:
  - source: Apache Libcloud 3.9.0, pricing.json
    region: us-east-1
    date: 2025-03-02
    hourly:
      t3.nano: 0.0052
      t3.micro: 0.0104
      t4g.small: 0.0168
      t4g.medium: 0.0336
      m7g.large: 0.0816
      m7i.large: 0.1008
      c7i.large: 0.08925
  # Libcloud's figures for these are unsound: it has t3.medium at 0.
  - source: The launch prices in Densify's article "Amazon EC2 T3 Instances"
    region: us-east-1
    date: 2018-08-24
    hourly:
      t3.small: 0.0209
      t3.medium: 0.0418
      t3.large: 0.0835
      t3.xlarge: 0.167
azure:
  - source: Apache Libcloud 3.9.0, pricing.json
    region: eastus
    date: 2025-03-02
    hourly:
      Standard_B1s: 0.0104
      Standard_B2s: 0.0416
      Standard_B2ms: 0.0832
      Standard_D2s_v3: 0.096
google:
  - source: Apache Libcloud 3.9.0, pricing.json, as cores and memory at the family's unit prices
    region: us-central1
    date: 2025-03-02
    hourly:
      e2-small: 0.016753 # half a core, 2 GB
      e2-medium: 0.033506 # 1 core, 4 GB
      e2-standard-2: 0.067011
      e2-standard-4: 0.134023
      n2-standard-2: 0.097118
      n2-standard-4: 0.194236
digitalocean:
  # The source has no date, so this is when it was read. No monthly cap is applied.
  - source: skypilot-org/skypilot-catalog, catalogs/v6/do/vms.csv at commit a66ac21
    region: nyc3
    date: 2026-12-25
    hourly:
      s-4vcpu-8gb: 0.07143
      s-8vcpu-16gb: 0.14732
      g-2vcpu-8gb: 0.09375
      g-8vcpu-32gb: 0.375
linode:
  - source: The output of `linode linodes types` in Linode's guide "Migrating From Azure Functions to Knative"
    date: 2024-10-22
    monthly:
      g6-standard-2: 24
