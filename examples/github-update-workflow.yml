# Copy to .github/workflows/update-tools.yml, and fill in the install step. Each toolset needs a
# url, and the repository's settings must allow GitHub Actions to create pull requests.
name: Update tools

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # Pin the version that wrote the committed output.
      - name: Install toolcast
        run: pip install "git+https://github.com/OWNER/toolcast@COMMIT"

      # For a private document, put a secret in `env`, and add --header Authorization=ITS_NAME.
      - name: Download the documents and generate
        run: toolcast update --format markdown > "$RUNNER_TEMP/body.md"

      # A pull request that this token opens starts no other workflow by itself. To have your
      # checks run on it, use the token of a GitHub App here and in the checkout step.
      - name: Open a pull request, or bring the open one up to date
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git add --all
          if git diff --cached --quiet; then exit 0; fi
          git switch --create update-tools
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit --message "Update the API documents"
          git push --force origin update-tools
          if [ -n "$(gh pr list --head update-tools --json number --jq '.[].number')" ]; then
            gh pr edit update-tools --body-file "$RUNNER_TEMP/body.md"
          else
            gh pr create --head update-tools --title "Update the API documents" --body-file "$RUNNER_TEMP/body.md"
          fi
