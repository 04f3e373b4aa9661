# Copy to .github/workflows/tools.yml, and fill in the install step.
name: Tools

on: pull_request

permissions:
  contents: read

jobs:
  tools:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # HEAD is the pull request merged into its base, so HEAD^ is that base.
          fetch-depth: 2
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # Pin the version that wrote the committed output. Python sources are imported, so for
      # those install your project too.
      - name: Install toolcast
        run: pip install "git+https://github.com/OWNER/toolcast@COMMIT"

      - name: Check that the generated tools are current
        run: toolcast check

      # This fails if the model can write something that it could not before, so that a person
      # must look before merging. Add --fail-on breaking to stop a change that breaks calls too.
      - name: Show what changed for the model
        run: toolcast diff --base HEAD^ --format markdown --fail-on-new-ability >> "$GITHUB_STEP_SUMMARY"
