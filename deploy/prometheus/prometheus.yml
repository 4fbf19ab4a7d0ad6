global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: woodward
    authorization:
      # The file `http-read-token` of the project's state folder. It can read, and not decide.
      credentials_file: /run/secrets/woodward-read-token
    static_configs:
      - targets: ["coordinator1:7171", "coordinator2:7171"]
