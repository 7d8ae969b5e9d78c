# Pushes the four packages for a tag like v1.2.3. docs/packages.md lists the settings that it needs.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: check
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    environment: release
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      BASE_IMAGE: ${{ vars.BASE_IMAGE || 'node:24-slim' }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: '24'
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: npm ci --ignore-scripts
      - name: Log in
        env:
          REGISTRY_USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          : "${REGISTRY:?set the repository variable REGISTRY}"
          printenv REGISTRY_PASSWORD | docker login "${REGISTRY%%/*}" --username "$REGISTRY_USERNAME" --password-stdin
      - name: Build and push for amd64 and arm64
        shell: bash
        run: |
          npm run --silent package -- --registry "$REGISTRY" --tag "$GITHUB_REF_NAME" \
            --base-image "$BASE_IMAGE" --architectures amd64,arm64 --push 2>&1 |
            sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
