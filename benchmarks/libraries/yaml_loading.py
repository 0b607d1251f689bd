"""PyYAML's pure-Python loader reads a deployment."""

import yaml

TEXT = "defaults: &defaults\n  restart: always\n  retries: 3\nservices:\n" + "".join(
    f"  - name: service-{n}  # one of many\n    <<: *defaults\n    ports: [{8000 + n}, 443]\n"
    f"    limits: {{cpu: {n}.5, debug: false}}\n    since: 2024-03-{n % 28 + 1:02}\n"
    f'    command: "run --id {n}"\n    notes: |\n      First line.\n      Second line.\n'
    for n in range(100)
)


def run():
    return yaml.load(TEXT, yaml.SafeLoader)
