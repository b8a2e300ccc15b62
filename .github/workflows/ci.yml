name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      POSTGRES_PASSWORD: only-for-this-run-${{ github.run_id }}
      CASETWIN_ADMIN_KEY: only-for-this-run-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v5
      - run: docker compose up --build --detach
      - run: curl --fail --retry 90 --retry-delay 2 --retry-all-errors http://127.0.0.1:8000/health/ready
