# Copy this file and ci/plan-changed to your repository's root, and set three repository variables:
# AWS_REGION, PLAN_ROLE_ARN (a read-only role) and NOTATION_STATE (s3://BUCKET/PREFIX).
name: Plan

on: pull_request

concurrency:
  group: plan-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read
  id-token: write
  pull-requests: write

jobs:
  plan:
    # Pull requests from forks get neither the role nor the right to comment.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The pull request's merge commit, and its first parent: the base branch.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: pantsbuild/actions/init-pants@v10
        with:
          gha-cache-key: plan
          named-caches-hash: ${{ hashFiles('pants.toml') }}
          cache-lmdb-store: true
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          aws-region: ${{ vars.AWS_REGION }}
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
      - name: Build what changed, and plan it
        env:
          NOTATION_STATE: ${{ vars.NOTATION_STATE }}
        run: ci/plan-changed HEAD^1 --env production > "$RUNNER_TEMP/plan.md"
      - name: Post the plan
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
          # A comment holds 65,536 characters. The job's summary has the whole plan.
          head -c 65000 "$RUNNER_TEMP/plan.md" |
            gh pr comment "$NUMBER" --edit-last --create-if-none --body-file -
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: ignore
